"""Predictions around one run: each variable's curve and room, interactions, and the way back to the baseline.

Every prediction is the run's own outputs plus the change that the models predict.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from rso_ray.explain.model import BAND, Model
from rso_ray.goal import Goal
from rso_ray.journal import Run
from rso_ray.space import Array, Indices
from rso_ray.variables import Design, Value

LOSS = 0.05  # the share of the gain that one variable may lose before the result suffers
KEPT = 0.9  # the share of the gain that the fewest changes keep
STEPS = 41
PAIR_STEPS = 8


@dataclass(frozen=True)
class Curve:
    """The objective along one variable, with the others held. `allowed` are the values at which it does not suffer."""

    values: list[Value]
    low: Array
    median: Array
    high: Array
    allowed: list[Value]


@dataclass(frozen=True)
class Interaction:
    """`share` is the part of the objective's variance that neither variable explains alone."""

    variables: tuple[str, str]
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Shortcut:
    """The baseline with only `changes`. It has not been run: `y`, from `low` to `high`, is a prediction."""

    changes: Design
    y: float
    low: float
    high: float


class Nearby:
    """Around `run`, for the first objective and subject to the constraints. `models` holds the outputs that vary."""

    def __init__(self, goal: Goal, models: Mapping[str, Model], run: Run, baseline: Run | None) -> None:
        self.goal, self.space, self.run, self.sign = goal, goal.space, run, goal.signs[0]
        self.models, self.model = models, models[goal.objectives[0]]
        self.baseline = baseline if baseline and baseline.ok and self.sign * (baseline.y - run.y) > 0 else None
        self.gain = abs((self.baseline.y if self.baseline else self.model.average) - run.y)
        self._code = self.space.encode([run.x])
        self._offsets = {name: run.outputs[name] - model.predict(self._code) for name, model in models.items()}

    @cached_property
    def curves(self) -> dict[str, Curve]:
        grid = self._grid(STEPS - 1)
        moved = self._predict(lambda model: model.swapped(self._code.repeat(len(grid), axis=0), grid))
        designs = [self.space.decode(code) for code in grid[:-1]] + [self.run.x]
        bands = np.quantile(moved[self.goal.objectives[0]], BAND, axis=0)
        harmless = (self.sign * (bands - self.run.y)).max(axis=0) <= LOSS * self.gain
        medians = {name: np.median(values, axis=0) for name, values in moved.items()}
        curves = {}
        for column, variable in enumerate(self.space.free):
            rows = np.unique(grid[::-1, column], return_index=True)[1]
            rows = len(grid) - 1 - rows  # of equal values, the run's own
            values = [designs[row][variable.name] for row in rows]
            fine = np.array([
                row == len(grid) - 1
                or (harmless[column, row] and self._feasible(self.run.x | {variable.name: value}, medians, column, row))
                for row, value in zip(rows, values, strict=True)
            ])  # fmt: skip
            if not self.space.levels[column]:  # a number cannot jump over a bad stretch
                stretches = np.cumsum(~fine)
                fine &= stretches == stretches[rows.argmax()]
            allowed = [value for value, kept in zip(values, fine, strict=True) if kept]
            curves[variable.name] = Curve(values, *bands[:, column, rows], allowed=allowed)  # type: ignore[call-arg,misc]
        return curves

    def interactions(self, columns: Indices) -> list[Interaction]:
        """Of each pair of `columns` over their ranges, with the others held; the strongest first."""
        steps = max(PAIR_STEPS, min(self.space.levels[columns].max(initial=0), STEPS))
        grid = self.space.spread(np.tile((np.arange(steps)[:, None] + 0.5) / steps, len(self.space.free)))
        found = []
        for first, second in combinations(columns, 2):
            codes = self._code.repeat(steps**2, axis=0)
            codes[:, first], codes[:, second] = grid[:, first].repeat(steps), np.tile(grid[:, second], steps)
            table = self.model.predict(codes).reshape(-1, steps, steps) / self.model.deviations[:, None, None]
            for axis in (1, 2):
                table -= table.mean(axis=axis, keepdims=True)
            low, share, high = np.quantile(np.minimum((table**2).mean(axis=(1, 2)), 1), BAND)
            names = self.space.free[first].name, self.space.free[second].name
            found.append(Interaction(names, share, low, high))
        return sorted(found, key=lambda interaction: -interaction.share)

    @cached_property
    def shortcut(self) -> Shortcut | None:
        """Takes back one change after another, the cheapest first. None unless the run beats a baseline."""
        if self.baseline is None:
            return None
        x, objective = self.run.x, self.goal.objectives[0]
        while simpler := self._one_change_fewer(x, self.baseline.x):
            x = simpler
        predicted = self.model.predict(self.space.encode([x])) + self._offsets[objective]
        low, y, high = np.quantile(predicted, BAND)
        return Shortcut({name: value for name, value in x.items() if value != self.baseline.x[name]}, y, low, high)

    def _one_change_fewer(self, x: Design, baseline: Design) -> Design | None:
        code, target = self.space.encode([x, baseline])[:, None]
        moved = self._predict(lambda model: model.swapped(code, target))
        losses = np.quantile(self.sign * (moved[self.goal.objectives[0]][..., 0] - self.run.y), BAND[-1], axis=0)
        medians = {name: np.median(values, axis=0) for name, values in moved.items()}
        for column in np.argsort(losses, kind="stable"):
            name = self.space.free[column].name
            if x[name] != baseline[name] and losses[column] <= (1 - KEPT) * self.gain:
                simpler = x | {name: baseline[name]}
                if self._feasible(simpler, medians, column, 0):
                    return simpler
        return None

    def _grid(self, steps: int) -> Array:
        """Codes that cross every variable's range together, and last the run's own."""
        unit = np.linspace(0, 1, max(steps + 1, self.space.levels.max(initial=0)))
        return np.vstack([self.space.spread(np.tile(unit[:, None], len(self.space.free))), self._code])

    def _predict(self, swap: Callable[[Model], Array]) -> dict[str, Array]:
        return {name: swap(model) + self._offsets[name][:, None] for name, model in self.models.items()}

    def _feasible(self, x: Design, medians: Mapping[str, Array], column: int, row: int) -> bool:
        if not self.goal.constraints:
            return True
        outputs = {**self.run.outputs, **{name: values[column, row] for name, values in medians.items()}}
        return not self.goal.broken_rule(x) and bool((self.goal.excesses(x, outputs) <= 0).all())
