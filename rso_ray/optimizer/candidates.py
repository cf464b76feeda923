"""From beliefs to candidate designs: refill the dropped variables, and search the selected ones."""

from collections.abc import Callable, Iterator

import numpy as np

from rso_ray.goal import Goal
from rso_ray.infill.search import GeneticSearch, Landscape
from rso_ray.optimizer.acquisition import acquisition
from rso_ray.optimizer.basins import worked_out
from rso_ray.optimizer.beliefs import Beliefs, strongest
from rso_ray.optimizer.evidence import Evidence
from rso_ray.optimizer.methods import Method
from rso_ray.space import Array, Indices, Space
from rso_ray.tune import T

SEEDS = 8
GREEDY_DOUBT = T.get("gd", 0.1)
PENDING_RADIUS, KNOWN_RADIUS = 0.02, 1e-5
FORBIDDEN = 1e15  # outweighs any worth
RANDOM_BATCHES, BATCH = 20, 64
MAX_ENUMERATED = 100_000


def promising(
    goal: Goal, method: Method, beliefs: Beliefs, evidence: Evidence, rng: np.random.Generator
) -> tuple[Array, Indices]:
    """The codes most worth evaluating, best first, and the columns that were searched for them."""
    space = goal.space
    relevance = strongest(np.max([belief.relevance for belief in beliefs.all], axis=0), method.max_variables)
    ruled = {name for rule in goal.rules for name in rule.names}
    columns = np.flatnonzero((relevance > 0) | [variable.name in ruled for variable in space.free])
    crowded = _crowding(evidence, columns)
    basins = None
    if method.greed and len(beliefs.objectives) == 1 and evidence.feasible.any() and rng.random() < T.get("esc", .5):
        [(i, belief)] = beliefs.objectives.items()
        ok = evidence.feasible
        basins = worked_out(evidence.codes[ok], belief.warp(evidence.costs[ok, i]), space.levels, belief.relevance, rng)
        if T.get("debug"): print("heads", len(basins.centres))
        if len(basins.centres):
            out = ~basins.contain(evidence.codes)
            evidence = Evidence(evidence.codes[out], evidence.costs[out], evidence.excesses[out], evidence.failed, evidence.pending[~basins.contain(evidence.pending)])
        else:
            basins = None
    leaders = evidence.leaders(SEEDS, rng)
    background = method.refill(space, leaders[0], rng)
    c = evidence.costs[:, 0]
    stall = len(c) - 1 - np.argmax(c <= c.min() + T.get("stol", 1e-4) * (np.median(c) - c.min()))
    greedy = rng.random() < method.greed * T.get("gdec", .8) ** stall
    worth = acquisition(beliefs, evidence, GREEDY_DOUBT if greedy else min(T.get("ed", 1.0) * (1 + T.get("eg", .2) * stall * rng.random()), 4), 0 if greedy else T.get("xi", 0))

    def complete(partial: Array) -> Array:
        codes = np.tile(background, (len(partial), 1))
        codes[:, columns] = partial
        return codes

    def score(partial: Array) -> Array:
        codes = complete(partial)
        excess = goal.rule_excess(codes)
        value = np.maximum(worth(codes), -FORBIDDEN / 2) - T.get("crowd", 1e4) * (crowded(partial) | (basins.contain(codes) if basins else False))
        return np.where(excess > 0, -FORBIDDEN * (2 + np.log1p(excess)), value)

    # Even a variable of little relevance gets mutated now and then.
    attention = np.sqrt(relevance[columns]) + 0.3 * np.sqrt(relevance[columns]).mean()
    subspace = space if len(columns) == len(space.free) else Space(space.free[column] for column in columns)
    landscape = Landscape(subspace, score, leaders[:, columns], attention / attention.sum())
    return complete(method.infill(landscape, rng)), columns


def arbitrary(goal: Goal, rng: np.random.Generator) -> Iterator[Array]:
    """Codes that keep the rules, for when no model helps: random ones, then a search, then all that a small space has."""
    space = goal.space
    for _ in range(RANDOM_BATCHES):
        codes = space.sample(BATCH, rng)
        yield from codes[goal.rule_excess(codes) <= 0]
    if space.size <= MAX_ENUMERATED:
        codes = rng.permutation(space.grid())
        yield from codes[goal.rule_excess(codes) <= 0]
        return

    def score(codes: Array) -> Array:
        excess = goal.rule_excess(codes)
        return np.where(excess > 0, -excess, rng.random(len(codes)))

    evenly = np.full(len(space.free), 1 / len(space.free))
    for generations in (10, 40, 160, 640):
        yield from GeneticSearch(generations)(Landscape(space, score, space.sample(SEEDS, rng), evenly), rng)


def _crowding(evidence: Evidence, columns: Indices) -> Callable[[Array], Array]:
    """Whether codes, given by their `columns`, repeat a known design or come close to a pending one."""
    known = np.vstack([evidence.pending, evidence.codes, evidence.failed])[:, columns]
    radius = np.where(np.arange(len(known)) < len(evidence.pending), PENDING_RADIUS, KNOWN_RADIUS)
    reach = radius**2 - np.einsum("ij,ij->i", known, known)
    return lambda codes: (2 * codes @ known.T + reach).max(axis=1) > np.einsum("ij,ij->i", codes, codes)
