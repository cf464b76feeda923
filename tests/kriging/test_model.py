import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from rso_ray.infill.criteria import log_improvement
from rso_ray.kriging import gaussian
from rso_ray.kriging.features import Features
from rso_ray.kriging.model import Kriging, telling_rows

CEGO = json.loads(Path(__file__).with_name("cego.json").read_text())
X, Y, NEW = (np.array(CEGO[key]) for key in ("X", "y", "X_new"))
PLANE = Features(np.zeros(2, int), np.arange(2))


def model(theta, nugget):
    return Kriging.condition(gaussian.GaussianKernel(PLANE, np.array(theta, float)), X, Y, nugget)


@pytest.mark.parametrize("case", CEGO["cases"], ids=lambda case: case["name"])
def test_matches_cego(case):
    kriging = model(case["theta"], case["nugget"])
    solution = kriging.solution
    expected = case["mu"], case["sigma2"], case["likelihood_criterion"]
    assert (solution.mean, solution.variance, solution.deviance) == pytest.approx(expected, abs=1e-5)

    mean, variance = (kriging.reinterpolated() if case["reinterpolate"] else kriging).predict(NEW)
    sd = np.sqrt(variance + (0 if case["reinterpolate"] else case["nugget"] * solution.variance))
    assert mean == pytest.approx(case["mean"], abs=1e-5)
    assert sd == pytest.approx(case["sd"], abs=1e-5)
    floored = np.minimum(-log_improvement(mean, sd, Y.min()) / np.log(10), 307.652655568589)
    assert floored == pytest.approx(case["neg_log10_ei"], rel=1e-5)


def test_the_fit_is_at_least_as_likely_as_any_of_cegos():
    parameters = gaussian.fit(PLANE, X, Y, warm=None, restart=True)
    fitted = model(np.exp(parameters[:-1]), np.exp(parameters[-1]))
    assert fitted.solution.deviance < min(case["likelihood_criterion"] for case in CEGO["cases"])


@given(st.integers(0, 1000))
def test_the_gradient_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    features = Features(np.array([0, 3, 0, 2]), np.arange(4))
    codes = np.column_stack([rng.random(15), rng.integers(3, size=15), rng.random(15), rng.integers(2, size=15)])
    data, at = (features(codes), features.owner, rng.random(15)), rng.uniform(-3, 1, 5)
    numeric = approx_fprime(at, lambda parameters: gaussian.deviance(parameters, *data)[0], 1e-6)
    assert gaussian.deviance(at, *data)[1] == pytest.approx(numeric, abs=1e-3)


def test_all_levels_of_a_category_are_equally_far_apart():
    kernel = gaussian.GaussianKernel(Features(np.array([4]), np.arange(1)), np.array([0.7]))
    levels = np.arange(4.0)[:, None]
    assert kernel(levels, levels) == pytest.approx(np.where(np.eye(4), 1, np.exp(-0.7)))


def test_believing_keeps_the_mean_and_removes_the_doubt():
    before = model([3, 3], 0)
    mean, variance = before.believing(NEW[:2]).predict(NEW)
    assert mean == pytest.approx(before.predict(NEW)[0])
    assert variance[:2].max() < 1e-9 < before.predict(NEW)[1].min()


def test_repeated_codes_with_different_values_are_averaged():
    kernel = gaussian.GaussianKernel(PLANE, np.ones(2))
    kriging = Kriging.condition(kernel, X[[0, 0, 1]], np.array([0.0, 1.0, 3.0]), 0)
    assert kriging.predict(X[:1])[0] == pytest.approx(0.5, abs=1e-3)


def test_a_subset_of_many_runs_keeps_the_best():
    y = np.random.default_rng(0).permutation(100)
    rows = telling_rows(y, 20, np.random.default_rng(0))
    assert len(set(rows)) == 20
    assert set(range(10)) <= set(y[rows])
