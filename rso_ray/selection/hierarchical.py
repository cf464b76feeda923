"""The paper's LASSO-3, with hierNet's conventions for scaling, paths and cross-validation."""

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

PATH_LENGTH = 20
ZERO = 1e-8


def select(codes: Array, levels: Indices, y: Array, rng: np.random.Generator, quantile: float = QUANTILE) -> Selection:
    """The variables with one of the largest main effects, or in the upper cluster of interactions."""
    columns, owners = expand(codes, levels, y)
    fit = fit_hiernet(columns, y, draw_folds(len(y), rng)).best
    products = np.abs(fit.products)
    main = largest(fit.main, owners, len(levels))
    strongest = largest(np.maximum(products.max(axis=0), products.max(axis=1)), owners, len(levels))
    interacting = strongest >= upper_cluster(products[products > ZERO])
    return Selection(
        outstanding(np.where(main > ZERO, main, 0), quantile) | interacting, main + strongest, fit.converged
    )


def fit_hiernet(columns: Array, y: Array, folds: Indices) -> Tuned:
    sample = whole(columns, y)
    lambdas = max(np.abs(_scaled(sample) @ sample.y).max(), ZERO) * 0.01 ** np.linspace(0, 1, PATH_LENGTH)
    return cross_validate(hiernet, lambda residuals: (residuals**2).mean(axis=1), columns, y, folds, lambdas)


def hiernet(sample: Sample, lambdas: Array) -> Path:
    """The coefficients are β⁺ − β⁻ and (Θ + Θᵀ)/2, for the standardized columns."""
    return Path(*solve_path(_scaled(sample), sample.y, sample.train, np.ones(len(sample.z)), lambdas, True))


def upper_cluster(values: Array) -> float:
    """The least value of the upper group under exact two-means clustering; infinite if there are no values."""
    values = np.sort(values)
    if len(values) < 2:
        return values.min(initial=np.inf)
    below = np.arange(1, len(values))
    between = (values - values.mean()).cumsum()[:-1] ** 2 / (below * below[::-1])
    return values[between.argmax() + 1]


def _scaled(sample: Sample) -> Array:
    """hierNet's variances divide by n − 1."""
    return sample.z * np.sqrt(1 - 1 / sample.train)
