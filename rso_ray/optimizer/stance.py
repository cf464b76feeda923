"""Stances: how far the next step trusts the model, and where it may not go."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rso_ray.optimizer.basins import Basins, runs_since_gain, worked_out
from rso_ray.optimizer.evidence import Evidence
from rso_ray.optimizer.model import Beliefs
from rso_ray.tune import T

GREED, GREED_DECAY, GREEDY_DOUBT = T.get("greed", 0.6), T.get("gdec", 0.8), T.get("gd", 0.1)
DOUBT_GROWTH, MAX_DOUBT = T.get("eg", 0.1), T.get("md", 4.0)
ESCAPE_SHARE = T.get("esc", 0.6)
GRACE = T.get("grace", 5)
GAIN = 1e-4  # of the gap from the best run to the median one


@dataclass(frozen=True)
class Step:
    """`doubt` scales the models' standard deviations: 1 gives expected improvement, and less is greedier."""

    doubt: float = 1.0
    avoid: Basins | None = None


Stance: TypeAlias = Callable[[Beliefs, Evidence, np.random.Generator], Step]


def steady(beliefs: Beliefs, evidence: Evidence, rng: np.random.Generator) -> Step:
    return Step()


def adaptive(beliefs: Beliefs, evidence: Evidence, rng: np.random.Generator) -> Step:
    """Mostly greedy while runs bring gains. As they stall, it doubts the model more and tries other basins."""
    stall, avoid = 0, None
    if len(beliefs.objectives) == 1 and evidence.feasible.any():
        [(column, belief)] = beliefs.objectives.items()
        codes, costs = evidence.codes[evidence.feasible], evidence.costs[evidence.feasible, column]
        tolerance = GAIN * (np.median(costs) - costs.min())
        stall = runs_since_gain(costs, tolerance)
        if rng.random() < min((stall - GRACE) / T.get("ramp", 10), ESCAPE_SHARE):
            avoid = worked_out(codes, belief.warp(costs), belief.relevance)
            if len(avoid.centres):
                return Step(GREEDY_DOUBT if rng.random() < GREED else 1.0, avoid)
    if rng.random() < GREED * GREED_DECAY**stall:
        return Step(GREEDY_DOUBT, avoid)
    return Step((1 + DOUBT_GROWTH * max(stall - GRACE, 0)) ** (T.get("pw", 2) * rng.random()), avoid)
