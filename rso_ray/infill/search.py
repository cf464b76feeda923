"""Search a space for the codes with the highest score, by pymoo's GA or differential evolution.

A pymoo individual costs more than scoring a candidate does. So children are bred and scored as one array, and only
those good enough to survive become individuals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from pymoo.algorithms.base.genetic import GeneticAlgorithm
from pymoo.algorithms.soo.nonconvex.de import DE, de_differential
from pymoo.algorithms.soo.nonconvex.ga import FitnessSurvival
from pymoo.core.individual import Individual
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.crossover.binx import mut_binomial
from pymoo.termination.max_gen import MaximumGenerationTermination

from rso_ray.infill.breeding import breed
from rso_ray.infill.landscape import Landscape
from rso_ray.infill.polish import polish
from rso_ray.space import Array, Space

_FEASIBLE = np.zeros(1)


Search: TypeAlias = Callable[[Landscape, np.random.Generator], Array]
"""Returns its best codes, the winner first."""


@dataclass(frozen=True)
class GeneticSearch:
    """A mixed-integer GA that scores `generations` × `children` candidates."""

    generations: int = 10
    children: int = 200
    survivors: int = 16
    polish_steps: int = 0
    random_share: float = 0.5

    def __call__(self, landscape: Landscape, rng: np.random.Generator) -> Array:
        space, seeds = landscape.space, landscape.seeds
        strangers = int(self.children * self.random_share)
        relatives = breed(landscape, seeds, self.children - strangers, rng)
        first = np.vstack([seeds, relatives, space.sample(strangers, rng)])
        algorithm = _ScreenedGA(landscape, self.survivors, self.children, first)
        codes = _evolve(algorithm, space, self.generations, rng)
        if self.polish_steps:
            codes = np.vstack([polish(space, landscape.score, codes[0], landscape.relevance, self.polish_steps), codes])
        return codes


def differential_evolution(landscape: Landscape, rng: np.random.Generator, candidates: int = 2000) -> Array:
    """As the paper ran it: local-to-best/1/bin on ten members per variable, with F = 0.8 and CR = 0.5."""
    size = min(10 * len(landscape.space.free), candidates // 4)
    algorithm = _ScreenedDE(landscape, landscape.space.sample(size, rng))
    return _evolve(algorithm, landscape.space, candidates // size, rng)


class _ScreenedGA(GeneticAlgorithm):
    def __init__(self, landscape: Landscape, survivors: int, children: int, first: Array) -> None:
        super().__init__(survivors, survival=FitnessSurvival(), n_offsprings=children, eliminate_duplicates=False)
        self.landscape, self.first = landscape, first

    def _initialize_infill(self) -> Population:
        return self._fittest(self.first, np.empty(0))

    def _infill(self) -> Population:
        parents, costs = _arrays(self.pop)
        children = breed(self.landscape, parents, self.n_offsprings, self.random_state)
        return self._fittest(children, costs)

    def _fittest(self, codes: Array, rivals: Array) -> Population:
        """The codes that will survive against the costs of `rivals`. An equal cost means a twin, which will not."""
        costs = np.append(rivals, -self.landscape.score(codes))
        rows = np.unique(costs, return_index=True)[1][: self.pop_size]
        rows = rows[rows >= len(rivals)]
        return _population(codes[rows - len(rivals)], costs[rows])

    def _set_optimum(self) -> None:
        self.opt = self.pop[:1]


class _ScreenedDE(DE):
    def __init__(self, landscape: Landscape, first: Array) -> None:
        super().__init__(len(first), output=None)
        self.landscape, self.first = landscape, first

    def _initialize_infill(self) -> Population:
        return _population(self.first, -self.landscape.score(self.first))

    def _infill(self) -> Population:
        codes, costs = _arrays(self.pop)
        rng, size = self.random_state, len(codes)
        best = np.broadcast_to(codes[costs.argmin()], codes.shape)
        parents = np.stack([codes, best, codes, *codes[rng.integers(size, size=(2, size))]])
        donors = de_differential(parents, np.full(size, 0.8), np.zeros(size, bool), random_state=rng)
        trials = self.landscape.space.snap(np.where(mut_binomial(*codes.shape, 0.5, random_state=rng), donors, codes))
        trial_costs = -self.landscape.score(trials)
        self.replaced = np.flatnonzero(trial_costs < costs)
        return _population(trials[self.replaced], trial_costs[self.replaced])

    def _advance(self, infills: Any = None, **_: Any) -> None:
        self.pop[self.replaced] = infills

    def _set_optimum(self) -> None:
        self.opt = self.pop[[np.argmin([individual.F[0] for individual in self.pop])]]


def _evolve(algorithm: GeneticAlgorithm, space: Space, generations: int, rng: np.random.Generator) -> Array:
    algorithm.setup(Problem(n_var=len(space.free)), termination=MaximumGenerationTermination(np.inf), seed=rng)
    for _ in range(generations):
        algorithm.tell(algorithm.ask())
    codes, costs = _arrays(algorithm.pop)
    return codes[np.argsort(costs, kind="stable")]


def _population(codes: Array, costs: Array) -> Population:
    return Population([Individual(X=x, F=f, CV=_FEASIBLE) for x, f in zip(codes, costs[:, None], strict=True)])


def _arrays(population: Population) -> tuple[Array, Array]:
    return np.array([member.X for member in population]), np.array([member.F[0] for member in population])
