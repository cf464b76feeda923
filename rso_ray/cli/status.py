import json
from typing import Annotated

from typer import Option

from rso_ray.cli import options


def status(
    folder: options.Folder,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Show a study's progress and its best design, or a sweep's ranks."""
    from rso_ray.result import load
    from rso_ray.sweeps import is_sweep, load_sweep

    result = load_sweep(folder) if is_sweep(folder) else load(folder)
    print(json.dumps(result.status(), indent=2) if as_json else result)
