"""The paper's random forest selector, after `rfcv` in R's randomForest."""

import numpy as np

from rso_ray.selection.selection import Selection
from rso_ray.selection.trees import grow_forest, to_bins
from rso_ray.space import Array, Indices

FOLDS = 5
TREES = 50


def select(codes: Array, levels: Indices, y: Array, rng: np.random.Generator, trees: int = TREES) -> Selection:
    """The m most important variables, where m is the size at which forests predict held-out runs best."""
    bins, categorical, sizes = to_bins(codes, levels), levels > 0, subset_sizes(len(levels))
    folds = _stratified_folds(y, rng)
    errors, importances = np.zeros(len(sizes)), []
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        ranking = np.arange(len(levels))
        for i, size in enumerate(sizes):
            top = ranking[:size]
            predictions, importance = grow_forest(bins[top], categorical[top], y, train, test, trees, i == 0, rng)
            errors[i] += ((predictions - y[test]) ** 2).sum()
            if i == 0:
                importances.append(importance)
                ranking = np.argsort(-_scores(importance), kind="stable")
    scores = _scores(np.vstack(importances))
    selected = np.zeros(len(levels), bool)
    selected[np.argsort(-scores, kind="stable")[: sizes[errors == errors.min()].min()]] = True
    return Selection(selected & (scores != 0), scores)  # a score of 0 means that no tree had a use for it


def subset_sizes(variables: int) -> Indices:
    """All variables, half of them, a quarter, and so on, and one."""
    return np.append(np.rint(variables / 2 ** np.arange(variables.bit_length() - 1)), 1).astype(np.intp)


def _stratified_folds(y: Array, rng: np.random.Generator) -> Indices:
    """As in `rfcv`: the runs whose ranks agree modulo FOLDS are shuffled together, and dealt out in turn."""
    strata = y.argsort(kind="stable").argsort() % FOLDS
    return np.lexsort((rng.random(len(y)), strata)).argsort() % FOLDS


def _scores(importance: Array) -> Array:
    """The trees' mean importance over its standard error."""
    return np.round(importance.mean(axis=0) * np.sqrt(len(importance)) / (importance.std(axis=0) + 1e-12), 6)
