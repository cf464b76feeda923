import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from rso_ray.cli import options
from rso_ray.errors import InputError


class Format(StrEnum):
    csv = "csv"
    parquet = "parquet"


def export(
    folder: options.Folder,
    format: Annotated[Format, Option(case_sensitive=False, help="The kind of table.")] = Format.csv,
) -> None:
    """Write a study's history to standard output, one row per finished design; of a sweep, one per run."""
    from rso_ray.result import load
    from rso_ray.sweeps import is_sweep, load_sweep
    from rso_ray.tables import write_csv, write_parquet

    if format is Format.parquet and sys.stdout.isatty():
        raise InputError("Parquet is not text; send it to a file with `> history.parquet`")
    write = write_parquet if format is Format.parquet else write_csv
    write(load_sweep(folder).table if is_sweep(folder) else load(folder).history, sys.stdout.buffer)
