import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from rso_ray.cli import options
from rso_ray.errors import InputError

NO_DESIGNS = 3  # the exit code that ends `while rso ask ...`
MAX_BATCH = 10_000


def ask(
    folder: options.Folder,
    file: Annotated[Path | None, Option("--study", help="The study file. The first call needs it.")] = None,
    count: Annotated[int, Option("--count", "-n", min=1, max=MAX_BATCH, help="Designs to hand out.")] = 1,
    pending: Annotated[bool, Option("--pending", help="Instead, list the designs that await a result.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of CSV.")] = False,
    budget: options.Budget = None,
    history: Annotated[Path | None, Option(help="Earlier results to start from: CSV, Excel or Parquet.")] = None,
) -> None:
    """Print designs to evaluate yourself. Exits 3 if there are none."""
    from rso_ray import own_loop
    from rso_ray.result import load
    from rso_ray.study import read_study
    from rso_ray.tables import write_csv

    if pending:
        result = load(folder)
        study, runs = result.study, result.pending
    else:
        changes = options.given(budget=budget, history=history)
        wanted = read_study(file) if file else load(folder).study if changes else None
        study, runs = own_loop.ask(folder, count, wanted.replace(**changes) if wanted else None)
    if as_json:
        print(json.dumps([{"id": run.id, "x": run.x} for run in runs]))
    else:
        write_csv(own_loop.worksheet(study, runs), sys.stdout.buffer)
    if not runs:
        raise Exit(NO_DESIGNS)


def tell(
    folder: options.Folder,
    results: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE | NAME=VALUE",
            help="A CSV, Excel or Parquet file, or one result such as id=3 drag=0.8. Default: standard input.",
        ),
    ] = None,
) -> None:
    """Record the results of designs that you evaluated."""
    from rso_ray import own_loop
    from rso_ray.progress import say

    ledger, new = own_loop.tell(folder, *_table(results or ["-"]))
    say(f"Results recorded: {new or 'none that were new'}. Designs pending: {len(ledger.pending)}.")


def _table(words: list[str]) -> tuple[Any, str]:
    """The table that the arguments stand for, and what to call it."""
    import pyarrow as pa

    from rso_ray.schema import read_stream
    from rso_ray.tables.sheets import MAX_BYTES

    if words == ["-"] and not sys.stdin.isatty():
        return read_stream(sys.stdin.buffer, MAX_BYTES), "standard input"
    if len(words) == 1 and words != ["-"]:
        return words[0], words[0]
    if not all("=" in word for word in words):
        raise InputError("give one file of results, or one result as NAME=VALUE pairs such as id=3 drag=0.8")
    names, _, values = zip(*(word.partition("=") for word in words), strict=True)
    return pa.Table.from_arrays([pa.array([value]) for value in values], list(names)), "the command line"
