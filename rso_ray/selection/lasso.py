"""The paper's LASSO-1 and LASSO-2, with glmnet's conventions for scaling, paths and cross-validation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rso_ray.selection.active_set import solve_path
from rso_ray.selection.regression import (
    QUANTILE,
    Path,
    Sample,
    Tuned,
    cross_validate,
    draw_folds,
    expand,
    largest,
    outstanding,
    whole,
)
from rso_ray.selection.selection import Selection
from rso_ray.space import Array, Indices

PATH_LENGTH = 100


def adaptive(codes: Array, levels: Indices, y: Array, rng: np.random.Generator) -> Selection:
    """LASSO-1: the variables left in a LASSO that charges each the inverse of its ridge coefficient (Zou 2006)."""
    columns, owners = expand(codes, levels, y)
    folds = draw_folds(len(y), rng)
    weights = np.abs(fit_ridge(columns, y, folds).best.main)
    fit = fit_lasso(columns, y, folds, 1 / np.maximum(weights, 1e-12)).best
    scores = largest(fit.main, owners, len(levels))
    return Selection(scores > 0, scores, fit.converged)


def quadratic(
    codes: Array, levels: Indices, y: Array, rng: np.random.Generator, quantile: float = QUANTILE
) -> Selection:
    """LASSO-2: the variables with one of the largest coefficients in a LASSO on the columns and their squares."""
    columns, owners = expand(codes, levels, y)
    numbers = levels[owners] == 0
    columns = np.vstack([columns, columns[numbers] ** 2])
    owners = np.concatenate([owners, owners[numbers] + len(levels)])
    fit = fit_lasso(columns, y, draw_folds(len(y), rng), np.ones(len(columns))).best
    scores = largest(fit.main, owners, 2 * len(levels)).reshape(2, -1)
    linear, squared = outstanding(scores, quantile)
    return Selection(linear | squared, scores.max(axis=0), fit.converged)


def fit_ridge(columns: Array, y: Array, folds: Indices) -> Tuned:
    return _tune(ridge, columns, y, folds, np.full(len(columns), 1e-3))


def fit_lasso(columns: Array, y: Array, folds: Indices, costs: Array) -> Tuned:
    costs = costs / costs.mean()
    return _tune(partial(lasso, costs), columns, y, folds, costs)


def lasso(costs: Array, sample: Sample, lambdas: Array) -> Path:
    """Minimizes RSS/2n + λ·Σ costⱼ·|bⱼ|."""
    residuals, main, _, converged = solve_path(sample.z, sample.y, sample.train, costs, lambdas * sample.train, False)
    return Path(residuals, main / sample.spread, converged=converged)


def ridge(sample: Sample, lambdas: Array) -> Path:
    """Minimizes RSS/2n + λ·Σ bⱼ²/2s, where s is y's standard deviation, by way of the smaller Gram matrix."""
    z, y = sample.z[:, : sample.train], sample.y[: sample.train]
    penalties = lambdas[:, None] * len(y) / (np.sqrt(y @ y / len(y)) or 1.0)
    if len(z) <= len(y):
        values, vectors = np.linalg.eigh(z @ z.T)
        coefficients = (z @ y @ vectors / (values + penalties)) @ vectors.T
    else:
        values, vectors = np.linalg.eigh(z.T @ z)
        coefficients = (y @ vectors / (values + penalties)) @ (z @ vectors).T
    return Path(sample.y - coefficients @ sample.z, coefficients[-1] / sample.spread)


def _tune(solve: Callable[[Sample, Array], Path], columns: Array, y: Array, folds: Indices, costs: Array) -> Tuned:
    """The path starts where a LASSO with these costs is empty, and ends once R² passes 0.999 or stops growing."""
    sample = whole(columns, y)
    top = (np.maximum(np.abs(sample.z @ sample.y), 1e-12) / costs).max() / len(y)
    lambdas = top * (1e-2 if len(y) < len(columns) else 1e-4) ** np.linspace(0, 1, PATH_LENGTH)
    explained = 1 - (solve(sample, lambdas).residuals ** 2).sum(axis=1) / (sample.y @ sample.y)
    done = (explained[4:] > 0.999) | (np.diff(explained)[3:] < 1e-5 * explained[4:])
    length = 5 + done.argmax() if done.any() else len(explained)
    return cross_validate(solve, lambda residuals: np.abs(residuals).sum(axis=1), columns, y, folds, lambdas[:length])
