"""A gradient ascent from the GA's winner, which the GA leaves near a peak but not on it."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from rso_ray.space import Array, Space

PROBE = 1e-5
MAX_POLISHED = 64  # the cost grows with the square


def polish(space: Space, score: Callable[[Array], Array], code: Array, relevance: Array, steps: int) -> Array:
    """`code` with its most relevant numbers moved uphill, or unchanged if that gains nothing once they are snapped."""
    ranked = np.argsort(-relevance, kind="stable")
    numeric = ranked[space.levels[ranked] == 0][:MAX_POLISHED]
    if not len(numeric):
        return code
    # One batch holds the point and a probe along each number; that costs little more than the point alone.
    probes = np.tile(code, (len(numeric) + 1, 1))
    offsets = PROBE * np.eye(len(numeric) + 1, len(numeric), -1)

    def descent(values: Array) -> tuple[float, Array]:
        probes[:, numeric] = values + offsets
        costs = -score(probes)
        return costs[0], (costs[1:] - costs[0]) / PROBE

    polished = code.copy()
    polished[numeric] = fmin_l_bfgs_b(descent, code[numeric], bounds=[(0, 1)] * len(numeric), maxfun=steps, maxls=6)[0]
    both = np.array([code, space.snap(polished)])
    return both[score(both).argmax()]
