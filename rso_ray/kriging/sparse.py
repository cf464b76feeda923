"""The kernel of `auto`: simple shapes per variable, summed, and a smooth term for whatever they miss.

Four weighted sums run over the variables: of linear, quadratic and rough covariances, and of squared distances. Then

    k(a, b) = s₀·linear + s₁·quadratic + s₂·rough + s₃·linear² + s₄·bowl(a)·bowl(b) + s₅ / (1 + s₆·distance)²

linear² holds every pairwise interaction. The bowl is a curvature that all variables share, so that an optimum inside
the bounds need not be discovered once per variable. A variable with no weight is left out of the arithmetic.
"""

from typing import NamedTuple

import numpy as np

from rso_ray.jit import compiled
from rso_ray.space import Array, Indices

SUMS = 4
AMPLITUDES = 6


class SparseKernel(NamedTuple):
    """`weights` has a row for each of `columns`, and a column for each sum. `scales` are s₀ to s₆."""

    levels: Indices
    columns: Indices
    weights: Array
    scales: Array

    def __call__(self, a: Array, b: Array) -> Array:
        return _cross(a, b, *self)

    def diagonal(self, a: Array) -> Array:
        return _diagonal(a, *self)

    def relevance(self) -> Array:
        """Each free variable's share of the prior variance."""
        s = self.scales
        return np.bincount(self.columns, self.weights @ [s[0] + s[3], s[1] + s[4], s[2], s[5]], len(self.levels))


@compiled
def curvature(value: float, levels: int) -> float:
    """The second Legendre polynomial on 0 to 1, with unit variance. A category has none."""
    return 0.0 if levels else np.sqrt(180.0) * ((value - 0.5) ** 2 - 1 / 12)


@compiled
def terms(a: float, b: float, levels: int) -> tuple[float, float, float, float]:
    """One variable's share of the four sums, each of about unit size over its range."""
    if levels:
        differs = 1.0 if a != b else 0.0
        covariance = 1.0 - differs * (levels / (levels - 1.0))
        return covariance, covariance, covariance, differs
    gap = (a - b) ** 2
    near = 1.0 / (1.0 + 16.0 * gap)
    return 12.0 * (a - 0.5) * (b - 0.5), curvature(a, 0) * curvature(b, 0), near * near, 6.0 * gap


@compiled
def combine(linear: float, quadratic: float, rough: float, distance: float, bowls: float, s: Array) -> float:
    near = 1.0 / (1.0 + s[6] * distance)  # rational, since it vectorises where an exponential does not
    return (s[0] + s[3] * linear) * linear + s[1] * quadratic + s[2] * rough + s[4] * bowls + s[5] * near * near


@compiled
def _bowl(a: Array, levels: Indices, columns: Indices, weights: Array) -> Array:
    bowl = np.zeros(len(a))
    for j, column in enumerate(columns):
        depth = np.sqrt(weights[j, 1])
        for i in range(len(a)):
            bowl[i] += depth * curvature(a[i, column], levels[column])
    return bowl


@compiled
def _cross(a: Array, b: Array, levels: Indices, columns: Indices, weights: Array, scales: Array) -> Array:
    bowl_a, bowl_b = _bowl(a, levels, columns, weights), _bowl(b, levels, columns, weights)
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
            covariance[i, k] = combine(sums[0, k], sums[1, k], sums[2, k], sums[3, k], bowl_a[i] * bowl_b[k], scales)
    return covariance


@compiled
def _diagonal(a: Array, levels: Indices, columns: Indices, weights: Array, scales: Array) -> Array:
    variance = _bowl(a, levels, columns, weights) ** 2
    for i in range(len(a)):
        linear = quadratic = rough = 0.0
        for j, column in enumerate(columns):
            own = terms(a[i, column], a[i, column], levels[column])
            linear += weights[j, 0] * own[0]
            quadratic += weights[j, 1] * own[1]
            rough += weights[j, 2] * own[2]
        variance[i] = combine(linear, quadratic, rough, 0.0, variance[i], scales)
    return variance
