"""Initial designs: the codes to try before a model can be fitted."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pydoe

from rso_ray.space import Array, Space
from rso_ray.tune import T

Initial: TypeAlias = Callable[[Space, np.random.Generator], Array]

RUNS = 5


def random_points(space: Space, rng: np.random.Generator) -> Array:
    return space.sample(RUNS, rng)


def centred_hypercube(space: Space, rng: np.random.Generator) -> Array:
    """The middle of every range, then a Latin hypercube."""
    unit = pydoe.lhs(len(space.free), samples=T.get("n0", 3), seed=rng)
    if T.get("centre", 1):
        unit[0, space.levels == 0] = 0.5
    return space.spread(unit)
