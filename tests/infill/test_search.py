import numpy as np
import pytest

from rso_ray import Categorical, Integer, Real, Space
from rso_ray.infill.landscape import Landscape
from rso_ray.infill.search import GeneticSearch, differential_evolution

MIXED = Space(
    [Real("a", 0, 1), Real("b", 1, 100, log=True), Integer("n", 0, 20), Real("s", 0, 1, step=0.25)]
    + [Categorical(f"c{i}", range(5)) for i in range(4)]
)
PEAK = np.array([0.3, 1.0, 0.35, 0.75, 4, 0, 2, 1])


def search(method, space, peak):
    scored, rng = [], np.random.default_rng(0)

    def score(codes):
        scored.append(codes.copy())
        return -np.minimum((codes - peak) ** 2, 1).sum(axis=1)

    evenly = np.full(len(space), 1 / len(space))
    return method(Landscape(space, score, space.sample(1, rng), evenly), rng), np.vstack(scored)


def test_the_ga_finds_a_mixed_optimum_among_2000_allowed_candidates():
    codes, scored = search(GeneticSearch(), MIXED, PEAK)
    assert codes[0] == pytest.approx(PEAK, abs=0.02)
    assert len(scored) == pytest.approx(2000, abs=1)
    assert MIXED.snap(scored) == pytest.approx(scored)


def test_polishing_puts_the_winner_on_the_peak():
    assert search(GeneticSearch(polish_steps=12), MIXED, PEAK)[0][0] == pytest.approx(PEAK, abs=1e-4)


def test_differential_evolution_finds_a_real_optimum_among_2000_candidates():
    codes, scored = search(differential_evolution, Space(Real(name, 0, 1) for name in "abcd"), PEAK[:4])
    assert codes[0] == pytest.approx(PEAK[:4], abs=1e-3)
    assert len(scored) == 2000
