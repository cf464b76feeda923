"""The evaluator for every solver: lay out a folder, run the steps, judge them, read the outputs."""

import dataclasses
import re
import shutil
import socket
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from rso_ray.errors import RsoError
from rso_ray.evaluator import Failure, Keep, Outcome
from rso_ray.simulators.case import Case
from rso_ray.simulators.command import Solver, exit_wording
from rso_ray.simulators.launcher import LOG, Finish, Step, finished, launch
from rso_ray.simulators.outputs import Output
from rso_ray.simulators.templates import Template, with_arrays
from rso_ray.simulators.text import tail
from rso_ray.variables import Design

Command: TypeAlias = tuple[Template, ...]


@dataclass(frozen=True)
class Simulation:
    """`steps` run the solver. `printers` follow, each printing the output of its name."""

    solver: Solver
    inputs: Case
    outputs: Mapping[str, Output]
    steps: tuple[Command, ...]
    printers: Mapping[str, Command]
    stop: Command | None

    @property
    def cores(self) -> int:
        return self.solver.cores

    @property
    def tokens(self) -> int:
        return self.solver.licence_tokens()

    @property
    def keep(self) -> Keep:
        return self.solver.keep

    @property
    def case(self) -> Path:
        return self.inputs.root

    @property
    def case_files(self) -> list[str]:
        return [*self.inputs.folders, *self.inputs.stamps]

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.outputs)

    def staged(self, case: Path) -> "Simulation":
        return dataclasses.replace(self, inputs=self.inputs.staged(case))

    def values(self, x: Design) -> dict[str, Any]:
        """What templates can use."""
        return {"cores": self.cores, "design": x} | with_arrays(x)

    def templates(self) -> Iterator[Template]:
        yield from self.inputs.templates.values()
        for command in (*self.steps, *self.printers.values(), self.stop or ()):
            yield from command

    def run(self, x: Design, folder: Path) -> Outcome:
        start = time.perf_counter()
        folder = folder.resolve()
        if folder.is_relative_to(self.case):
            raise RsoError(f"{folder} is inside the case, which is never written to; run the study somewhere else")
        self.inputs.verify()
        folder.mkdir(parents=True)
        try:
            finish = self._launch(self.values(x), folder)
        except Failure as failure:
            outcome = Outcome(failure.status, message=str(failure))
        else:
            self.inputs.verify()
            lost = Outcome("lost", message="the attempt was interrupted", log=tail(folder / LOG))
            outcome = self._outcome(folder, finish) if finish else lost
        return dataclasses.replace(outcome, seconds=time.perf_counter() - start)

    def collect(self, folder: Path) -> Outcome | None:
        self.inputs.verify()
        finish = finished(folder)
        outcome = self._outcome(folder, finish) if finish else None
        return None if outcome is None or outcome.retryable else outcome

    def _launch(self, values: Mapping[str, Any], folder: Path) -> Finish | None:
        def arguments(command: Command) -> list[str]:
            return [argument.render(values) for argument in command]

        steps = [Step(arguments(command)) for command in self.steps]
        steps[-1] = steps[-1]._replace(tolerated=self.solver.tolerated_codes())
        steps += [Step(arguments(command), self._printed(name)) for name, command in self.printers.items()]
        results = [*self.solver.result_files(), *(self._file(name) for name in self.outputs)]
        self.inputs.lay_out(folder, values)
        with self.solver.prepared(folder, self.inputs) as environment:
            for step in steps:
                self._require(step.arguments[0], environment)
            stop = arguments(self.stop) if self.stop else None
            guarded = self.inputs.links and bool(self.inputs.shared)
            return launch(steps, folder, environment, self.solver.timeout, stop, results, guarded)

    def _require(self, program: str, environment: Mapping[str, str]) -> None:
        in_case = "/" in program and not program.startswith("/")
        if not in_case and not shutil.which(program, path=environment.get("PATH")):
            raise RsoError(f"there is no program {program!r} on {socket.gethostname()}; {self.solver.how_to_install}")

    def _outcome(self, folder: Path, finish: Finish) -> Outcome:
        programs = [command[0].source for command in (*self.steps, *self.printers.values())]
        solving = len(self.steps)
        try:
            if finish.timed_out or min(finish.codes) < 0:
                self.solver.judge(folder, finish, programs)
            self.solver.judge(folder, finish._replace(codes=finish.codes[:solving]), programs[:solving])
            if len(finish.codes) > solving and finish.codes[-1]:
                name = list(self.printers)[len(finish.codes) - solving - 1]
                cause = exit_wording(programs[len(finish.codes) - 1], finish.codes[-1])
                raise Failure("no_output", f"output {name!r}: {cause}")
            return Outcome(outputs={name: self._read(name, folder) for name in self.outputs}, seconds=finish.seconds)
        except Failure as failure:
            log = tail(self.solver.logs(folder)[-1])
            return Outcome(failure.status, message=str(failure), log=log, seconds=finish.seconds)

    def _printed(self, name: str) -> str:
        return f"output-{list(self.outputs).index(name) + 1}.log"

    def _file(self, name: str) -> str:
        return self._printed(name) if name in self.printers else self.outputs[name].file or LOG

    def _read(self, name: str, folder: Path) -> float:
        output = self.outputs[name]
        source = f"the set {output.set}" if output.set else output.command or self._file(name)
        try:
            if output.set:
                return output.reduced(self.solver.read_set(output, folder, folder / self._file(name)))
            return output.read(_latest(folder, self._file(name)))
        except Failure as failure:
            raise Failure(
                failure.status, f"output {name!r}, from {source}: {failure}{self.solver.hint(folder)}"
            ) from None


def _latest(folder: Path, pattern: str) -> Path:
    """The file of that name. Of several that match with `*`, the one whose numbers are highest, such as its time."""
    paths = [folder / pattern] if (folder / pattern).is_file() else [p for p in folder.glob(pattern) if p.is_file()]
    if not paths:
        above = next(path for path in (folder / pattern).parents if path.is_dir())
        held = ", ".join(sorted(path.name for path in above.iterdir() if not path.name.startswith("."))[:30])
        raise Failure("no_output", f"the solver did not write this file; {above.relative_to(folder)}/ holds {held}")
    numbered = {path: re.split(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)", str(path.relative_to(folder))) for path in paths}
    if len({tuple(parts[::2]) for parts in numbered.values()}) > 1:
        raise Failure("no_output", f"it matches {len(paths)} different files; name one of them")
    return max(paths, key=lambda path: [float(number) for number in numbered[path][1::2]])
