"""The built-in problems: test functions, and solver studies that double as examples."""

import dataclasses
from pathlib import Path

from rso_problems import paper, synthetic
from rso_ray.errors import InputError
from rso_ray.goal import Goal
from rso_ray.schema import suggest
from rso_ray.study import Settings, Study, load_study

FUNCTIONS = paper.FUNCTIONS | synthetic.FUNCTIONS
_SOLVER_STUDIES = {
    "esp": "the plates in an electrostatic precipitator's 49 slots, on OpenFOAM",
    "scpd": "the 19 ply angles of a sandwich plate, on CalculiX or Abaqus",
}


def names() -> list[str]:
    return [*FUNCTIONS, *_SOLVER_STUDIES]


def description(name: str) -> str:
    return _SOLVER_STUDIES.get(name) or FUNCTIONS[name].description


def study(name: str) -> Study:
    """The problem as a study that is ready to run."""
    if name in _SOLVER_STUDIES:
        return dataclasses.replace(load_study(Path(__file__).parent / name / "study.toml"), problem=name)
    if name not in FUNCTIONS:
        raise InputError(f"there is no problem named {name!r}; {suggest(name, names())}")
    from rso_ray.simulators import FunctionEvaluator

    goal = Goal(FUNCTIONS[name].space)
    return Study(goal, FunctionEvaluator(FUNCTIONS[name], goal), Settings(budget=100), name=name, problem=name)
