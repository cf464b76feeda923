"""The `python` kind: a function that a study file names."""

import ast
import contextlib
import dataclasses
import functools
import importlib
import sys
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rso_ray.errors import InputError, RsoError
from rso_ray.evaluator import Outcome
from rso_ray.goal import Goal
from rso_ray.schema import suggest
from rso_ray.simulators.case import walk
from rso_ray.simulators.command import Resources
from rso_ray.simulators.function import FunctionEvaluator
from rso_ray.simulators.templates import with_arrays
from rso_ray.variables import Design

_FOLDERS: set[Path] = set()  # of the studies that this process has loaded


@dataclass(frozen=True)
class _NamedFunction:
    """A module beside the study file travels as its `source`, so that other machines need no copy of it."""

    folder: Path
    module: str
    name: str
    source: bytes | None

    def __call__(self, x: Design) -> Any:
        return _load(self)(with_arrays(x))

    def code(self) -> bytes:
        """Its module's source, then that of the modules and packages in its folder that imports lead to."""
        sources = [self.source or Path(importlib.import_module(self.module).__file__ or "").read_bytes()]
        names = dict.fromkeys([*([] if self.source else [self.module.partition(".")[0]]), *_imported(sources[0])])
        followed = set()
        while name := next((name for name in names if name not in followed), None):
            followed.add(name)
            for path in [*self.folder.glob(f"{name}.py"), *sorted(self.folder.glob(f"{name}/**/*.py"))]:
                sources.append(path.read_bytes())
                names |= dict.fromkeys(_imported(sources[-1]))
        return b"\0".join(sources)


def _imported(source: bytes) -> Iterator[str]:
    """The top-level names in import statements, also those inside functions."""
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _import_from(folder: Path) -> None:
    """Put `folder` first for imports. Its modules replace those of the same name that came from another study's."""
    others = _FOLDERS - {folder}
    _FOLDERS.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    for top in {path.stem for path in folder.glob("*") if path.suffix == ".py" or path.is_dir()} & sys.modules.keys():
        loaded = [name for name in sys.modules if name.partition(".")[0] == top]
        files = [Path(getattr(sys.modules[name], "__file__", None) or "") for name in loaded]
        if any(file == other / f"{top}.py" or file.is_relative_to(other / top) for file in files for other in others):
            for name in loaded:
                del sys.modules[name]


@functools.cache
def _load(function: _NamedFunction) -> Callable[[Design], Any]:
    _import_from(function.folder)
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # the user's folder is never written to
    try:
        if function.source is None:
            module = importlib.import_module(function.module)
        else:
            module = sys.modules[f"rso_study_{function.module}"] = types.ModuleType(f"rso_study_{function.module}")
            module.__file__ = str(function.folder / f"{function.module}.py")
            exec(compile(function.source, module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"simulator.function: cannot import {function.module!r} from {function.folder} "
            f"({type(error).__name__}: {error})"
        ) from None
    finally:
        sys.dont_write_bytecode = writes
    known = {name: value for name, value in vars(module).items() if callable(value)}
    if function.name not in known:
        raise InputError(
            f"simulator.function: {function.module} has no {function.name!r}; {suggest(function.name, known)}"
        )
    return known[function.name]


@dataclass(frozen=True)
class _NamedEvaluator(FunctionEvaluator):
    function: _NamedFunction

    @property
    def case_files(self) -> list[str]:
        return [name for name in walk(self.case, [".git"]) if "__pycache__/" not in name] if self.case else []

    def staged(self, case: Path) -> "_NamedEvaluator":
        return dataclasses.replace(self, case=case, function=dataclasses.replace(self.function, folder=case))

    def run(self, x: Design, folder: Path | None = None) -> Outcome:
        try:
            _load(self.function)
        except InputError as error:  # a module that this machine lacks is no fault of the design
            raise RsoError(str(error)) from None
        return super().run(x, folder)


class Python(Resources):
    function: str
    case: str | None = None

    def evaluator(self, outputs: dict[str, Any], base: Path, goal: Goal) -> FunctionEvaluator:
        if outputs:
            raise InputError("outputs: a Python function names its outputs by returning a dict; remove this table")
        module, _, name = self.function.rpartition(":")
        if not module or not name:
            raise InputError(f'simulator.function: write it as "model.py:name" or "module:name", not {self.function!r}')
        case = (base / self.case).resolve() if self.case else None
        if case and (not case.is_dir() or base.is_relative_to(case)):
            raise InputError(f"simulator.case: {case} must be a folder, and must not hold the study file")
        file = (case or base) / f"{module.removesuffix('.py')}.py"
        source = file.read_bytes() if file.is_file() else None
        if source is None and module.endswith(".py"):
            raise InputError(f"simulator.function: there is no file {file}")
        function = _NamedFunction(case or file.parent, file.stem if source else module, name, source)
        _load(function)
        return _NamedEvaluator(function, goal, self.cores, self.tokens or 0, case)
