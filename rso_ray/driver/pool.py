"""Where attempts run, as the driver sees it, and the pool of one that is the caller's own process."""

import dataclasses
import errno
import shutil
import socket
import time
from pathlib import Path
from typing import NamedTuple, Protocol

from rso_ray.errors import InputError, RsoError
from rso_ray.evaluator import Evaluator, Outcome
from rso_ray.variables import Design

ATTEMPTS = "attempts"
_FULL_DISK_BYTES = 2**16


class Place(NamedTuple):
    node: str
    worker: int
    folder: str


class Report(NamedTuple):
    """How an attempt ended. With an `error`, the study cannot go on."""

    design: int
    outcome: Outcome
    error: RsoError | None = None


class Pool(Protocol):
    def reserve(self, name: str) -> Place | None:
        """A place for the attempt called `name`, if a worker and its licence tokens are free."""

    def start(self, place: Place, design: int, x: Design) -> None: ...

    def wait(self, seconds: float) -> list[Report | str]:
        """The attempts that ended, and notes for the user. Returns as soon as there is either, or a free worker."""

    def collect(self, node: str, folder: str) -> Outcome | None:
        """The outcome of an attempt that finished unobserved."""

    def keep(self, node: str, folder: str, *, whole: bool) -> None:
        """Bring an attempt's folder to the run directory: all of it, or its small files."""

    def discard(self, node: str, folder: str) -> None: ...


def attempt(evaluator: Evaluator, design: int, x: Design, folder: Path | None) -> Report:
    """Run one design, keeping the design's failures apart from the machine's and the study's.

    Only a Python function can do without a folder.
    """
    began = time.perf_counter()
    error: RsoError | None = None
    try:
        if folder and folder.exists():  # its records were lost with the journal's tail
            folder.rename(folder.with_name(f"{folder.name}-unrecorded-{time.time_ns()}"))
        outcome = evaluator.run(x, folder)  # type: ignore[arg-type]
        if not outcome.ok and folder and folder.exists() and shutil.disk_usage(folder).free < _FULL_DISK_BYTES:
            shutil.rmtree(folder, ignore_errors=True)  # or a resume would collect it as the design's own failure
            raise OSError(errno.ENOSPC, "No space left on device")
    except InputError as mistake:
        outcome, error = Outcome("no_output", message=str(mistake)), mistake
    except (RsoError, OSError) as fault:
        error = RsoError(f"cannot run design {design} on {socket.gethostname()}: {fault}")
        outcome = Outcome("lost", message=str(error))
    if not outcome.seconds:
        outcome = dataclasses.replace(outcome, seconds=time.perf_counter() - began)
    return Report(design, outcome, error)


class LocalPool:
    """Runs each attempt inside `wait`. A study in memory has no run directory."""

    def __init__(self, evaluator: Evaluator, run: Path | None) -> None:
        self._evaluator = evaluator
        self._run = run
        self._node = socket.gethostname()
        self._job: tuple[int, Design, Path | None] | None = None

    def reserve(self, name: str) -> Place:
        return Place(self._node, 0, f"{ATTEMPTS}/{name}")

    def start(self, place: Place, design: int, x: Design) -> None:
        self._job = design, x, self._run and self._run / place.folder

    def wait(self, seconds: float) -> list[Report | str]:
        job, self._job = self._job, None
        if job is None:
            time.sleep(seconds)
            return []
        return [attempt(self._evaluator, *job)]

    def collect(self, node: str, folder: str) -> Outcome | None:
        return self._evaluator.collect(path) if self._run and (path := self._run / folder).exists() else None

    def keep(self, node: str, folder: str, *, whole: bool) -> None:
        """It is in the run directory already."""

    def discard(self, node: str, folder: str) -> None:
        if self._run:
            shutil.rmtree(self._run / folder, ignore_errors=True)
