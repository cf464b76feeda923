"""Running a study from the submitting process, which alone writes its journal."""

import contextlib
import os
import shlex
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rso_ray.driver.case import staged_name
from rso_ray.driver.loop import Driver, Steps
from rso_ray.driver.opening import new_folder, open_run
from rso_ray.driver.pool import LocalPool
from rso_ray.errors import InputError, RsoError
from rso_ray.evaluator import Evaluator
from rso_ray.journal import Journal, Ledger
from rso_ray.journal.records import Stopped
from rso_ray.progress import announce, progress, say
from rso_ray.result import Result
from rso_ray.simulators import FunctionEvaluator
from rso_ray.study import Study
from rso_ray.summary import failure


def run_study(
    study: Study,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    *,
    accept_changes: bool = False,
    quiet: bool = False,
    overrides: dict[str, Any] | None = None,
) -> Result:
    """Run `study` until a stopping rule holds. With `resume`, go on from what `out` holds, if it holds anything.

    `overrides` are the settings that the command line put over the study's file, kept for `rso resume`.
    """
    evaluator = runnable(study)
    if resume and out is None:
        raise InputError("resume: name the run's folder with --out or out=")
    plain_function = isinstance(evaluator, FunctionEvaluator) and not study.simulator
    in_memory = out is None and plain_function and not _needs_ray(study)
    folder = None if in_memory else new_folder(study.name) if out is None else Path(out).expanduser()
    absolute = folder.absolute() if folder else None  # the user's function may change the working directory
    with open_run(study, absolute, resume=resume, accept_changes=accept_changes, overrides=overrides) as journal:
        ledger = journal.ledger
        if not quiet:
            if folder:
                say(f"Recording in {folder}")
            announce(ledger.records[ledger.records.index(ledger.started) :])
        with _stopping_cleanly(journal, study, quiet):
            _follow(_steps(study, evaluator, journal), journal, quiet)
    if not quiet and ledger.all_failed:
        say(f"All {len(ledger.paid)} designs failed. {failure(ledger.paid[-1], with_log=True)}")
    return Result(ledger, absolute)


def runnable(study: Study) -> Evaluator:
    evaluator, settings = study.evaluator, study.settings
    if evaluator is None:
        raise InputError("simulator: the study has none; add a [simulator] table, or use `rso ask` and `rso tell`")
    if settings.budget is None:
        raise InputError("budget: say how many designs to evaluate, such as budget = 100")
    if settings.licence_tokens is not None and evaluator.tokens > settings.licence_tokens:
        raise InputError(
            f"licence_tokens: one evaluation needs {evaluator.tokens}, but there are only {settings.licence_tokens}; "
            "raise it, or use fewer cores"
        )
    if _needs_ray(study):
        from rso_ray.cluster.submit import check

        check(study, evaluator)
    return evaluator


def _steps(study: Study, evaluator: Evaluator, journal: Journal) -> Steps:
    ledger, run = journal.ledger, journal.folder
    if run and _needs_ray(study) and (workers := _useful_workers(study, evaluator, ledger)):
        from rso_ray.cluster.submit import steps_on_ray

        return steps_on_ray(study, evaluator, ledger, run, workers)
    if run and evaluator.case:
        evaluator = evaluator.staged(run / staged_name(ledger.started.case))
    return Driver(study, ledger.records, LocalPool(evaluator, run), evaluator.keep).steps()


def _needs_ray(study: Study) -> bool:
    return study.settings.workers > 1 or study.settings.address is not None


def _useful_workers(study: Study, evaluator: Evaluator, ledger: Ledger) -> int:
    """No more than there are designs left, or licences for."""
    settings = study.settings
    limits = [settings.workers, max((settings.budget or 0) - len(ledger.paid), len(ledger.pending))]
    if settings.licence_tokens and evaluator.tokens:
        limits.append(settings.licence_tokens // evaluator.tokens)
    return min(limits)


def _follow(steps: Steps, journal: Journal, quiet: bool) -> None:
    with contextlib.closing(steps), contextlib.nullcontext() if quiet else progress(journal.ledger) as show:
        for records in steps:
            journal.append(records)
            if show:
                announce(records)
                show()


class _Terminated(KeyboardInterrupt):
    """A signal to end, treated like Ctrl-C. Its argument is the signal's number."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated(number)


@contextlib.contextmanager
def _stopping_cleanly(journal: Journal, study: Study, quiet: bool) -> Iterator[None]:
    """Record why the study was cut short, and say how to go on."""
    in_charge = journal.folder is not None and threading.current_thread() is threading.main_thread()
    signals = [n for n in (signal.SIGTERM, signal.SIGHUP) if in_charge and signal.getsignal(n) is signal.SIG_DFL]
    for number in signals:
        signal.signal(number, _terminate)
    try:
        yield
    except BaseException as cause:
        interrupted = not isinstance(cause, Exception)
        stop = Stopped("interrupted", "interrupted") if interrupted else Stopped("error", str(cause) or repr(cause))
        with contextlib.suppress(RsoError):  # the journal may be what failed
            journal.append([stop])
        folder = journal.folder or (_rescued(journal) if any(run.ok for run in journal.ledger.paid) else None)
        if folder and not quiet:
            say(f"Stopped after {len(journal.ledger.paid)} designs. To go on: {_resume_hint(study, folder)}")
        if isinstance(cause, _Terminated):
            raise SystemExit(128 + cause.args[0]) from None
        raise
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


def _rescued(in_memory: Journal) -> Path | None:
    """An exception leaves the caller no result, so the runs that were paid for go to disk."""
    with contextlib.suppress(OSError, RsoError), Journal(new_folder(in_memory.ledger.study.name)) as journal:
        journal.append(in_memory.ledger.records)
        return journal.folder
    return None


def _resume_hint(study: Study, folder: Path) -> str:
    if study.source or study.problem:
        return f"rso resume {shlex.quote(str(folder))}"
    return f"call minimize again with out={str(folder)!r}, resume=True"
