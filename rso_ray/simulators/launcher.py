"""The one way in which solvers are started: under a supervisor, in a folder of their own."""

import contextlib
import fcntl
import json
import marshal
import math
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rso_ray.simulators import supervisor
from rso_ray.simulators.supervisor import LOG

_TAG = "RSO_ATTEMPT"
_SETTLE_SECONDS = 5.0


class Step(NamedTuple):
    arguments: list[str]
    output: str = LOG
    tolerated: range = range(1)  # the exit codes after which the next step still runs


class Finish(NamedTuple):
    """What the marker says. `codes` ends at the first step that failed; a negative one is a signal."""

    codes: list[int]
    timed_out: bool
    seconds: float


def launch(
    steps: Sequence[Step],
    folder: Path,
    environment: Mapping[str, str],
    timeout: float | None = None,
    stop: list[str] | None = None,
    results: Sequence[str] = (),
    obey_permissions: bool = False,
) -> Finish | None:
    """Run the steps in turn; None if they were interrupted. No process is left when this returns or raises.

    `stop` asks the solver to end before it is killed. `results` are synced to disk ahead of the marker.
    """
    job = {
        "steps": [(step.arguments, step.output, list(step.tolerated)) for step in steps],
        "stop": stop,
        "environment": {"PWD": str(folder), **environment, _TAG: str(folder)},
        "timeout": timeout or math.inf,
        "results": [LOG, *results],
        "obey_permissions": obey_permissions,
    }
    (folder / supervisor.PENDING).touch()
    with (folder / LOG).open("ab") as log:
        with contextlib.suppress(OSError):  # some file systems have no locks
            fcntl.flock(log, fcntl.LOCK_EX)  # the supervisor inherits it, and holds it for as long as it lives
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _START, str(Path(supervisor.__file__).parent)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    assert process.stdin and process.stdout
    try:
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(marshal.dumps(job))
            process.stdin.flush()
            process.wait()  # the supervisor's first half, which only forks
            process.stdout.read()
    finally:
        with process:
            process.stdout.read()
        if (folder / supervisor.PENDING).exists():
            _clear_up_after_supervisor(folder)
    return finished(folder)


# Imported rather than run, so that its compiled form is reused.
_START = "import sys; sys.path.append(sys.argv[1]); import supervisor; supervisor.main()"


def finished(folder: Path) -> Finish | None:
    """How the attempt in `folder` ended, after giving a supervisor that has just lost its caller time to say so."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while (folder / supervisor.PENDING).exists() and _may_be_supervised(folder) and time.monotonic() < deadline:
        time.sleep(0.02)
    marker = folder / supervisor.MARKER
    return Finish(**json.loads(marker.read_text())) if marker.exists() else None


def _may_be_supervised(folder: Path) -> bool:
    with contextlib.suppress(OSError), (folder / LOG).open("rb") as log:
        fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return False
    return True


def _clear_up_after_supervisor(folder: Path) -> None:
    """The supervisor itself was killed. Its descendants are known by the tag in their environment."""
    import psutil

    while strays := [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(_TAG) == str(folder)]:
        for stray in strays:
            with contextlib.suppress(psutil.NoSuchProcess):
                stray.kill()
        time.sleep(0.01)
    (folder / supervisor.PENDING).unlink()
