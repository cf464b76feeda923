"""What a running study tells its user, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from rso_ray.journal import Ledger
from rso_ray.journal.records import Finished, Noted, Record, SetAside
from rso_ray.summary import values

LOG_EVERY_SECONDS = 60


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not end a study
        print(message, file=sys.stderr, flush=True)


def announce(records: Iterable[Record]) -> None:
    for record in records:
        if isinstance(record, Noted):
            say(record.message)
        elif isinstance(record, SetAside):
            say(f"Row {record.row} of the earlier results is set aside: {record.reason}")
        elif isinstance(record, Finished) and record.status == "lost":
            say(f"Design {record.design} will be run again: {record.message}")


@contextlib.contextmanager
def progress(ledger: Ledger) -> Iterator[Callable[[], None]]:
    """A function to call after each step. It draws a bar on a terminal, and elsewhere prints a line a minute."""
    if sys.stderr is not None and sys.stderr.isatty():
        yield from _bar(ledger)
        return
    due = time.monotonic() + LOG_EVERY_SECONDS
    shown = len(ledger.paid)

    def log() -> None:
        nonlocal due, shown
        if time.monotonic() > due and len(ledger.paid) > shown:
            due, shown = time.monotonic() + LOG_EVERY_SECONDS, len(ledger.paid)
            say(f"{shown}/{ledger.study.settings.budget}  {_standing(ledger)}")

    yield log


def _bar(ledger: Ledger) -> Iterator[Callable[[], None]]:
    from rich import progress as rich
    from rich.console import Console

    text = rich.TextColumn("{task.description}", markup=False)
    columns = rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeElapsedColumn(), text
    console = Console(stderr=True)
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("starting", total=ledger.study.settings.budget, completed=len(ledger.paid))
        yield lambda: bar.update(task, completed=len(ledger.paid), description=_standing(ledger))


def _standing(ledger: Ledger) -> str:
    objectives, front = ledger.study.goal.objectives, ledger.front
    if not front:
        standing = "no feasible design yet"
    elif len(objectives) > 1:
        standing = f"{len(front)} in the Pareto set"
    else:
        standing = f"best {values({objectives[0]: front[0].y})[0]}"
    failed = sum(not run.ok for run in ledger.paid)
    return f"{standing}, {failed} failed" if failed else standing
