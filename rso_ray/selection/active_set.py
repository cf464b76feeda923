"""One exact solver for the LASSO and for the hierarchical LASSO of Bien, Taylor and Tibshirani (2013).

Both minimize ‖y − Σ aᵢ·termᵢ‖²/2 + λ·Σ aᵢ·costᵢ over amounts aᵢ ≥ 0. The LASSO's terms are the columns ±zⱼ.
Under weak hierarchy, hierNet charges row j the penalty max(|βⱼ|, Σₖ|θⱼₖ|) + Σₖ wⱼₖ|θⱼₖ|, with wⱼⱼ = 1 and wⱼₖ = ½.
The corners of that norm's unit ball add the terms ±zⱼ ± wⱼₖ·zⱼ·zₖ, at the cost 1 + wⱼₖ.

The method is Lawson and Hanson's: add a term that pays for itself, and drop those whose amount falls to zero. Each λ
starts from the last, and only active terms are ever built.
"""

from typing import NamedTuple

import numpy as np

from rso_ray.jit import compiled
from rso_ray.space import Array, Indices

MAX_TERMS = 400  # a path ends where it needs more, which bounds time and memory
MAX_ROUNDS = 500  # per λ; a handful is usual
TOLERANCE = 1e-9  # a gain below this share of y's size is rounding
JITTER = 1e-11  # lets a term that depends on the active ones enter, and so push one of them out


class ActiveSet(NamedTuple):
    """Room for the active terms, of which the first `size` are in use."""

    terms: Array  # a row per term, over all runs
    amounts: Array
    labels: Indices  # j, the sign of zⱼ, k, the sign of zⱼ·zₖ (0 without a product)
    factor: Array  # upper triangular R, where RᵀR is the terms' Gram matrix
    sides: Array  # R⁻ᵀ·(terms·y) and R⁻ᵀ·costs


@compiled
def solve_path(
    z: Array, y: Array, train: int, costs: Array, lambdas: Array, pairs: bool
) -> tuple[Array, Array, Array, bool]:
    """Fits the first `train` runs, over which y and each row of z are centred, at each of the falling `lambdas`.

    Returns the residuals of all runs for each λ reached, the coefficients of the columns and (upper triangular) of
    their products at the last of these, and whether that fit converged.
    """
    p, n = z.shape
    room = min(MAX_TERMS, train + 1, 2 * p * (p + 1) if pairs else p + 1)
    active = ActiveSet(
        np.empty((room, n)), np.empty(room), np.empty((room, 4), np.intp), np.empty((room, room)), np.empty((room, 2))
    )
    residuals = np.empty((len(lambdas), n))
    main, products = np.zeros(p), np.zeros((p, p) if pairs else (0, 0))
    gains, offers, work = np.empty(p), np.empty((p, 4), np.intp), np.empty(room)
    z_train = np.ascontiguousarray(z[:, :train])
    slack = TOLERANCE * np.sqrt(train * _dot(y, y, train))
    size, steps, added = 0, 0, False
    while steps < len(lambdas) and size < room:
        lam, residual = lambdas[steps], residuals[steps]
        size = _settle(active, size, lam, y, residual, work)
        for _ in range(MAX_ROUNDS):
            _price(z_train, residual, costs, lam, pairs, gains, offers)
            added = False
            while size < room and gains.max() > slack:
                j = gains.argmax()
                gains[j] = 0
                cost = costs[j] + _build(active, size, offers[j], z, train)
                if _dot(active.terms[size], residual, train) - lam * cost > slack:
                    _add(active, size, cost, y, train, work)
                    size = _settle(active, size + 1, lam, y, residual, work)
                    added = True
            if not added:
                break
        steps += 1
    _collect(active, size, main, products)
    return residuals[:steps], main, products, size < room and not added


@compiled
def _price(z: Array, residual: Array, costs: Array, lam: float, pairs: bool, gains: Array, offers: Indices) -> None:
    """Finds each column's best term, and by how much its correlation with the residual exceeds its cost."""
    p, train = z.shape
    for j in range(p):
        slope = _dot(z[j], residual, train)
        gains[j] = abs(slope) - lam * costs[j]
        offers[j, 0], offers[j, 1], offers[j, 2], offers[j, 3] = j, 1 if slope > 0 else -1, j, 0
    if not pairs:
        return
    weighted = np.empty_like(z)
    for j in range(p):
        for run in range(train):
            weighted[j, run] = z[j, run] * residual[run]
    slopes = weighted @ z.T
    for j in range(p):
        best = 0.0
        for k in range(p):
            gain = _weight(j, k) * (abs(slopes[j, k]) - lam)
            if gain > best:
                best, offers[j, 2], offers[j, 3] = gain, k, 1 if slopes[j, k] > 0 else -1
        gains[j] += best


@compiled
def _build(active: ActiveSet, size: int, label: Indices, z: Array, train: int) -> float:
    """Writes a term into the first free row. Returns the cost of its product."""
    j, sign, k, share = label[0], label[1], label[2], label[3] * _weight(label[0], label[2])
    term, mean = active.terms[size], _dot(z[j], z[k], train) / train
    for run in range(len(term)):
        term[run] = sign * z[j, run] + share * (z[j, run] * z[k, run] - mean)
    for field in range(4):
        active.labels[size, field] = label[field]
    return abs(share)


@compiled
def _add(active: ActiveSet, size: int, cost: float, y: Array, train: int, column: Array) -> None:
    """Extends the factor by the term in the first free row."""
    terms, amounts, _, factor, sides = active
    for i in range(size):
        column[i] = _dot(terms[i], terms[size], train)
    norm, fit = _dot(terms[size], terms[size], train), _dot(terms[size], y, train)
    for i in range(size):
        column[i] /= factor[i, i]
        factor[i, size] = column[i]
        _subtract(column[i + 1 : size], column[i], factor[i, i + 1 : size])
        fit, cost = fit - column[i] * sides[i, 0], cost - column[i] * sides[i, 1]
    pivot = np.sqrt(max(norm - _dot(column, column, size), 0.0) + JITTER * norm)
    factor[size, size], sides[size, 0], sides[size, 1], amounts[size] = pivot, fit / pivot, cost / pivot, 0.0


@compiled
def _drop(active: ActiveSet, size: int, gone: int) -> None:
    """Closes the gap that a term leaves, and makes the factor triangular again by Givens rotations."""
    terms, amounts, labels, factor, sides = active
    for i in range(size):
        _shift(factor[i, max(gone, i - 1) : size], 1)
    for i in range(gone, size - 1):
        radius = np.sqrt(factor[i, i] ** 2 + factor[i + 1, i] ** 2)
        cos, sin = factor[i, i] / radius, factor[i + 1, i] / radius
        _rotate(factor[i, i : size - 1], factor[i + 1, i : size - 1], cos, sin)
        _rotate(sides[i], sides[i + 1], cos, sin)
    _shift(terms[gone:size].ravel(), terms.shape[1])
    _shift(labels[gone:size].ravel(), 4)
    _shift(amounts[gone:size], 1)


@compiled
def _settle(active: ActiveSet, size: int, lam: float, y: Array, residual: Array, target: Array) -> int:
    """Moves to the best amounts of the active terms, dropping any that reach zero on the way. Returns their number."""
    terms, amounts, _, factor, sides = active
    while True:
        reach, gone = 1.0, -1
        for i in range(size - 1, -1, -1):
            known = _dot(factor[i, i + 1 : size], target[i + 1 : size], size - i - 1)
            target[i] = (sides[i, 0] - lam * sides[i, 1] - known) / factor[i, i]
            if target[i] < 0 and amounts[i] <= reach * (amounts[i] - target[i]):
                reach, gone = amounts[i] / (amounts[i] - target[i]), i
        for i in range(size):
            amounts[i] = max(amounts[i] + reach * (target[i] - amounts[i]), 0.0)
        if gone < 0:
            break
        _drop(active, size, gone)
        size -= 1
    for run in range(len(y)):
        residual[run] = y[run]
    for i in range(size):
        _subtract(residual, amounts[i], terms[i])
    return size


@compiled
def _collect(active: ActiveSet, size: int, main: Array, products: Array) -> None:
    for i in range(size):
        j, sign, k, product_sign = active.labels[i]
        main[j] += sign * active.amounts[i]
        if product_sign:
            products[min(j, k), max(j, k)] += product_sign * _weight(j, k) * active.amounts[i]


@compiled
def _weight(j: int, k: int) -> float:
    return 1.0 if j == k else 0.5


# These vectors are so short that a call to BLAS, or a temporary array, would cost more than the arithmetic.


@compiled
def _dot(a: Array, b: Array, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@compiled
def _subtract(a: Array, times: float, b: Array) -> None:
    for i in range(len(a)):
        a[i] -= times * b[i]


@compiled
def _rotate(a: Array, b: Array, cos: float, sin: float) -> None:
    for i in range(len(a)):
        a[i], b[i] = cos * a[i] + sin * b[i], cos * b[i] - sin * a[i]


@compiled
def _shift(a: Array | Indices, by: int) -> None:
    later = a[by:]
    for i in range(len(later)):
        a[i] = later[i]
