"""Predictions with one variable changed at a time. The kernel is made of sums, so each costs one term, not all."""

import numpy as np

from rso_ray.jit import compiled
from rso_ray.kriging.sparse import SUMS, SparseKernel, combine, curvature, terms
from rso_ray.space import Array, Indices


def swapped(kernel: SparseKernel, known: Array, weights: Array, a: Array, b: Array) -> Array:
    """kernel(a, known) @ weights, where row j takes the kernel's j-th variable from `b`. The last row takes none."""
    a, b, known = (np.ascontiguousarray(codes[:, kernel.columns].T) for codes in (a, b, known))
    return _swapped(a, b, known, weights, kernel.levels[kernel.columns], kernel.weights, kernel.scales)


@compiled
def _swapped(a: Array, b: Array, known: Array, weights: Array, levels: Indices, own: Array, scales: Array) -> Array:
    (variables, points), runs = a.shape, len(weights)
    means = np.empty((variables + 1, points))
    sums, bowls, depths = np.empty((SUMS, runs)), np.zeros(runs), np.sqrt(own[:, 1])
    for j in range(variables):
        for k in range(runs):
            bowls[k] += depths[j] * curvature(known[j, k], levels[j])
    for i in range(points):
        sums[:], bowl = 0.0, 0.0
        for j in range(variables):
            value, count, (w0, w1, w2, w3) = a[j, i], levels[j], own[j]
            bowl += depths[j] * curvature(value, count)
            for k in range(runs):
                t = terms(value, known[j, k], count)
                sums[0, k] += w0 * t[0]
                sums[1, k] += w1 * t[1]
                sums[2, k] += w2 * t[2]
                sums[3, k] += w3 * t[3]
        for row in range(variables + 1):
            j = min(row, variables - 1)
            value, count, (w0, w1, w2, w3) = a[j, i], levels[j], own[j]
            other, total = b[j, i] if row < variables else value, 0.0
            new_bowl = bowl + depths[j] * (curvature(other, count) - curvature(value, count))
            for k in range(runs):
                old, new = terms(value, known[j, k], count), terms(other, known[j, k], count)
                total += weights[k] * combine(
                    sums[0, k] + w0 * (new[0] - old[0]),
                    sums[1, k] + w1 * (new[1] - old[1]),
                    sums[2, k] + w2 * (new[2] - old[2]),
                    sums[3, k] + w3 * (new[3] - old[3]),
                    new_bowl * bowls[k],
                    scales,
                )
            means[row, i] = total
    return means
