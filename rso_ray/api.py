"""`minimize`: a study of a Python function in one call."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rso_ray.errors import InputError
from rso_ray.goal import Goal
from rso_ray.result import Result
from rso_ray.runner import run_study
from rso_ray.simulators import FunctionEvaluator
from rso_ray.space import Space
from rso_ray.study import Study
from rso_ray.variables import Design, Variable


def minimize(
    function: Callable[[Design], Any],
    space: Space | Iterable[Variable],
    budget: int,
    *,
    objective: str | Sequence[str] | None = None,
    constraints: str | Sequence[str] = (),
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    accept_changes: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Result:
    """Evaluate `function` at up to `budget` designs, and return what was found.

    The function takes a dict of variable name to value, and returns a number or a dict of named outputs. If it
    raises, or returns NaN or None, that design has failed and the study goes on.

    `objective` names one output or several, with "-" in front to maximize; `constraints` are inequalities such as
    "stress <= 250". `out` is the run directory, and `resume` goes on from what it holds.

    `settings` are those of a study file: seed, method, workers, address, baseline, history, max_seconds, target,
    patience, max_variables, refill, infill, surrogate and selector.
    """
    if not callable(function):
        raise InputError(f"minimize takes a function first, then the space; it was given {function!r}")
    if not isinstance(space, Iterable):
        raise InputError(f"space: give a Space, such as Space([Real('x', 0, 1)]), not {space!r}")
    goal = Goal(space if isinstance(space, Space) else Space(space), objective, constraints)
    name = getattr(function, "__name__", "study").strip("<>")
    study = Study(goal, FunctionEvaluator(function, goal), name=name).replace(budget=budget, **settings)
    return run_study(study, out, resume, accept_changes=accept_changes, quiet=quiet)
