"""What all four selectors promise."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rso_ray.selection import SELECTORS

every_selector = pytest.mark.parametrize("method", SELECTORS)


def sample(runs, levels, seed=0):
    unit, levels = np.random.default_rng(seed).random((runs, len(levels))), np.array(levels)
    return np.where(levels > 0, np.floor(unit * levels), unit), levels


def select(method, codes, levels, y):
    return SELECTORS[method](codes, levels, y, np.random.default_rng(1))


def top(selection, count):
    return set(np.argsort(-selection.scores)[:count].tolist())


@every_selector
@pytest.mark.parametrize("seed", range(3))
def test_planted_variables_are_selected_and_rank_first(method, seed):
    x, levels = sample(100, [0] * 20, seed)
    selection = select(method, x, levels, 3 * x[:, 4] - 2 * x[:, 17] + np.random.default_rng(9).normal(0, 0.05, 100))
    assert selection.selected[[4, 17]].all()
    assert top(selection, 2) == {4, 17}
    assert selection.selected.sum() <= 10
    assert selection.converged


@pytest.mark.parametrize("method", ["lasso2", "lasso3", "rf"])
def test_a_bowl_with_no_slope_is_found(method):
    x, levels = sample(100, [0] * 20)
    selection = select(method, x, levels, (x[:, 7] - 0.5) ** 2)
    assert selection.selected[7]
    assert top(selection, 1) == {7}


def test_lasso3_finds_an_interaction_with_no_main_effects():
    x, levels = sample(100, [0] * 20)
    selection = select("lasso3", x, levels, (x[:, 3] - 0.5) * (x[:, 11] - 0.5))
    assert np.flatnonzero(selection.selected).tolist() == [3, 11]


@every_selector
def test_a_category_is_one_variable_whatever_the_order_of_its_levels(method):
    x, levels = sample(150, [0, 7, 3, 0] * 5)
    selection = select(method, x, levels, np.isin(x[:, 5], [1, 5]) + x[:, 8])  # no trend along the level index
    assert selection.selected.shape == (20,)
    assert selection.selected[[5, 8]].all()
    assert top(selection, 2) == {5, 8}


@every_selector
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1e-3, 1e3), (7, -1e6)])
def test_the_objectives_scale_and_offset_do_not_matter(method, scale, offset):
    x, levels = sample(50, [0] * 10 + [4, 4])
    y = np.sin(5 * x[:, 0]) + x[:, 1] * x[:, 2] + (x[:, 10] == 2)
    plain, moved = select(method, x, levels, y), select(method, x, levels, scale * y + offset)
    assert plain.selected.tolist() == moved.selected.tolist()
    assert plain.scores == pytest.approx(moved.scores, rel=1e-4, abs=1e-6)


@every_selector
def test_nothing_is_selected_without_evidence(method):
    x, levels = sample(20, [0, 0, 3])
    assert not select(method, x, levels, np.full(20, 0.1)).selected.any()
    assert not select(method, x[[0] * 20], levels, x[:, 0]).selected.any()
    assert not select(method, x[:2], levels, x[:2, 0]).selected.any()
    assert not select(method, x[:0], levels, x[:0, 0]).selected.any()


@every_selector
@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    runs=st.integers(3, 25),
    levels=st.lists(st.sampled_from([0, 0, 2, 7, 100]), min_size=1, max_size=12),
    values=st.sampled_from([2, 1000]),
    seed=st.integers(0, 10**6),
)
def test_any_small_history_gives_a_sound_and_repeatable_answer(method, runs, levels, values, seed):
    rng = np.random.default_rng(seed)
    x, levels = sample(runs, [0, *levels], seed)
    x[:, 0] = 0.3
    x, y = x[rng.integers(runs, size=runs)], rng.integers(values, size=runs).astype(float)  # with repeats and ties
    before = x.copy(), y.copy()
    selection = select(method, x, levels, y)
    assert selection.selected.shape == selection.scores.shape == levels.shape
    assert np.isfinite(selection.scores).all()
    assert selection.converged
    assert not selection.selected[0]  # it never varied
    assert selection.scores.tolist() == select(method, x, levels, y).scores.tolist()
    assert (x == before[0]).all() and (y == before[1]).all()


@every_selector
@pytest.mark.parametrize(
    ("runs", "levels"),
    [
        (200, [7] * 49),
        pytest.param(2000, [0] * 500, marks=pytest.mark.slow),
        pytest.param(300, [0] * 5000, marks=pytest.mark.slow),
        pytest.param(1000, [7] * 49 + [1000] * 50, marks=pytest.mark.slow),
    ],
)
def test_large_histories_fit_in_little_memory(method, runs, levels):
    x, levels = sample(runs, levels)
    y = np.isin(x[:, [3, 40]], [1, 5]).sum(axis=1) if levels.any() else x[:, 3] - x[:, -1]
    select(method, x[:10], levels, x[:10, 0])  # compiles
    tracemalloc.start()
    selection = select(method, x, levels, y + np.random.default_rng(9).normal(0, 0.05, runs))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert top(selection, 2) == {3, 40 if levels.any() else len(levels) - 1}
    assert peak < 200e6


def test_importing_the_package_loads_no_compiler():
    code = "import sys, rso_ray.selection; sys.exit(bool({'numba', 'sklearn', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
