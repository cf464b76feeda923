import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kruskal

from rso_ray.sweeps.ranking import rank

SAMPLES = {
    "A": [-0.3, -0.5, -1.3, -0.5, 0.1, -0.5, -0.9, 1.8],
    "B": [1, 0.6, 0.3, 0.7, -0.2, 1.6, 2, 1.1],
    "C": [0.3, 0.1, 2.3, 1.5, 1.4, 0.7, 2.1, 3],
    "D": [4.3, 4.7, 2.4, 3.1, 3.5, 3.5, 2.4, 0.5],
    "E": [3.1, 2.4, 2.3, 1.2, 2.7, 2.6, 2.1, 2.8],
}
# Conover's test with Holm's correction, by R's PMCMR 4.3.
P_VALUES = {
    "AB": 0.0717639746045618,
    "AC": 0.00503640822456554,
    "AD": 2.27470942251009e-07,
    "AE": 4.54514264902689e-06,
    "BC": 0.457828028192906,
    "BD": 0.000278204751601923,
    "BE": 0.00503640822456554,
    "CD": 0.00612192752471508,
    "CE": 0.0717639746045618,
    "DE": 0.457828028192906,
}


def test_the_statistics_match_pmcmr():
    ranking = rank(SAMPLES)
    assert list(ranking.mean_ranks.values()) == [6.4375, 15.25, 19.6875, 32.4375, 28.6875]
    assert (ranking.h, ranking.p) == pytest.approx((25.5295209018319, 3.93643995343467e-05), rel=1e-10)
    assert {a + b: p for (a, b), p in ranking.pairs.items()} == pytest.approx(P_VALUES, rel=1e-9)
    assert ranking.ranks == {"A": 1, "B": 1, "C": 2, "D": 3, "E": 2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "samples", [{}, {"a": [1, 2]}, {"a": [1], "b": [2]}, {"a": [3, 3], "b": [3, 3]}, {"a": [1, 2, 3], "b": [4, 5]}]
)
def test_without_evidence_everyone_ranks_first(samples):
    assert rank(samples).ranks == dict.fromkeys(samples, 1)


@pytest.mark.filterwarnings("error")
def test_methods_that_always_give_the_same_value_are_told_apart():
    assert rank({"a": [math.inf] * 5, "b": [0] * 5, "c": [1] * 5}).ranks == {"a": 3, "b": 1, "c": 2}


@given(st.lists(st.tuples(st.integers(0, 9), st.lists(st.integers(0, 5), min_size=2)), min_size=2, max_size=6))
def test_ranks_have_no_gaps_and_follow_the_mean_ranks(groups):
    samples = {str(i): [shift + value for value in values] for i, (shift, values) in enumerate(groups)}
    ranking = rank(samples)
    assert set(ranking.ranks.values()) == set(range(1, max(ranking.ranks.values()) + 1))
    assert ranking.ranks[min(samples, key=ranking.mean_ranks.get)] == 1
    assert rank(dict(reversed(samples.items()))).ranks == ranking.ranks
    if ranking.pairs:
        assert ranking.h == pytest.approx(kruskal(*samples.values()).statistic, abs=1e-9)
