import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from rso_ray import pareto
from rso_ray.infill.criteria import log_improvement, log_volume_improvement


@given(st.floats(-8, 30), st.floats(1e-6, 1e6))
def test_log_improvement_is_the_log_of_the_textbook_formula(z, sd):
    expected = np.log(sd * (z * norm.cdf(z) + norm.pdf(z)))
    assert log_improvement(np.array([-z * sd]), np.array([sd]), 0.0) == pytest.approx(expected, abs=1e-7)


def test_log_improvement_still_ranks_where_the_improvement_underflows():
    values = log_improvement(np.geomspace(1, 1e12, 500), np.ones(500), 0.0)
    assert np.isfinite(values).all()
    assert (np.diff(values) < 0).all()


@given(st.integers(0, 1000), st.integers(2, 4))
def test_a_certain_outcome_is_worth_the_hypervolume_that_it_adds(seed, objectives):
    rng = np.random.default_rng(seed)
    costs, new, reference = rng.random((12, objectives)).round(1), rng.random(objectives), np.full(objectives, 1.1)
    added = pareto.hypervolume(np.vstack([costs, new]), reference) - pareto.hypervolume(costs, reference)
    worth = log_volume_improvement(new[:, None], np.full((objectives, 1), 1e-9), *pareto.open_boxes(costs, reference))
    assert np.exp(worth) == pytest.approx(added, abs=1e-7)
