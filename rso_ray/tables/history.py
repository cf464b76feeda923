"""Earlier results: each row is used, or set aside with its reason."""

import os
from dataclasses import dataclass
from typing import Any

from rso_ray.errors import InputError
from rso_ray.evaluator import Outcome
from rso_ray.goal import Goal
from rso_ray.schema import naming
from rso_ray.tables.rows import Row, read_rows
from rso_ray.variables import Design


@dataclass(frozen=True)
class History:
    """`outcomes` are distinct designs and how each ended. `set_aside` are row numbers and reasons."""

    outcomes: list[tuple[Design, Outcome]]
    set_aside: list[tuple[int, str]]

    @property
    def runs(self) -> list[tuple[Design, dict[str, float] | None]]:
        """The designs with their outputs, None for a failed one, as `Optimizer.tell` takes them."""
        return [(x, dict(outcome.outputs) if outcome.ok else None) for x, outcome in self.outcomes]


def read_history(source: Any, goal: Goal) -> History:
    """The runs in a CSV, Excel or Parquet file, an Arrow table or a data frame."""
    with naming(source if isinstance(source, str | os.PathLike) else "history"):
        history = _sift(read_rows(source, goal), goal)
        if history.set_aside and not history.outcomes:
            reasons = "".join(f"\n  row {number}: {reason}" for number, reason in history.set_aside[:5])
            raise InputError(f"none of its rows can be used; correct them, or leave the history out{reasons}")
    return history


def _sift(rows: list[Row], goal: Goal) -> History:
    kept: dict[tuple[Any, ...], tuple[int, Design, Outcome]] = {}
    set_aside = []
    for row in rows:
        try:
            outcome = row.outcome(goal) or Outcome("no_output", message="the earlier work gives no result")
            x = row.design(goal)
        except InputError as error:
            set_aside.append((row.number, str(error)))
            continue
        key = tuple(x.values())
        if key in kept:
            first, _, earlier = kept[key]
            if earlier.ok or not outcome.ok:
                same = all(earlier.outputs.get(name) == outcome.outputs.get(name) for name in goal.outputs)
                set_aside.append((row.number, f"it duplicates row {first}" + ("" if same else ", with another result")))
                continue
            set_aside.append((first, f"it failed, and row {row.number} has a result for the same design"))
        kept[key] = row.number, x, outcome
    return History([(x, outcome) for _, x, outcome in kept.values()], sorted(set_aside))
