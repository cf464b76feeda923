"""The kernel of `auto`: simple shapes per variable, summed, and a smooth term for whatever they miss.

Four weighted sums run over the variables: of linear, quadratic and rough covariances, and of squared distances. Then

    k = a₀·linear + a₁·quadratic + a₂·rough + a₃·linear² + a₄ / (1 + a₅·distance)²

where linear² holds every pairwise interaction. A variable with no weight is left out of the arithmetic.
"""

from dataclasses import dataclass

import numba
import numpy as np

from rso_ray.space import Array, Indices

SUMS = 4
SCALES = 6

compiled = numba.njit(cache=True, fastmath={"contract", "reassoc", "arcp", "nsz"}, error_model="numpy")


@compiled
def terms(a: float, b: float, levels: int) -> tuple[float, float, float, float]:
    """One variable's share of the four sums, each of about unit size over its range."""
    if levels:
        differs = 1.0 if a != b else 0.0
        covariance = 1.0 - differs * (levels / (levels - 1.0))
        return covariance, covariance, covariance, differs
    a, b = a - 0.5, b - 0.5
    gap = (a - b) ** 2
    near = 1.0 / (1.0 + 16.0 * gap)
    return 12.0 * a * b, 180.0 * (a * a - 1 / 12) * (b * b - 1 / 12), near * near, 6.0 * gap


@compiled
def combine(linear: float, quadratic: float, rough: float, distance: float, a: Array) -> float:
    near = 1.0 / (1.0 + a[5] * distance)
    return (a[0] + a[3] * linear) * linear + a[1] * quadratic + a[2] * rough + a[4] * near * near


@dataclass(frozen=True)
class SparseKernel:
    """`weights` has a row for each of `columns`, and a column for each sum."""

    levels: Indices
    columns: Indices
    weights: Array
    scales: Array

    def __call__(self, a: Array, b: Array) -> Array:
        return _cross(a, b, self.levels, self.columns, self.weights, self.scales)

    def diagonal(self, a: Array) -> Array:
        return _diagonal(a, self.levels, self.columns, self.weights, self.scales)


@compiled
def _cross(a: Array, b: Array, levels: Indices, columns: Indices, weights: Array, scales: Array) -> Array:
    by_variable = np.ascontiguousarray(b[:, columns].T)
    covariance = np.empty((len(a), len(b)))
    sums = np.empty((SUMS, len(b)))
    for i in range(len(a)):
        sums[:] = 0.0
        for j, column in enumerate(columns):
            value, count = a[i, column], levels[column]
            w0, w1, w2, w3 = weights[j, 0], weights[j, 1], weights[j, 2], weights[j, 3]
            for k in range(len(b)):
                linear, quadratic, rough, distance = terms(value, by_variable[j, k], count)
                sums[0, k] += w0 * linear
                sums[1, k] += w1 * quadratic
                sums[2, k] += w2 * rough
                sums[3, k] += w3 * distance
        for k in range(len(b)):
            covariance[i, k] = combine(sums[0, k], sums[1, k], sums[2, k], sums[3, k], scales)
    return covariance


@compiled
def _diagonal(a: Array, levels: Indices, columns: Indices, weights: Array, scales: Array) -> Array:
    variance = np.empty(len(a))
    for i in range(len(a)):
        linear = quadratic = rough = 0.0
        for j, column in enumerate(columns):
            own = terms(a[i, column], a[i, column], levels[column])
            linear += weights[j, 0] * own[0]
            quadratic += weights[j, 1] * own[1]
            rough += weights[j, 2] * own[2]
        variance[i] = combine(linear, quadratic, rough, 0.0, scales)
    return variance
