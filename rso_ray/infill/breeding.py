"""The GA's selection, crossover and mutation, on a whole generation at once."""

import numpy as np

from rso_ray.space import Array, Space

MAX_CHANGES = 3
SMALLEST_STEP, LARGEST_STEP = 0.003, 0.7
JUMP_TO_BOUND = 0.2


def breed(space: Space, parents: Array, count: int, relevance: Array, rng: np.random.Generator) -> Array:
    """Children of `parents`, which are sorted best first. Relevant variables mutate most often."""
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
    return space.snap(children)
