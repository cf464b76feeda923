from pathlib import Path
from typing import Annotated

from typer import Option

from rso_ray.cli import options


def report(
    folder: options.Folder,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write it, instead of DIR/report.html.")] = None,
) -> None:
    """Write a study's or a sweep's report as one HTML file, and print its path."""
    from rso_ray.report import write_report
    from rso_ray.result import load
    from rso_ray.sweeps import is_sweep, load_sweep

    print(write_report(load_sweep(folder) if is_sweep(folder) else load(folder), out))
