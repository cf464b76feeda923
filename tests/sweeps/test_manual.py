"""The pages on sweeps and selectors do what they show."""

import pytest

import rso_ray as rso

pytestmark = pytest.mark.slow


@pytest.mark.ray
def test_sweeps(follow):
    follow("sweeps.md")
    assert rso.load_sweep("runs/mine").table["method"].to_pylist() == ["plain"] * 3 + ["mine"] * 3


def test_selectors(follow):
    follow("selectors.md")  # its example asserts what it finds
