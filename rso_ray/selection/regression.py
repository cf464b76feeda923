"""What the three LASSO selectors share: their columns, their cross-validation and their cut-off."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rso_ray.jit import compiled
from rso_ray.space import Array, Indices, Mask

FOLDS = 10
QUANTILE = 0.9
MAX_COLUMNS = 512


class Sample(NamedTuple):
    """Runs in the units of the first `train` of them; the others are held out."""

    z: Array  # a row per column, with mean 0 and variance 1, or all 0 if it is constant
    y: Array  # centred
    train: int
    spread: Array  # divides a coefficient of z into one of the original column


class Path(NamedTuple):
    """Fits for falling values of λ. The coefficients are those at the last."""

    residuals: Array  # a row per λ reached
    main: Array
    products: Array = np.zeros((0, 0))  # upper triangular
    converged: bool = True


class Tuned(NamedTuple):
    lambdas: Array
    errors: Array  # the folds' total loss at each λ
    best: Path


def expand(codes: Array, levels: Indices, y: Array) -> tuple[Array, Indices]:
    """A row for each number and for each level of a category, and the variable that owns the row."""
    widths = np.maximum(levels, 1)
    owners = np.repeat(np.arange(len(levels)), widths)
    level: Indices = np.concatenate([np.arange(width) for width in widths])
    if len(owners) > MAX_COLUMNS:
        strength = np.concatenate([_lone_effects(x, count, y) for x, count in zip(codes.T, levels, strict=True)])
        kept = np.sort(np.argsort(-strength, kind="stable")[:MAX_COLUMNS])
        owners, level = owners[kept], level[kept]
    values = codes.T[owners]
    return np.ascontiguousarray(np.where(levels[owners, None] > 0, values == level[:, None], values)), owners


def _lone_effects(x: Array, levels: int, y: Array) -> Array:
    """How much of the centred y each of a variable's columns explains alone; a number may use its square."""
    if not levels:
        sums = whole(np.array([x, (x - x.mean()) ** 2]), y).z @ y
        return (sums**2).max(keepdims=True) / len(y)
    counts, totals = np.bincount(x.astype(int), minlength=levels), np.bincount(x.astype(int), y, levels)
    return totals**2 / np.maximum(counts * (1 - counts / len(y)), 0.5)


def largest(values: Array, owners: Indices, variables: int) -> Array:
    """Each variable's largest magnitude among its columns."""
    scores = np.zeros(variables)
    np.maximum.at(scores, owners, np.abs(values))
    return scores


def outstanding(scores: Array, quantile: float) -> Mask:
    return scores > np.quantile(scores, quantile)


def draw_folds(runs: int, rng: np.random.Generator, count: int = FOLDS) -> Indices:
    """Each run's fold; with fewer runs than `count`, each has its own."""
    return rng.permutation(runs) % count


def whole(columns: Array, y: Array) -> Sample:
    return Sample(*_standardize(columns, y, np.zeros(len(y), bool)))


def cross_validate(
    solve: Callable[[Sample, Array], Path],
    loss: Callable[[Array], Array],
    columns: Array,
    y: Array,
    folds: Indices,
    lambdas: Array,
) -> Tuned:
    """Fits all runs at the largest λ with the least loss on held-out residuals, among those that every fold reaches."""
    errors = np.zeros(len(lambdas))
    for fold in range(folds.max() + 1):
        sample = Sample(*_standardize(columns, y, folds == fold))
        held_out = solve(sample, lambdas).residuals[:, sample.train :]
        lambdas, errors = lambdas[: len(held_out)], errors[: len(held_out)] + loss(held_out)
    return Tuned(lambdas, errors, solve(whole(columns, y), lambdas[: errors.argmin() + 1]))


@compiled
def _standardize(columns: Array, y: Array, held_out: Mask) -> tuple[Array, Array, int, Array]:
    order, train = np.empty(len(y), np.intp), len(y) - held_out.sum()
    kept = 0
    for run in range(len(y)):
        order[train + run - kept if held_out[run] else kept] = run
        kept += not held_out[run]
    z, spread = np.empty_like(columns), np.empty(len(columns))
    for j in range(len(z)):
        _centre(columns[j], order, train, z[j])
        variance = 0.0
        for run in range(train):
            variance += z[j, run] ** 2 / train
        spread[j] = np.sqrt(variance) if variance > 1e-24 else np.inf
        for run in range(len(y)):
            z[j, run] /= spread[j]
    centred = np.empty_like(y)
    _centre(y, order, train, centred)
    return z, centred, train, spread


@compiled
def _centre(values: Array, order: Indices, train: int, out: Array) -> None:
    mean = 0.0
    for run in range(train):
        mean += values[order[run]] / train
    for run in range(len(out)):
        out[run] = values[order[run]] - mean
