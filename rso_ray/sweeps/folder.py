"""A sweep on disk: an index of what was asked for, and an ordinary run directory for each run.

Beside an ended run's journal lies its row of the results, so that thousands of runs load in a moment. A row that is
lost is made again from the journal.
"""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from rso_ray.errors import InputError
from rso_ray.journal import Ledger

INDEX = "index.json"
LOCK = "runs/.lock"
ROW = "row.json"

COLUMNS = pa.schema(
    [
        ("problem", pa.string()),
        ("method", pa.string()),
        ("repetition", pa.int64()),
        ("seed", pa.int64()),
        ("status", pa.string()),
        ("best", pa.float64()),
        ("completed", pa.int64()),
        ("failed", pa.int64()),
        *((f"{stage}_s", pa.float64()) for stage in ("selection", "fit", "infill", "optimizer", "evaluation")),
        ("message", pa.string()),
        ("best_so_far", pa.list_(pa.float64())),
        ("optimizer_s_so_far", pa.list_(pa.float64())),
        ("selected", pa.list_(pa.list_(pa.int16()))),
    ]
)


class Key(NamedTuple):
    problem: str
    method: str
    repetition: int  # from 0

    def folder(self, sweep: Path) -> Path:
        names = (quote(name, safe="").replace(".", "%2E") for name in (self.problem, self.method))
        return sweep.joinpath("runs", *names, f"{self.repetition:03d}")


@dataclass
class Problem:
    """`sign` is -1 if the objective is maximized. Only test functions know their `minimum` and `active` variables."""

    variables: list[str]
    objective: str
    sign: int
    minimum: float | None = None
    active: list[str] | None = None
    repetitions: dict[str, int] = field(default_factory=dict)  # by method


@dataclass
class Index:
    """Everything that was ever asked of this folder."""

    budget: int
    seed: int
    problems: dict[str, Problem] = field(default_factory=dict)

    @classmethod
    def read(cls, sweep: Path) -> Self:
        if not is_sweep(sweep):
            raise InputError(f"{sweep} holds no sweep; name the folder that was given as --out or out=")
        try:
            data = json.loads((sweep / INDEX).read_bytes())
            return cls(data["budget"], data["seed"], {name: Problem(**p) for name, p in data["problems"].items()})
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{sweep / INDEX} is damaged; delete it and repeat the sweep's command") from None

    def write(self, sweep: Path) -> None:
        _write(sweep / INDEX, asdict(self))

    def runs(self) -> list[Key]:
        return [
            Key(name, method, repetition)
            for name, problem in self.problems.items()
            for method, count in problem.repetitions.items()
            for repetition in range(count)
        ]


def is_sweep(folder: Path) -> bool:
    return (folder / INDEX).is_file() and (folder / "runs").is_dir()


def read_row(sweep: Path, key: Key) -> dict[str, Any] | None:
    try:
        return json.loads((key.folder(sweep) / ROW).read_bytes()) | key._asdict()
    except (FileNotFoundError, ValueError):
        return None


def is_done(sweep: Path, key: Key) -> bool:
    return (read_row(sweep, key) or {}).get("status") == "ok"


def write_row(sweep: Path, key: Key, ledger: Ledger | None, failure: str = "") -> None:
    row = {"status": "failed" if failure else "ok", "message": failure} | (_measures(ledger) if ledger else {})
    _write(key.folder(sweep) / ROW, row)


def _measures(ledger: Ledger) -> dict[str, Any]:
    """The lists have an entry for each design that used the budget."""
    sign, paid = ledger.study.goal.signs[0], ledger.paid
    positions = {name: position for position, name in enumerate(ledger.study.space.names)}
    costs = np.minimum.accumulate([sign * run.y if run.feasible else math.inf for run in ledger.runs])
    proposals = [run.proposal for run in paid if run.proposal]
    seconds = np.array([[p.selection_s, p.fit_s, p.infill_s] for p in proposals]).reshape(-1, 3)
    return {
        "seed": ledger.study.settings.seed,
        "best": ledger.front[0].y if ledger.front else None,
        "completed": len(paid),
        "failed": sum(not run.ok for run in paid),
        **dict(zip(("selection_s", "fit_s", "infill_s"), seconds.sum(axis=0).tolist(), strict=True)),
        "optimizer_s": seconds.sum(),
        "evaluation_s": sum(run.evaluation_s or 0.0 for run in paid),
        "best_so_far": [sign * cost if cost < math.inf else None for cost in costs[len(costs) - len(paid) :]],
        "optimizer_s_so_far": seconds.sum(axis=1).cumsum().tolist(),
        "selected": [[positions[name] for name in proposal.selected] for proposal in proposals],
    }


def _write(path: Path, data: dict[str, Any]) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(data, separators=(",", ":")))
    draft.replace(path)
