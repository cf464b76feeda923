"""The active-set solver, the clustering and the forest against mathematics and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor

from rso_ray.selection.active_set import MAX_TERMS, solve_path
from rso_ray.selection.forest import subset_sizes
from rso_ray.selection.hierarchical import upper_cluster
from rso_ray.selection.regression import whole
from rso_ray.selection.trees import BINS, grow_forest, to_bins


def solve(sample, lambdas, pairs):
    return solve_path(sample.z, sample.y, sample.train, np.ones(len(sample.z)), np.array(lambdas, float), pairs)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 10**6), st.integers(3, 40), st.integers(1, 12), st.sampled_from([2, 3, 1000]), st.booleans())
def test_the_fit_is_optimal_even_with_repeated_and_dependent_columns(seed, runs, width, values, pairs):
    rng = np.random.default_rng(seed)
    columns = rng.integers(values, size=(width, runs)).astype(float)
    sample = whole(np.vstack([columns, columns[:1], columns.sum(axis=0)]), rng.normal(size=runs))
    lam = 10 ** rng.uniform(-3, 1)
    residuals, main, products, converged = solve(sample, [10 * lam, lam], pairs)
    z, residual = sample.z, residuals[-1]

    fitted = main @ z + (np.einsum("jk,ji,ki->i", products, z, z) if pairs else 0)
    assert converged
    assert residual == pytest.approx(sample.y - (fitted - fitted.mean()), abs=1e-6)
    # No term is worth more than it costs, and each active column is worth exactly that.
    worth = np.abs(z @ residual)
    if pairs:
        worth += (np.maximum(np.abs(z * residual @ z.T) - lam, 0) * (1 + np.eye(len(z))) / 2).max(axis=1)
    assert worth.max() <= lam + 1e-6
    assert worth[main != 0] == pytest.approx(lam, abs=1e-6)


@pytest.mark.parametrize("pairs", [False, True])
def test_a_large_penalty_leaves_nothing_and_a_tiny_one_leaves_the_truth(pairs):
    x = np.random.default_rng(0).random((4, 60))
    z = whole(x, x[0]).z
    sample = whole(x, 2 * z[0] - z[2] + pairs * 3 * z[1] * z[3])
    assert not solve(sample, [1e4], pairs)[1].any()
    _, main, products, _ = solve(sample, [1e-5], pairs)
    assert main == pytest.approx([2, 0, -1, 0], abs=1e-4)
    assert products.sum() == pytest.approx(3 * pairs, abs=1e-4)


def test_a_path_that_needs_too_many_terms_ends_and_says_so():
    rng = np.random.default_rng(0)
    sample = whole(rng.random((MAX_TERMS + 50, 600)), rng.normal(size=600))
    residuals, main, _, converged = solve(sample, [50, 1e-3, 1e-4], False)
    assert (len(residuals), np.count_nonzero(main), converged) == (2, MAX_TERMS, False)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 50), min_size=2, max_size=12))
def test_no_split_is_tighter_than_the_two_means_one(numbers):
    values = np.array(numbers, float)

    def scatter(cut):
        return sum(group.var() * len(group) for group in (values[values < cut], values[values >= cut]) if len(group))

    assert scatter(upper_cluster(values)) == pytest.approx(min(map(scatter, values)))


@pytest.mark.parametrize(("values", "least"), [([], np.inf), ([2.0], 2), ([2.0, 2.0, 2.0], 2)])
def test_values_that_cannot_be_split_are_all_kept(values, least):
    assert upper_cluster(np.array(values)) == least


@pytest.mark.parametrize(("variables", "sizes"), [(20, [20, 10, 5, 2, 1]), (49, [49, 24, 12, 6, 3, 1]), (1, [1])])
def test_subset_sizes_are_those_of_rfcv(variables, sizes):
    assert subset_sizes(variables).tolist() == sizes


def forest(codes, levels, y, train):
    runs, rng = np.arange(len(y)), np.random.default_rng(0)
    return grow_forest(to_bins(codes, levels), levels > 0, y, runs[:train], runs[train:], 300, False, rng)[0]


def test_the_forest_predicts_like_scikit_learn():
    x = np.random.default_rng(0).random((400, 9))
    y = np.sin(5 * x[:, 0]) + 2 * x[:, 1] * x[:, 2]
    theirs = RandomForestRegressor(300, max_features="sqrt", min_samples_split=5, random_state=0).fit(x[:200], y[:200])
    assert (forest(x, np.zeros(9, int), y, 200) - theirs.predict(x[200:])).std() < 0.07 * y.std()


def test_one_split_separates_any_two_groups_of_levels():
    codes = np.tile(np.arange(BINS, dtype=float), 11)[:, None]
    y = np.random.default_rng(0).integers(2, size=BINS)[codes[:, 0].astype(int)].astype(float)
    assert forest(codes, np.array([BINS]), y, 10 * BINS) == pytest.approx(y[:BINS], abs=0.01)
