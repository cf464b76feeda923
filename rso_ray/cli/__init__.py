"""The `rso` command. Each command imports what it needs when it is called, so that all of them start quickly."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from rso_ray.errors import InputError, RsoError

# Each is "module:function" in this package, in the order of `rso --help`.
COMMANDS = [
    "init:init",
    "check:check",
    "run:run",
    "resume:resume",
    "status:status",
    "explain:explain",
    "report:report",
    "export:export",
    "sweep:sweep",
    "ask_tell:ask",
    "ask_tell:tell",
    "problems:problems",
]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for _module, _function in (command.split(":") for command in COMMANDS):
    app.command()(getattr(import_module(f"{__name__}.{_module}"), _function))


def _show_version(wanted: bool) -> None:
    if wanted:
        print("rso-ray", import_module("importlib.metadata").version("rso-ray"))
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _rso(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Optimize expensive simulations with many variables, in few runs."""


def main(arguments: list[str] | None = None) -> None:
    """Exits 0 on success, 2 for bad input, 1 if a study cannot go on, and 128 plus the number of a signal."""
    # Imports and journals make many objects that live to the end. Searching them for garbage is a tenth of `status`.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if (arguments or sys.argv[1:])[:1] == ["status"]:  # it runs no code of the user's, so it need not look for any
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        app(arguments, prog_name="rso")
    except RsoError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
