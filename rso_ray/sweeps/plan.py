"""What a sweep is to run. All of it is checked before anything starts."""

import dataclasses
import os
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rso_ray.driver.proposer import optimizer_for
from rso_ray.errors import InputError
from rso_ray.evaluator import Evaluator
from rso_ray.goal import Goal
from rso_ray.runner import runnable
from rso_ray.schema import Count, Table, Whole, fold, naming, read_toml, validate
from rso_ray.simulators import FunctionEvaluator
from rso_ray.space import Space
from rso_ray.study import Study, load_study
from rso_ray.study.settings import MAX_BUDGET, MAX_WORKERS, Stage
from rso_ray.sweeps.folder import Key

MAX_RUNS = 1_000_000
MAX_NAME = 60

# Every run has one worker and goes on to the budget, whatever its study says.
_SEQUENTIAL = {"workers": 1, "address": None, "max_seconds": None, "target": None, "patience": None}


def _entries(value: Any) -> list[tuple[str | None, Any]]:
    """A table gives names to its entries; those of a list, or a single one, bring their own."""
    if isinstance(value, Mapping | list | tuple) and not value:
        raise ValueError("give at least one")
    if isinstance(value, Mapping):
        return list(value.items())
    return [(None, entry) for entry in (value if isinstance(value, list | tuple) else [value])]


Entries = Annotated[list[tuple[str | None, Any]], BeforeValidator(_entries)]


class _Request(Table):
    problems: Entries
    methods: Entries
    repetitions: Count
    budget: Annotated[Count, Field(le=MAX_BUDGET)]
    seed: Annotated[Whole, Field(ge=0, lt=2**62)] = 0
    workers: Annotated[Count, Field(le=MAX_WORKERS)] | None = None
    address: str | None = None


class MethodTable(Table):
    method: Stage
    max_variables: Count | None = None
    refill: Stage | None = None
    infill: Stage | None = None
    surrogate: Stage | None = None
    selector: Stage | None = None


@dataclass(frozen=True)
class Plan:
    studies: dict[tuple[str, str], Study]  # by problem and method
    repetitions: int
    budget: int
    seed: int
    workers: int | None
    address: str | None

    def runs(self) -> list[Key]:
        """Repetition by repetition, so that an unfinished sweep is a smaller whole one."""
        return [Key(*pair, repetition) for repetition in range(self.repetitions) for pair in self.studies]

    def study(self, key: Key) -> Study:
        return self.studies[key.problem, key.method].replace(seed=self.seed + key.repetition)

    def evaluator(self, key: Key) -> Evaluator:
        return runnable(self.studies[key.problem, key.method])

    def is_function(self, key: Key) -> bool:
        """Unlike a solver, a function leaves no folders that the journal must know of before they appear."""
        return isinstance(self.evaluator(key), FunctionEvaluator)


def read_plan(path: Path, **overrides: Any) -> Plan:
    """The sweep in a file. Study files and modules are looked for beside it."""
    base = path.resolve().parent
    with naming(path):
        request = {key: value for key, value in read_toml(path).items() if fold(key) not in overrides}
        if str(base) not in sys.path:
            sys.path.append(str(base))
        return make_plan(request | overrides, base)


def make_plan(fields: Mapping[str, Any], base: Path) -> Plan:
    request = validate(_Request, fields)
    if (runs := len(request.problems) * len(request.methods) * request.repetitions) > MAX_RUNS:
        raise InputError(f"repetitions: that makes {runs:,} runs, and the limit is {MAX_RUNS:,}; use fewer")
    with naming("problems"):
        problems = _by_name([_problem(name, entry, base) for name, entry in request.problems])
    with naming("methods"):
        methods = _by_name([_method(name, entry) for name, entry in request.methods])
    studies = {}
    for problem, study in problems.items():
        for method, settings in methods.items():
            with naming(f"{method} on {problem}"):
                studies[problem, method] = configured = study.replace(budget=request.budget, **dict(settings))
                runnable(configured)
                optimizer_for(configured)
    return Plan(studies, request.repetitions, request.budget, request.seed, request.workers, request.address)


def _problem(name: str | None, entry: Any, base: Path) -> tuple[str, Study]:
    import rso_problems

    if isinstance(entry, os.PathLike) or (isinstance(entry, str) and entry.lower().endswith(".toml")):
        entry = load_study(base / Path(entry).expanduser())
    elif isinstance(entry, str) and ":" in entry:
        name, entry = name or entry.rpartition(":")[2], _imported(entry)
    elif isinstance(entry, str):
        entry = rso_problems.study(entry)
    if callable(entry) and isinstance(getattr(entry, "space", None), Space):
        goal = Goal(entry.space)
        entry = Study(goal, FunctionEvaluator(entry, goal), name=name or getattr(entry, "__name__", "function"))
    if not isinstance(entry, Study):
        raise InputError(f"{entry!r} is no problem; give a built-in name, a study file, or a function with a .space")
    if len(entry.goal.objectives) > 1:
        raise InputError(f"{entry.name} has several objectives, and a sweep ranks by one; keep one")
    return name or entry.name, dataclasses.replace(entry, settings=entry.settings.model_copy(update=_SEQUENTIAL))


def _imported(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"cannot import {name!r} ({type(error).__name__}: {error})") from error


def _method(name: str | None, entry: Any) -> tuple[str, MethodTable]:
    if name is None and not isinstance(entry, str):
        raise InputError(f'{entry!r} needs a name; give a table, such as {{"mine": {{"method": "sbo", ...}}}}')
    return name or entry, validate(MethodTable, entry if isinstance(entry, Mapping) else {"method": entry}, name or "")


def _by_name(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    """The names become folders, which some file systems compare without case."""
    seen = set()
    for name, _ in entries:
        if not 0 < len(name.encode()) <= MAX_NAME:
            raise InputError(f"the name {name!r} must have 1 to {MAX_NAME} characters; name the entries in a table")
        if name.casefold() in seen:
            raise InputError(f"two are called {name!r}; remove one, or name the entries in a table")
        seen.add(name.casefold())
    return dict(entries)
