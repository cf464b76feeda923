"""The `[outputs]` table: where each number is, and how to read it."""

import json
import os
import re
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from rso_ray.evaluator import Failure
from rso_ray.schema import Count, Table, Whole, suggest
from rso_ray.simulators.columns import last_values
from rso_ray.simulators.numerals import read_capture, read_number
from rso_ray.simulators.text import last_match, open_text

MAX_JSON_CHARACTERS = 64 * 2**20

_NEXT_WORD = re.compile(r"[ \t:=]*(\S*)")
_REDUCTIONS: dict[str, Callable[[Sequence[float]], float]] = {
    "mean": statistics.fmean,
    "min": min,
    "max": max,
    "sum": sum,
    "max_abs": lambda values: max(map(abs, values)),
}


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a regular expression ({error})") from None
    return text


def _inside(path: str) -> str:
    path = os.path.normpath(path)
    if path.split("/")[0] in ("", ".", ".."):
        raise ValueError(f"{path!r} is not inside the attempt's folder; give a path relative to the case")
    return path


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
Relative = Annotated[str, AfterValidator(_inside)]


class Output(Table):
    """Read from a `file`, from what a `command` prints, from a node `set`, or else from the solver's log."""

    file: Relative | None = None
    command: str | None = None
    set: str | None = None
    odb: str | None = None

    pattern: Pattern | None = None
    key: str | None = None
    column: Count | str | None = None

    component: Annotated[Whole, Field(ge=0)] | None = None
    window: Count = 1
    node: Count | None = None
    step: str | None = None
    reduce: Literal["mean", "min", "max", "sum", "max_abs"] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Output":
        given = self.model_fields_set
        for rivals in ({"file", "command", "set"}, {"file", "command", "odb"}, {"pattern", "key", "column"}):
            if len(given & rivals) > 1:
                raise ValueError(f"give only one of {' and '.join(sorted(given & rivals))}")
        needs = {"component": "column", "window": "column", "node": "set", "step": "odb", "odb": "set"}
        for field in given & needs.keys():
            if needs[field] not in given:
                raise ValueError(f"{field} needs {needs[field]}; add that, or remove it")
        if self.set and (given & {"pattern", "key", "window", "component"} or not isinstance(self.column, str)):
            raise ValueError('a set is read by the name of a column, such as column = "U3", and by nothing else')
        if not given & {"file", "command", "pattern", "column"}:
            raise ValueError("say where the number is, such as { file = \"result.txt\", pattern = 'drag =' }")
        if self.pattern and re.compile(self.pattern).groups > 1:
            raise ValueError("the pattern has several groups; capture only the number, and write others as (?:...)")
        return self

    def read(self, path: Path) -> float:
        """The number in a text file. A pattern's last match counts, as does a table's last row."""
        if self.pattern:
            if not (match := last_match(self.pattern, path)):
                raise Failure("no_output", f"nothing matches the pattern '{self.pattern}'")
            word = match if match.re.groups else _NEXT_WORD.match(match.string, match.end())
            assert word
            return self.reduced([read_capture(match.string, *word.span(1))])
        with open_text(path) as file:
            if self.column is not None:
                values = last_values(file, self.column, self.component, self.window)
                return _REDUCTIONS[self.reduce or "mean"](values)
            text = file.read(MAX_JSON_CHARACTERS + 1 if self.key else 1000)
        return self.reduced(_json_values(text, self.key) if self.key else [read_number(text)])

    def reduced(self, values: Sequence[float]) -> float:
        if len(values) != 1 and not (values and self.reduce):
            raise Failure("no_output", f"there are {len(values)} values; narrow them to one, or set reduce")
        return _REDUCTIONS[self.reduce or "mean"](values)


def _json_values(text: str, key: str) -> list[float]:
    """The number, or the list of them, at a key such as "forces.drag" or "modes.0"."""
    if len(text) > MAX_JSON_CHARACTERS:
        raise Failure("no_output", f"it is past the limit of {MAX_JSON_CHARACTERS // 2**20} MiB for JSON")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Failure("no_output", f"it is not JSON ({error})") from None
    for part in [key] if isinstance(value, dict) and key in value else key.split("."):
        if isinstance(value, list) and re.fullmatch(r"-?\d+", part) and -len(value) <= int(part) < len(value):
            value = value[int(part)]
        elif isinstance(value, dict) and part in value:
            value = value[part]
        else:
            raise Failure(
                "no_output", f"it has no key {key!r}; {suggest(part, value if isinstance(value, dict) else ())}"
            )
    return [read_number(str(item)) for item in (value if isinstance(value, list) else [value])]
