"""Earlier results: each row is used, or set aside with its reason."""

import os
from dataclasses import dataclass
from typing import Any

from rso_ray.errors import InputError
from rso_ray.goal import Goal
from rso_ray.schema import naming
from rso_ray.tables.rows import Row, read_rows
from rso_ray.variables import Design


@dataclass(frozen=True)
class History:
    """`runs` are distinct designs with their outputs, None for a failed run. `set_aside` are rows and reasons."""

    runs: list[tuple[Design, dict[str, float] | None]]
    set_aside: list[tuple[int, str]]


def read_history(source: Any, goal: Goal) -> History:
    """The runs in a CSV, Excel or Parquet file, an Arrow table or a data frame."""
    with naming(source if isinstance(source, str | os.PathLike) else "history"):
        history = _sift(read_rows(source, goal), goal)
        if history.set_aside and not history.runs:
            reasons = "".join(f"\n  row {number}: {reason}" for number, reason in history.set_aside[:5])
            raise InputError(f"none of its rows can be used; correct them, or leave the history out{reasons}")
    return history


def checked_design(row: Row, goal: Goal) -> Design:
    """The row's design, if the study allows it."""
    x = goal.space.validate(row.values)
    if rule := goal.broken_rule(x):
        raise InputError(f"it breaks the constraint {rule!r}")
    return x


def _sift(rows: list[Row], goal: Goal) -> History:
    kept: dict[tuple[Any, ...], tuple[int, Design, dict[str, float] | None]] = {}
    set_aside = []
    for row in rows:
        try:
            outcome = row.outcome(goal)
            x = checked_design(row, goal)
        except InputError as error:
            set_aside.append((row.number, str(error)))
            continue
        outputs = dict(outcome.outputs) if outcome and outcome.ok else None
        key = tuple(x.values())
        if key in kept:
            first, _, earlier = kept[key]
            if earlier or not outputs:
                same = all((earlier or {}).get(name) == (outputs or {}).get(name) for name in goal.outputs)
                set_aside.append((row.number, f"it duplicates row {first}" + ("" if same else ", with another result")))
                continue
            set_aside.append((first, f"it failed, and row {row.number} has a result for the same design"))
        kept[key] = row.number, x, outputs
    return History([(x, outputs) for _, x, outputs in kept.values()], sorted(set_aside))
