"""The LASSO selectors against fits by R's glmnet and hierNet."""

import json
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rso_ray.selection import SELECTORS
from rso_ray.selection.hierarchical import fit_hiernet, hiernet
from rso_ray.selection.lasso import fit_lasso, fit_ridge, lasso, ridge
from rso_ray.selection.regression import whole

MODELS = ["ridge", "lasso", "adaptive_lasso", "quadratic_lasso"]


@pytest.fixture(params=sorted(Path(__file__).with_name("reference").glob("*.json")), ids=lambda path: path.stem)
def data(request):
    data = json.loads(request.param.read_text())
    return data | {"columns": np.array(data["X"]).T.copy(), "y": np.array(data["y"])}


def columns_and_costs(data, model):
    columns = np.vstack([data["columns"], data["columns"] ** 2]) if model == "quadratic_lasso" else data["columns"]
    return columns, np.array(data[model].get("penalty_factor", np.ones(len(columns))))


@pytest.mark.parametrize("model", MODELS)
def test_coefficients_match_glmnet(data, model):
    columns, costs = columns_and_costs(data, model)
    solve = ridge if model == "ridge" else partial(lasso, costs / costs.mean())
    for fit in data[model]["fixed"]:
        assert_allclose(solve(whole(columns, data["y"]), np.array([fit["lambda"]], float)).main, fit["coef"], atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_cross_validation_matches_glmnet(data, model):
    columns, costs = columns_and_costs(data, model)
    y, folds, expected = data["y"], np.array(data["foldid"]) - 1, data[model]
    tuned = fit_ridge(columns, y, folds) if model == "ridge" else fit_lasso(columns, y, folds, costs)
    length = len(tuned.lambdas)
    assert 0 <= len(expected["lambda_path"]) - length <= 4  # glmnet's own end depends on its tolerance
    assert_allclose(tuned.lambdas, expected["lambda_path"][:length], rtol=1e-6)
    assert_allclose(tuned.errors / len(y), expected["cvm"][:length], atol=1e-6)
    assert tuned.lambdas[tuned.errors.argmin()] == pytest.approx(expected["lambda_min"])
    assert_allclose(tuned.best.main, expected["coef"], atol=1e-6)


def test_fits_match_hiernet(data):
    sample = whole(data["columns"], data["y"])
    for expected in [*data["hiernet"]["fixed"], data["hiernet"]["at_lamhat"]]:
        fit = hiernet(sample, np.array([expected["lam"]], float))
        products = np.zeros_like(fit.products)
        for j, k, value in expected["pairs"]:
            products[j - 1, k - 1] = value
        residual = fit.residuals[-1]
        penalty = residual @ (sample.y - residual)  # holds at the optimum of any norm penalty
        assert residual @ residual / 2 + penalty == pytest.approx(expected["objective"], rel=1e-6)
        assert_allclose(data["y"] - residual, expected["fitted"], atol=1e-4)
        assert_allclose(fit.main, expected["main"], atol=1e-4)
        assert_allclose(fit.products, products, atol=1e-4)
        assert fit.converged


def test_cross_validation_matches_hiernet(data):
    expected = data["hiernet"]
    tuned = fit_hiernet(data["columns"], data["y"], np.array(expected["foldid"]) - 1)
    assert_allclose(tuned.lambdas, expected["lamlist"], rtol=1e-6)
    # hierNet stops its solver early here, so its errors are rough and a near tie can fall the other way.
    assert_allclose(tuned.errors / max(expected["foldid"]), expected["cv_mse"], rtol=0.05)
    assert expected["cv_mse"][tuned.errors.argmin()] == pytest.approx(min(expected["cv_mse"]), rel=1e-3)


@pytest.mark.parametrize("method", ["lasso1", "lasso2", "lasso3"])
def test_selected_sets_match(data, method):
    folds = np.array((data["hiernet"] if method == "lasso3" else data)["foldid"]) - 1
    rng = SimpleNamespace(permutation=lambda _: folds)
    selection = SELECTORS[method](data["columns"].T, np.zeros(len(data["columns"]), int), data["y"], rng)
    assert (np.flatnonzero(selection.selected) + 1).tolist() == data["selected"][method]
