"""The pages on sweeps and selectors do what they show."""

import runpy
from pathlib import Path

import pytest

import rso_ray as rso

follow = runpy.run_path(str(Path(__file__).parents[1] / "study" / "test_manual.py"))["follow"]

pytestmark = pytest.mark.slow


@pytest.mark.ray
def test_sweeps():
    follow("sweeps.md")
    assert rso.load_sweep("runs/mine").table["method"].to_pylist() == ["plain"] * 3 + ["mine"] * 3


def test_selectors():
    follow("selectors.md")  # its example asserts what it finds
