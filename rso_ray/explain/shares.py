"""Each variable's share of an output's variation, and the verdict on it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rso_ray.explain.model import BAND, Model
from rso_ray.space import Array, Space

Verdict: TypeAlias = Literal["matters", "undecided", "negligible", "fixed"]

THRESHOLD = 0.01
MIN_RUNS = 10  # with fewer, a model's doubt is mostly its prior's


@dataclass(frozen=True)
class Share:
    """The total Sobol index, from `low` to `high`. `share` is None if there is no estimate."""

    variable: str
    share: float | None
    low: float
    high: float
    verdict: Verdict


def shares(space: Space, codes: Array, model: Model | None) -> list[Share]:
    """The largest first. Without a model, the output took the same value at all of `codes`."""
    rows = [Share(variable.name, None, 0.0, 1.0, "undecided") for variable in space.free]
    if model:
        low, share, high = np.quantile(model.totals, BAND, axis=0)
        high = np.maximum(high, model.hidden)
        if len(codes) < MIN_RUNS or not model.beats_chance:
            low, high = np.zeros_like(low), np.ones_like(high)
        rows = [_judged(v.name, *figures) for v, *figures in zip(space.free, share, low, high, strict=True)]
    elif len(codes) >= MIN_RUNS:
        tried = zip(rows, codes.T, space.levels, strict=True)
        rows = [_judged(row.variable, 0, 0, 0) if _explored(values, levels) else row for row, values, levels in tried]
    rows.sort(key=lambda row: (-round(row.share or 0, 6), row.verdict == "negligible"))
    return rows + [Share(variable.name, 0.0, 0.0, 0.0, "fixed") for variable in space if variable.count == 1]


def _judged(name: str, share: float, low: float, high: float) -> Share:
    verdict: Verdict = "matters" if low >= THRESHOLD else "negligible" if high < THRESHOLD else "undecided"
    share, low, high = np.minimum([share, low, high], 1.0).tolist()
    return Share(name, share, low, high, verdict)


def _explored(values: Array, levels: int) -> bool:
    return len(set(values)) == levels if levels else bool(np.ptp(values) >= 0.5)
