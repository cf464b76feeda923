"""Does each of the selectors' shortcuts select as well as the literal procedure? Takes a few minutes.

A selection is judged by the share of the function's sensitivity (total Sobol indices) that it keeps, and by its size.
"""

import argparse
import time
from unittest.mock import patch

import numpy as np
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from rso_problems.paper import FUNCTIONS
from rso_ray.selection import SELECTORS, Selection, regression
from rso_ray.selection.forest import subset_sizes


def literal_forest(x, y, test, rank, rng):
    """500 of scikit-learn's trees: predictions for `test`, and the variables by out-of-bag permutation importance."""
    (runs, variables), state = x.shape, np.random.RandomState(rng.integers(2**31))
    predictions, importance = np.zeros(len(test)), np.zeros((500, variables))
    for row in importance:
        drawn = rng.integers(runs, size=runs)
        tree = DecisionTreeRegressor(max_features="sqrt", min_samples_split=6, random_state=state)
        tree.fit(x[drawn], y[drawn], check_input=False)
        predictions += tree.tree_.predict(np.ascontiguousarray(test)).ravel() / 500
        if rank:
            unseen = np.setdiff1d(np.arange(runs), drawn)
            copies = np.tile(x[unseen], (variables + 1, 1, 1))
            copies[np.arange(variables), :, np.arange(variables)] = rng.permuted(x[unseen].T, axis=1)
            errors = (tree.tree_.predict(copies.reshape(-1, variables)).reshape(variables + 1, -1) - y[unseen]) ** 2
            row[:] = errors[:-1].mean(axis=1) - errors[-1].mean()
    return predictions, np.argsort(-importance.mean(axis=0) / (importance.std(axis=0) + 1e-12))


def literal_rfcv(codes, levels, y, rng):
    x, sizes = codes.astype(np.float32), subset_sizes(len(levels))
    folds = np.lexsort((rng.random(len(y)), y.argsort().argsort() % 5)).argsort() % 5
    errors = np.zeros(len(sizes))
    for test in (folds == fold for fold in range(5)):
        ranking = np.arange(len(levels))
        for i, size in enumerate(sizes):
            top = x[:, ranking[:size]]
            predictions, order = literal_forest(top[~test], y[~test], top[test], i == 0, rng)
            errors[i] += ((predictions - y[test]) ** 2).sum()
            ranking = order if i == 0 else ranking
    places = literal_forest(x, y, x, True, rng)[1].argsort()
    return Selection(places < sizes[errors.argmin()], -places)


def unscreened(selector):
    return patch.object(regression, "MAX_COLUMNS", 10**6)(lambda *arguments: selector(*arguments))


def evaluate(function, codes):
    return np.array([function.f(x) for x in function.space.physical(codes)])


def sensitivity(function):
    a, b = np.random.default_rng(0).random((2, 2000, len(function.space)))
    y = evaluate(function, a)
    totals = np.array([((evaluate(function, np.where(one, b, a)) - y) ** 2).mean() for one in np.eye(a.shape[1])])
    return totals / totals.sum()


def compare(label, ours, literal, sizes, repetitions, width=0):
    """Both selectors on the same random designs of the paper's functions, padded to `width` with inert variables."""
    rng, rows = np.random.default_rng(0), []
    ours(rng.random((20, 3)), np.zeros(3, int), rng.random(20), rng)  # compiles
    for function in FUNCTIONS.values():
        shares = sensitivity(function)
        for runs in sizes * repetitions:
            codes = rng.random((runs, width or len(shares)))
            y = evaluate(function, codes[:, : len(shares)])
            for selector in (ours, literal):
                start = time.process_time()
                selected = selector(codes, np.zeros(codes.shape[1], int), y, rng).selected
                rows.append([100 * shares @ selected[: len(shares)], selected.sum(), time.process_time() - start])
    pairs = np.reshape(rows, (-1, 2, 3))
    (kept, size, seconds), error = pairs.mean(axis=0).T, np.diff(pairs, axis=1).std(axis=0)[0] / len(pairs) ** 0.5
    print(
        f"| {label} | {len(pairs)} | {kept[0]:.1f} / {kept[1]:.1f} (±{error[0]:.1f}) "
        f"| {size[0]:.1f} / {size[1]:.1f} (±{error[1]:.1f}) | {seconds[1] / seconds[0]:.1f}× |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=3)
    repetitions = parser.parse_args().repetitions
    print("| Shortcut | Data sets | Sensitivity kept, % (ours / literal) | Variables selected | Speed-up |")
    print("|---|---|---|---|---|")
    with threadpool_limits(1):
        compare("`rf`", SELECTORS["rf"], literal_rfcv, [30, 100], repetitions)
        for name in ("lasso1", "lasso2", "lasso3"):
            compare(f"`{name}`, screened", SELECTORS[name], unscreened(SELECTORS[name]), [100], repetitions, 1000)
