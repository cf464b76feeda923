"""Reading the files that users write, with errors that name the file, the field and the cure."""

import difflib
import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from rso_ray.errors import InputError

MAX_TOML_BYTES = 2 * 2**20
MAX_NESTING = 32
MAX_ERRORS_SHOWN = 10

_SHAPES = {"dict_type": "a table", "model_type": "a table", "list_type": "a list", "tuple_type": "a list"}


def _number(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"give a number, not {value!r}")
    return value


Whole = Annotated[int, BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_number)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Texts = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Table(BaseModel):
    """A table of a user's file. Its keys may be in any letter case; an unknown key is an error."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        keys = {fold(field.alias or name): field.alias or name for name, field in cls.model_fields.items()}
        known = {}
        for written, value in data.items():
            key = keys.get(fold(written))
            if key is None:
                raise ValueError(f"unknown key {written!r}; {suggest(written, keys.values())}")
            if key in known:
                raise ValueError(f"the key {key!r} is given twice; keep one")
            known[key] = value
        return known


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], data: Any, where: str = "") -> Model:
    """`data` as a `model`, or an InputError that names each wrong field as `where.FIELD`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = [_wording(details, where) for details in error.errors()[:MAX_ERRORS_SHOWN]]
        raise InputError("\n".join(lines)) from None


def _wording(error: ErrorDetails, where: str) -> str:
    field = where + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    if error["type"] == "missing":
        text = "this key is required; add it"
    elif error["type"] == "value_error":
        text = str(error["ctx"]["error"])
    else:
        wanted = f"should be {_SHAPES[error['type']]}" if error["type"] in _SHAPES else error["msg"]
        text = f"{wanted.removeprefix('Input ').split(', unable')[0]}, not {reprlib.repr(error['input'])}"
    return f"{field.lstrip('.')}: {text}" if field else text


def fold(name: object) -> str:
    """A name without the differences that people do not mean: letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def suggest(name: object, known: Iterable[str]) -> str:
    """The cure for a name that is not among the `known` ones."""
    names = {fold(option): option for option in known}
    if close := difflib.get_close_matches(fold(name)[:100], names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    return f"choose from {', '.join(list(names.values())[:30])}" if names else "there are none to choose from"


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put `source`, usually a file, in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            return read_stream(file, limit)
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}); check the path") from None


def read_stream(stream: BinaryIO, limit: int) -> bytes:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"the input is larger than the limit of {limit // 2**20} MiB; check that it is the right file")
    return data


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it: by its byte-order mark, else UTF-8, else Windows' Western page."""
    if data.isascii():
        return data.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file. Call it, and validate the result, inside `naming(path)`."""
    text = decode(read_bytes(path, MAX_TOML_BYTES)).replace("\r\n", "\n").replace("\r", "\n")
    too_deep = InputError(f"it nests deeper than the limit of {MAX_NESTING} levels; flatten it")
    # tomllib's cost is quadratic in the parts of a dotted key, so those are measured first.
    if re.search(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_NESTING}}}""", text):
        raise too_deep
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}{_offending_line(text, str(error))}") from None
    if _nests_deeper(tables, MAX_NESTING):
        raise too_deep
    return tables


def _offending_line(text: str, message: str) -> str:
    place = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1].strip()[:200] if place else ""
    cure = "Put text in straight quotes, backslashes inside 'single quotes', and write numbers as 0.5 and 1000."
    line = "".join(letter if letter.isprintable() else f"<U+{ord(letter):04X}>" for letter in line.expandtabs())
    return f"\n    {line}\n{cure}" if line else ""


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)
