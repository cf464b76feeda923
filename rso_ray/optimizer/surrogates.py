"""Surrogates: from the runs so far to a model of one output."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from rso_ray.kriging import gaussian
from rso_ray.kriging.model import Kriging, telling_rows
from rso_ray.space import Array, Indices
from rso_ray.tune import T

MAX_FITTED_RUNS = 256
MAX_KNOWN_RUNS = 768


@dataclass(frozen=True)
class Sample:
    """One output at the runs so far. `y` runs from 0 to 1, and the model may use only `columns` of the codes.

    `open_codes` have no value: they are running, or failed. `warm` is the `state` of the last model, or empty.
    """

    codes: Array
    y: Array
    levels: Indices
    columns: Indices
    open_codes: Array
    warm: Array


@dataclass(frozen=True)
class Model:
    """`predict` maps rows of codes to the mean and variance of `warp(y)`, where `warp` is increasing.

    `relevance` weighs each free variable, with 0 for one that the model dropped; by default all count the same.
    """

    predict: Callable[[Array], tuple[Array, Array]]
    warp: Callable[[Array], Array] = np.asarray
    relevance: Array | None = None
    noise: float = 0.0
    state: Array = field(default_factory=lambda: np.empty(0))


Surrogate: TypeAlias = Callable[[Sample, np.random.Generator], Model]


def gaussian_kriging(sample: Sample, rng: np.random.Generator) -> Model:
    """The paper's Kriging. Dropped variables look like noise to it, hence the nugget and re-interpolation."""
    features = gaussian.Features(sample.levels, sample.columns)
    slots = np.append(sample.columns, len(sample.levels))  # the state keeps a θ for every variable, then the nugget
    state = sample.warm.copy() if len(sample.warm) else gaussian.cold_start(len(sample.levels))
    rows = telling_rows(sample.y, MAX_FITTED_RUNS, rng)
    warm = state[slots] if len(sample.warm) else None
    restart = rng.random() < 5 / len(rows)  # a warm start goes stale faster while each run still changes the picture
    state[slots] = gaussian.fit(features, sample.codes[rows], sample.y[rows], warm, restart)
    kernel = gaussian.GaussianKernel(features, np.exp(state[sample.columns]))
    rows = telling_rows(sample.y, MAX_KNOWN_RUNS, rng)
    kriging = Kriging.condition(kernel, sample.codes[rows], sample.y[rows], np.exp(state[-1])).reinterpolated()
    relevance = np.bincount(sample.columns, kernel.theta, len(sample.levels))
    return Model(_predictor(kriging, sample), relevance=relevance, state=state)


def sparse_kriging(sample: Sample, rng: np.random.Generator) -> Model:
    from rso_ray.kriging import chain, sparse

    g = T.get
    centre = np.array([0, g("cq", -1.), g("cr", -1.), g("ci", -1.), g("cs", 0.), g("cl", -0.5), g("cn", -12), g("cm", -60), g("cw", 0.), g("ct", 0.4)], float)
    width = np.array([*[g("wa", 3.)] * 5, g("wl", 1.), g("wn", 6), g("wm", 5), g("ww", 2.5), g("wt", 0.5)], float)
    K = np.array([g("pg", .25), g("pb", .4), g("se", 1.), g("zr", .5), g("dense", .5), g("pw", 1.)])
    d = len(sample.columns)
    own = np.zeros((len(sample.levels), 6))
    if len(sample.warm):
        shared = sample.warm[:10].copy()
        rows = sample.warm[10:].reshape(-1, 6)
        own[rows[:, 0].astype(int)] = rows
        own[rows[:, 0].astype(int), 0] = 1
    else:
        shared = centre.copy()
    own = own[sample.columns]
    if not own[:, 0].any():
        own[rng.permutation(d)[:g("k0", 20)], 0] = 1
    rows = telling_rows(sample.y, MAX_FITTED_RUNS, rng)
    n = len(rows)
    moves = int(g("work", 1.) * max(5000 / (4 + (n / 15) ** 2), 60))
    keep = g("keep", 8)
    X = np.ascontiguousarray(sample.codes[rows][:, sample.columns].T)
    W, S, ll = chain.walk(X, sample.levels[sample.columns], sample.y[rows], shared, own, centre, width, moves, keep, rng, K, np.ones(d))
    on = np.flatnonzero(own[:, 0])
    state = np.append(shared, np.column_stack([sample.columns[on], own[on, 1:]]))
    use = g("use", 8)
    w = W[:use].mean(axis=0)
    s = S[:use].mean(axis=0)
    live = w.sum(axis=1) > 0
    scales = chain.scales_of(s, np.ones(4))
    kernel = sparse.SparseKernel(sample.levels, sample.columns[live], w[live], scales)
    t = s[chain.WARP]

    def warp(y):
        y = np.asarray(y, float)
        inside = np.clip(y, 0, 1)
        c = np.expm1(t)
        return np.log1p(c * inside) / t + (y - inside) * c / t / (1 + c * inside) if abs(t) > 1e-6 else y

    rows = telling_rows(sample.y, MAX_KNOWN_RUNS, rng)
    z = warp(sample.y[rows])
    kriging = Kriging.condition(kernel, sample.codes[rows], z, chain.nuggets(s, z))
    relevance = np.zeros(len(sample.levels))
    relevance[sample.columns] = w @ np.array([scales[0] + scales[3], scales[1], scales[2], scales[4]])
    relevance[sample.columns] *= (W[:, :, 0] > 0).mean(axis=0) >= g("incl", 0.)
    if g("debug"):
        print(n, s.round(1), f"ll {ll:.1f}", len(on), live.sum(), {int(j): round(relevance[j], 3) for j in np.argsort(-relevance)[:8]})
    return Model(_predictor(kriging, sample), warp, relevance, float(np.sqrt(kriging.nugget.min() * kriging.solution.variance)), state)


def forest(sample: Sample, rng: np.random.Generator) -> Model:
    """A random forest, whose trees' disagreement stands in for the variance."""
    from sklearn.ensemble import RandomForestRegressor

    features = gaussian.Features(sample.levels, sample.columns)
    trees = RandomForestRegressor(32, max_features=0.8, random_state=rng.integers(2**31))
    trees.fit(features(sample.codes), sample.y)

    def predict(codes: Array) -> tuple[Array, Array]:
        rows = features(codes).astype(np.float32, order="C")
        votes = np.array([tree.predict(rows, check_input=False) for tree in trees.estimators_])
        return votes.mean(axis=0), votes.var(axis=0) + 1e-12

    relevance = np.bincount(sample.columns[features.owner], trees.feature_importances_ + 1e-3, len(sample.levels))
    return Model(predict, relevance=relevance)


def _predictor(kriging: Kriging, sample: Sample) -> Callable[[Array], tuple[Array, Array]]:
    open_codes = sample.open_codes[-MAX_FITTED_RUNS:]
    return (kriging.believing(open_codes) if len(open_codes) else kriging).predict
