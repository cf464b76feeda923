"""Predictions around one run: each variable's curve and room, interactions, and the way back to the baseline.

Every prediction is the run's own outputs plus the change that the models predict.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from rso_ray.explain.model import BAND, Model
from rso_ray.explain.shares import THRESHOLD
from rso_ray.goal import Goal
from rso_ray.journal import Run
from rso_ray.space import Array, Indices, Mask
from rso_ray.variables import Design, Value

LOSS = 0.05  # the share of the gain that one variable may lose before the result suffers
KEPT = 0.9  # the share of the gain that the fewest changes keep
STEPS = 41
PAIR_STEPS = 8


@dataclass(frozen=True)
class Curve:
    """The objective along one variable, with the others held.

    `allowed` are the values at which the result does not suffer; empty if the runs cannot tell.
    """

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


@dataclass(frozen=True)
class _Moves:
    """By variable and move: the first objective's band, a cautious estimate of its loss, and each output's median."""

    bands: Array
    losses: Array
    outputs: dict[str, Array]


class Nearby:
    """Around `run`, for the first objective. `models` has one for each of the goal's outputs that varies."""

    def __init__(self, goal: Goal, models: Mapping[str, Model], run: Run, baseline: Run | None) -> None:
        self.goal, self.space, self.run = goal, goal.space, run
        self._models, self._objective, self._sign = models, goal.objectives[0], goal.signs[0]
        self._model = models[self._objective]
        self.baseline = baseline if baseline and baseline.ok and self._sign * (baseline.y - run.y) > 0 else None
        self.gain = abs((self.baseline.y if self.baseline else self._model.average) - run.y)
        self._code = self.space.encode([run.x])
        self._offsets = {name: run.outputs[name] - model.predict(self._code) for name, model in models.items()}
        slack = [LOSS * np.median(models[name].deviations) if name in models else 0 for name in goal.objectives]
        self._other_limits = (goal.costs(run.outputs) + slack)[1:]

    @cached_property
    def curves(self) -> dict[str, Curve]:
        steps = max(STEPS, self.space.levels.max())
        grid = np.vstack([self._code, self._across(np.linspace(0, 1, steps))])
        moves = self._moves(self._code.repeat(len(grid), axis=0), grid)
        designs = [self.run.x, *map(self.space.decode, grid[1:])]
        unknown = np.max([model.hidden for model in self._models.values()], axis=0) >= THRESHOLD
        curves = {}
        for column, variable in enumerate(self.space.free):
            rows = np.unique(grid[:, column], return_index=True)[1]
            values = [designs[row][variable.name] for row in rows]
            fine = self._room(moves, column, rows, values) & ~unknown[column]
            low, median, high = moves.bands[:, column, rows]
            curves[variable.name] = Curve(values, low, median, high, [values[i] for i in np.flatnonzero(fine)])
        return curves

    def interactions(self, columns: Indices) -> list[Interaction]:
        """Of each pair of `columns` over their ranges, with the others held; the strongest first."""
        found = []
        for pair in combinations(columns, 2):
            first, second = (self._evenly(column) for column in pair)
            codes = self._code.repeat(len(first) * len(second), axis=0)
            codes[:, pair] = np.column_stack([first.repeat(len(second)), np.tile(second, len(first))])
            table = (self._model.predict(codes) / self._model.deviations[:, None]).reshape(-1, len(first), len(second))
            for axis in (1, 2):
                table -= table.mean(axis=axis, keepdims=True)
            low, share, high = np.quantile(np.minimum((table**2).mean(axis=(1, 2)), 1), BAND).tolist()
            found.append(Interaction((self.space.free[pair[0]].name, self.space.free[pair[1]].name), share, low, high))
        return sorted(found, key=lambda interaction: -interaction.share)

    @cached_property
    def shortcut(self) -> Shortcut | None:
        """Takes back one change after another, the cheapest first. None unless the run surely beats a baseline."""
        if self.baseline is None:
            return None
        x = self.run.x
        while simpler := self._one_change_fewer(x, self.baseline.x):
            x = simpler
        predicted = self._model.predict(self.space.encode([x])) + self._offsets[self._objective]
        low, y, high = np.quantile(predicted, BAND).tolist()
        changes = {name: value for name, value in x.items() if value != self.baseline.x[name]}
        return Shortcut(changes, y, low, high) if changes else None

    def _one_change_fewer(self, x: Design, baseline: Design) -> Design | None:
        moves = self._moves(self.space.encode([x]), self.space.encode([baseline]))
        for column in np.argsort(moves.losses[:, 0], kind="stable"):
            name = self.space.free[column].name
            if x[name] != baseline[name] and moves.losses[column, 0] <= (1 - KEPT) * self.gain:
                simpler = x | {name: baseline[name]}
                if self._acceptable(simpler, moves, column, 0):
                    return simpler
        return None

    def _room(self, moves: _Moves, column: int, rows: Indices, values: list[Value]) -> Mask:
        """Row 0 is the run itself."""
        name = self.space.free[column].name
        fine = moves.losses[column, rows] <= LOSS * self.gain
        if len(self.goal.objectives) > 1 or self.goal.constraints:
            for i in np.flatnonzero(fine):
                fine[i] = self._acceptable(self.run.x | {name: values[i]}, moves, column, rows[i])
        fine |= rows == 0
        stretches = np.cumsum(~fine)  # a number cannot jump over a bad stretch
        return fine if self.space.levels[column] else fine & (stretches == stretches[rows == 0])

    def _moves(self, a: Array, b: Array) -> _Moves:
        moved = {name: model.swapped(a, b) + self._offsets[name][:, None] for name, model in self._models.items()}
        bands = np.quantile(moved[self._objective], BAND, axis=0)
        losses = (self._sign * (bands - self.run.y)).max(axis=0)
        return _Moves(bands, losses, {name: np.median(values, axis=0) for name, values in moved.items()})

    def _acceptable(self, x: Design, moves: _Moves, column: int, row: int) -> bool:
        """Whether the constraints hold and the other objectives are no worse to speak of."""
        outputs = {**self.run.outputs, **{name: values[column, row] for name, values in moves.outputs.items()}}
        excesses = np.append(self.goal.excesses(x, outputs), self.goal.costs(outputs)[1:] - self._other_limits)
        return not self.goal.broken_rule(x) and bool((excesses <= 0).all())

    def _across(self, unit: Array) -> Array:
        """Codes in which every variable crosses its range."""
        return self.space.spread(np.tile(unit[:, None], len(self.space.free)))

    def _evenly(self, column: int) -> Array:
        steps = min(self.space.levels[column], STEPS) or PAIR_STEPS
        return self._across((np.arange(steps) + 0.5) / steps)[:, column]
