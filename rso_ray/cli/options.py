"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Folder = Annotated[Path, Argument(metavar="DIR", help="A run directory.")]
Budget = Annotated[int | None, Option(help="Designs to evaluate in all.")]
Workers = Annotated[int | None, Option(help="Evaluations at a time.")]
Address = Annotated[str | None, Option(help="A Ray cluster (auto or HOST:PORT), or local for this machine.")]
MaxSeconds = Annotated[float | None, Option(help="Start no design after this many seconds.")]
Target = Annotated[float | None, Option(help="Stop once the objective reaches this value.")]
Patience = Annotated[int | None, Option(help="Stop after this many designs without improvement.")]
AcceptChanges = Annotated[bool, Option("--accept-changes", help="Resume although the case or a setting has changed.")]


def given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
