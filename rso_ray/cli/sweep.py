from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rso_ray.cli import options


def sweep(
    file: Annotated[Path, Argument(metavar="SWEEP.toml", help="Its problems, methods, repetitions and budget.")],
    out: Annotated[Path | None, Option(help="The sweep's folder. Default: a new one under rso-runs/.")] = None,
    workers: Annotated[int | None, Option(help="Runs at a time. Default: one per core.")] = None,
    address: options.Address = None,
    accept_changes: options.AcceptChanges = False,
) -> None:
    """Compare methods on problems. Repeat the command to run what is missing."""
    from rso_ray.sweeps.plan import read_plan
    from rso_ray.sweeps.run import run_sweep

    plan = read_plan(file, **options.given(workers=workers, address=address))
    result = run_sweep(plan, out, accept_changes=accept_changes)
    print(result)
    if any((row["problem"], row["method"]) in plan.studies for row in result.failures.to_pylist()):
        raise Exit(1)
