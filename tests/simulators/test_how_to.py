"""The pages under docs/solvers do what they show."""

import os
from importlib import import_module
from pathlib import Path

import pytest

import rso_ray as rso
from rso_ray.simulators import KINDS
from rso_ray.simulators.outputs import Output

TESTS = Path(__file__).parents[1]


@pytest.mark.slow
def test_any_command(follow):
    follow("solvers/command.md")
    assert rso.load("runs/bracket").status()["completed"] == 12


@pytest.mark.slow
@pytest.mark.needs("ccx")
def test_calculix(follow):
    follow("solvers/calculix.md")
    best = rso.load("runs/beam").best
    assert best.x["height"] > 35
    assert best.y == pytest.approx(100 * 1000**3 / (3 * 210_000 * 50 * best.x["height"] ** 2), rel=0.1)  # PL³/3EI


@pytest.mark.slow
@pytest.mark.needs("ccx")
def test_abaqus(follow, monkeypatch):
    monkeypatch.setenv("PATH", str(TESTS / "simulators/doubles"), prepend=":")
    follow("solvers/abaqus.md")
    assert list(Path("rso-runs").glob("check-*/plate.odb"))


@pytest.mark.slow
@pytest.mark.needs("simpleFoam")
def test_openfoam(follow):
    if not Path("/usr/share/doc/openfoam-examples/examples").is_dir():
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse("needs the tutorials: sudo apt-get install openfoam-examples")
    follow("solvers/openfoam.md")
    result = rso.load("runs/step")
    assert result.best.y < result.baseline.y - 5


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in (TESTS.parent / "docs/solvers").glob("*.md"))
    tables = [getattr(import_module(f"rso_ray.simulators.{kind}"), name) for kind, name in KINDS.items()]
    assert [key for table in [*tables, Output] for key in table.model_fields if f"`{key}" not in manual] == []
