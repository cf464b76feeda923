import json
from typing import Annotated

from typer import Option

from rso_ray.cli import options
from rso_ray.errors import InputError


def explain(
    folder: options.Folder,
    output: Annotated[list[str] | None, Option(metavar="NAME", help="Explain this output; can be repeated.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the table of shares as JSON, for scripts.")] = False,
) -> None:
    """Say which variables matter, and what can change around the best design."""
    from rso_ray.explain.words import account
    from rso_ray.result import load
    from rso_ray.sweeps import is_sweep

    if is_sweep(folder):
        raise InputError(f"{folder} is a sweep; name one of its runs, {folder}/runs/PROBLEM/METHOD/REPETITION")
    explanation = load(folder).explanation
    outputs = output or explanation.goal.outputs
    print(json.dumps(explanation.table(outputs).to_pylist(), indent=2) if as_json else account(explanation, outputs))
