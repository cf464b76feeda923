"""Evaluators: Python functions, and solvers that run in a templated case folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

from rso_ray.errors import InputError
from rso_ray.evaluator import Evaluator
from rso_ray.goal import Goal
from rso_ray.simulators.function import FunctionEvaluator

__all__ = ["KINDS", "FunctionEvaluator", "build"]

# Each kind is a table of settings in the module of its name, imported only when a study uses it.
KINDS = {"command": "Solver", "openfoam": "OpenFoam", "abaqus": "Abaqus", "calculix": "Calculix", "python": "Python"}


def build(simulator: dict[str, Any], outputs: dict[str, Any], base: Path, goal: Goal) -> Evaluator:
    """The evaluator that a study file's `[simulator]` and `[outputs]` describe, with paths relative to `base`.

    The solver itself is not looked for yet, since it need only be on the machines that run designs.
    """
    from rso_ray.schema import fold, suggest, validate

    written = next((value for key, value in simulator.items() if fold(key) == "kind"), "command")
    if (kind := fold(written)) not in KINDS:
        raise InputError(f"simulator.kind: there is no kind {written!r}; {suggest(written, KINDS)}")
    table = getattr(import_module(f"{__name__}.{kind}"), KINDS[kind])
    return validate(table, simulator, "simulator").evaluator(outputs, base.resolve(), goal)
