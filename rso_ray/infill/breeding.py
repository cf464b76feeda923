"""The GA's selection, crossover and mutation, on a whole generation at once."""

import numpy as np

from rso_ray.infill.landscape import Landscape
from rso_ray.space import Array

MAX_CHANGES = 3
SMALLEST_STEP, LARGEST_STEP = 0.003, 0.7
JUMP_TO_BOUND = 0.2
BLENDED_SHARE = 0.2


def breed(landscape: Landscape, parents: Array, count: int, rng: np.random.Generator) -> Array:
    """Children of `parents`, which are sorted best first. Relevant variables mutate most often."""
    space, relevance = landscape.space, landscape.relevance
    mothers, fathers = parents[(rng.random((2, count)) ** 2 * len(parents)).astype(int)]
    children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)

    where, which, size, sign, jump = rng.random((5, count * (MAX_CHANGES + 1) // 2))
    rows = (where * count).astype(int)
    columns = np.searchsorted(relevance.cumsum()[:-1], which)
    # A stepped variable moves at least to its next value.
    step = np.maximum(SMALLEST_STEP * (LARGEST_STEP / SMALLEST_STEP) ** size, 1 / (space.counts[columns] - 1))
    old, levels = children[rows, columns], space.levels[columns]
    moved = old + np.copysign(step + (jump < JUMP_TO_BOUND), sign - 0.5)
    other_level = (old + 1 + np.floor(size * (levels - 1))) % np.maximum(levels, 1)
    children[rows, columns] = np.where(levels > 0, other_level, moved)
    if landscape.confined:  # a step along one axis leaves a narrow region, but the line through two parents stays in it
        blended = int(BLENDED_SHARE * count)
        along = rng.uniform(-0.5, 1.5, (blended, 1)) * (space.levels == 0)
        children[:blended] = mothers[:blended] + along * (fathers - mothers)[:blended]
    return space.snap(children)
