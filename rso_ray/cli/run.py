from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from rso_ray.cli import options
from rso_ray.errors import InputError

if TYPE_CHECKING:
    from rso_ray.study import Study


def run(
    file: Annotated[Path | None, Argument(metavar="STUDY.toml", help="The study file.")] = None,
    problem: Annotated[str | None, Option(help="A built-in problem instead; `rso problems` lists them.")] = None,
    out: Annotated[Path | None, Option(help="The run directory. Default: a new one under rso-runs/.")] = None,
    budget: options.Budget = None,
    workers: options.Workers = None,
    method: Annotated[str | None, Option(help="auto, sbo, lasso1, lasso2, lasso3, rf, random or module:name.")] = None,
    seed: Annotated[int | None, Option(help="Equal seeds repeat a one-worker run.")] = None,
    address: options.Address = None,
    history: Annotated[Path | None, Option(help="Earlier results to start from: CSV, Excel or Parquet.")] = None,
    max_seconds: options.MaxSeconds = None,
    target: options.Target = None,
    patience: options.Patience = None,
    resume: Annotated[bool, Option("--resume", help="If --out holds a run already, go on with it.")] = False,
    accept_changes: options.AcceptChanges = False,
) -> None:
    """Run a study. Options override its file."""
    from rso_ray.driver.opening import new_folder

    study = find_study(file, problem)
    overrides = options.given(budget=budget, workers=workers, method=method, seed=seed, address=address)
    overrides |= options.given(max_seconds=max_seconds, target=target, patience=patience)
    folder = out if out or resume else new_folder(study.name)
    execute(study.replace(history=history), overrides, folder, resume, accept_changes)


def find_study(file: Path | None, problem: str | None) -> "Study":
    import rso_problems
    from rso_ray.study import load_study

    if (file is None) == (problem is None):
        raise InputError("give either a study file, such as study.toml, or --problem NAME")
    return rso_problems.study(problem) if problem is not None else load_study(str(file))


def execute(study: "Study", overrides: dict[str, Any], out: Path | None, resume: bool, accept_changes: bool) -> None:
    from rso_ray.runner import run_study

    result = run_study(study.replace(**overrides), out, resume, accept_changes=accept_changes, overrides=overrides)
    print(result)
    if result.ledger.all_failed:
        raise Exit(1)
