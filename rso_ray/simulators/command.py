"""The settings of any solver that runs as a command. The other kinds add what they know of theirs."""

import contextlib
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from rso_ray.errors import InputError
from rso_ray.evaluator import Evaluator, Failure, Keep
from rso_ray.goal import Goal
from rso_ray.schema import Count, Positive, Table, Texts, Whole
from rso_ray.simulators.launcher import LOG, Finish
from rso_ray.simulators.outputs import Output, Pattern
from rso_ray.simulators.text import last_match, line_of

if TYPE_CHECKING:
    from rso_ray.simulators.case import Case

ORDINARY_CODES = range(126)  # higher ones are how a shell reports a crash, or a program that could not start

_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Resources(Table):
    kind: str = "command"
    cores: Count = 1
    tokens: Annotated[Whole, Field(ge=0)] | None = None


class Solver(Resources):
    case: str = "case"
    shared: Texts = ()
    exclude: Texts = ()
    run: Texts = ()
    prefix: str = ""
    environment: dict[str, str | int | float] = Field(default_factory=dict)
    timeout: Positive | None = None
    success: Pattern | None = None
    failure: Pattern | None = None
    licence_refused: Pattern | None = None
    keep: Keep = "best"

    max_width: ClassVar[int | None] = None  # of a number in the solver's input
    how_to_install: ClassVar[str] = "install it, or give its full path"

    def evaluator(self, outputs: dict[str, Any], base: Path, goal: Goal) -> Evaluator:
        from rso_ray.simulators.assembly import assemble

        return assemble(self, outputs, base, goal.space)

    # Before any design runs

    def leftovers(self, root: Path) -> list[str]:
        """Patterns for what running the case by hand leaves in it, and no attempt may inherit."""
        return [LOG, ".rso-*", "*.lck", ".git"]

    def completed(self, case: "Case") -> "Solver":
        """These settings, checked against the case and with the defaults that depend on it."""
        if not self.run:
            raise InputError('simulator.run: give the command that runs the solver, such as "./solve.sh"')
        return self

    def commands(self) -> list[str]:
        return [f"{self.prefix} {line}" for line in self.run]

    def stop_command(self) -> str | None:
        return None

    def output_command(self, name: str, output: Output) -> str | None:
        """The command that prints an output, if one does."""
        if output.set:
            raise InputError(f"outputs.{name}: a set is for the kinds abaqus and calculix, and odb for abaqus alone")
        return output.command

    def licence_tokens(self) -> int:
        return self.tokens or 0

    # For each attempt

    def threads(self) -> int:
        return self.cores

    def inherited_environment(self) -> Mapping[str, str]:
        return os.environ

    @contextlib.contextmanager
    def prepared(self, folder: Path, case: "Case") -> Iterator[dict[str, str]]:
        """Add what the solver needs to a folder that holds the inputs, and give the environment to run it in."""
        yield {
            **self.inherited_environment(),
            **dict.fromkeys(_THREAD_COUNTS, str(self.threads())),
            "RSO_CORES": str(self.cores),
            "PWD": str(folder),
            **{name: os.path.expandvars(str(value)) for name, value in self.environment.items()},
        }

    def logs(self, folder: Path) -> list[Path]:
        """The files that patterns are looked for in. The end of the last one is a failure's evidence."""
        return [folder / LOG]

    def result_files(self) -> list[str]:
        """The files that `judge` and `read_set` need."""
        return []

    def judge(self, folder: Path, finish: Finish, programs: Sequence[str]) -> None:
        """Raise a Failure unless the solver's steps, which ran `programs`, succeeded."""
        code = finish.codes[-1] if finish.codes else 0
        if (number := -code if code < 0 else code - 128) in _KILLS:  # a shell adds 128 to its child's signal
            name = signal.Signals(number).name
            raise Failure("lost", f"{programs[len(finish.codes) - 1]} was killed by {name}, perhaps for lack of memory")
        if self.licence_refused and (line := self.find(self.licence_refused, folder)):
            raise Failure("licence", f"no licence: {line}")
        if finish.timed_out:
            raise Failure("timeout", f"{programs[len(finish.codes)]} was stopped at the timeout of {self.timeout:g} s")
        if self.failure and (line := self.find(self.failure, folder)):
            raise Failure("error", f"the log matches simulator.failure: {line}")
        if self.success and not self.find(self.success, folder):
            raise Failure("error", f"nothing in the log matches simulator.success, '{self.success}'")
        overruled = code in self.tolerated_codes() and len(finish.codes) == len(programs)
        self.judge_results(folder, code)
        if code and not overruled:
            raise Failure("error", exit_wording(programs[len(finish.codes) - 1], code))

    def tolerated_codes(self) -> range:
        """What the last step may exit with, if other evidence shows that it succeeded."""
        return ORDINARY_CODES if self.success else range(1)

    def judge_results(self, folder: Path, code: int) -> None:
        """Raise a Failure for what this solver's own files show."""

    def hint(self, folder: Path) -> str:
        """What to add to the message about a missing output."""
        return ""

    def read_set(self, output: Output, folder: Path, printed: Path) -> list[float]:
        """The values at a node set; `printed` holds what the output's command printed, if it has one."""
        raise NotImplementedError

    def find(self, pattern: str, folder: Path) -> str | None:
        """The last line of the logs that matches."""
        matches = (last_match(pattern, log) for log in reversed(self.logs(folder)))
        return next((line_of(match) or pattern for match in matches if match), None)


def exit_wording(program: str, code: int) -> str:
    return f"{program} exited with code {code}" if code > 0 else f"{program} crashed: {signal.strsignal(-code)}"
