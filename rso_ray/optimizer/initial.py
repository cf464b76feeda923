"""Initial designs: the codes to try, in order, until a model can be fitted. Random ones follow if they run out."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rso_ray.space import Array, Space

Initial: TypeAlias = Callable[[Space, np.random.Generator], Array]

HYPERCUBE_SIZES = (3, 5, 8, 16, 32)  # one worker uses the first; more workers go on while they wait for results


def random_points(space: Space, rng: np.random.Generator) -> Array:
    return space.sample(5, rng)


def centred_hypercubes(space: Space, rng: np.random.Generator) -> Array:
    """Latin hypercubes, with the first point moved to the middle of every range."""
    import pydoe  # slow to import, and a study that is under way never gets here

    unit = np.vstack([pydoe.lhs(len(space.free), samples=size, seed=rng) for size in HYPERCUBE_SIZES])
    unit[0, space.levels == 0] = 0.5
    return space.spread(unit)
