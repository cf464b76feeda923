"""Files and command lines with a design's values written into them."""

import functools
import math
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jinja2
from jinja2 import meta, nodes

from rso_ray.errors import InputError
from rso_ray.evaluator import Failure
from rso_ray.schema import suggest
from rso_ray.simulators.numerals import fit
from rso_ray.variables import Design

_ELEMENT = re.compile(r"(\w+)\[(\d+)\]")
_TAG_ON_ITS_OWN_LINE = re.compile(r"^[ \t]*(\{%(?:(?!%\}).)*?)(-?%\})[ \t]*(\r?\n)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\{%.*?%\}")
_SHELL_OPERATOR = re.compile(r"\d?[<>].*|\|\|?|&&?|&>.*|;")
_SHELLS = r"(?:ba|da|z|k|t?c)?sh"
_SHELL_SCRIPT = re.compile(rf"#!.*\b{_SHELLS}\b")
_MATH = ("pi", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "radians", "degrees", "sqrt", "exp", "log")


def with_arrays(x: Design) -> dict[str, Any]:
    """The design, plus the list `slot` for variables named slot[0], slot[1] and so on."""
    names = [match[1] for name in x if (match := _ELEMENT.fullmatch(name)) and match[2] == "0"]
    arrays: dict[str, list[Any]] = {name: [] for name in names}
    for name, items in arrays.items():
        while (element := f"{name}[{len(items)}]") in x:
            items.append(x[element])
    return arrays | x


@dataclass(frozen=True)
class Template:
    """Jinja text. `name` is for messages; real numbers are rounded to fit `max_width`, if there is one."""

    name: str
    source: str
    max_width: int | None = None
    for_shell: bool = False

    @classmethod
    def of_file(cls, name: str, source: str, max_width: int | None) -> "Template":
        return cls(name, source, max_width, name.endswith(".sh.j2") or bool(_SHELL_SCRIPT.match(source)))

    def render(self, values: Mapping[str, Any]) -> str:
        try:
            return _compile(self).render(values)
        except (ArithmeticError, ValueError, TypeError, jinja2.TemplateError) as error:
            raise Failure("error", f"{self.name}: {error}") from error

    def check(self, values: Mapping[str, Any]) -> None:
        """Raise InputError for what would go wrong with every design, or at the choice of text in `values`."""
        try:
            self.render(values)
        except Failure as failure:
            cause = failure.__cause__
            if isinstance(cause, jinja2.TemplateSyntaxError):
                raise InputError(f"{self.name}, line {cause.lineno}: {cause.message}") from None
            if isinstance(cause, jinja2.TemplateError | TypeError | InputError):
                raise InputError(str(failure)) from None

    def check_names(self, values: Mapping[str, Any]) -> None:
        """Also finds the names in branches that `values` would not reach."""
        environment = _environment(self)
        try:
            tree = environment.parse(self.source)
            used = meta.find_undeclared_variables(tree)
        except jinja2.TemplateSyntaxError:
            return  # `check` says where
        assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx == "store"}
        if unknown := sorted(used - assigned - values.keys()):
            raise InputError(f"{self.name}: {unknown[0]!r} is not a variable; {suggest(unknown[0], values)}")


def command(name: str, line: str) -> tuple[Template, ...]:
    """One template per argument. The line is split before values go in, so a value is never more than an argument."""
    placeholders = _PLACEHOLDER.findall(line)
    masked = _PLACEHOLDER.sub("\0", line)
    try:
        words = shlex.split(masked)
    except ValueError as error:
        raise InputError(f"{name}: cannot split {line!r} into arguments ({error})") from None
    if not words:
        raise InputError(f"{name}: the command is empty")
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\\.""", "_", masked).split()
    if operator := next(filter(_SHELL_OPERATOR.fullmatch, unquoted), None):
        raise InputError(f"{name}: no shell reads the command, so {operator!r} cannot work; list steps or use a script")
    in_shell = {index + 2 for index, pair in enumerate(pairwise(words)) if _starts_shell(*pair)}
    sources = [re.sub("\0", lambda _: placeholders.pop(0), word) for word in words]
    return tuple(Template(name, source, for_shell=index in in_shell) for index, source in enumerate(sources))


def _starts_shell(program: str, option: str) -> bool:
    return bool(re.fullmatch(rf"(.*/)?{_SHELLS} -\w*c", f"{program} {option}"))


@functools.lru_cache(maxsize=1024)
def _compile(template: Template) -> jinja2.Template:
    # A line that holds only a tag leaves no empty line in a deck. Its line end moves inside, to keep line numbers.
    return _environment(template).from_string(_TAG_ON_ITS_OWN_LINE.sub(r"\1\3\2", template.source))


def _environment(template: Template) -> jinja2.Environment:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        newline_sequence="\r\n" if "\r\n" in template.source else "\n",
        comment_start_string="{##",  # shells and OpenFOAM have their own uses for {#
        comment_end_string="##}",
        finalize=_writer(template),
    )
    environment.filters["width"] = _width
    environment.globals |= {name: getattr(math, name) for name in _MATH}
    return environment


def _writer(template: Template) -> Callable[..., Any]:
    @jinja2.pass_context  # which also keeps Jinja from applying this to the template's own text
    def write(context: jinja2.runtime.Context, value: Any) -> Any:
        if isinstance(value, int):
            return value
        if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
            raise ValueError(f"an expression gives {value}")
        if isinstance(value, float) and template.max_width:
            return fit(value, template.max_width)
        if isinstance(value, str) and (reason := _becomes_code(value, context["design"], template.for_shell)):
            raise InputError(f"the choice {reason}; pass it as an argument, or pick the text with {{% if %}}")
        return value

    return write


def _becomes_code(text: str, x: Design, for_shell: bool) -> str | None:
    """Why a choice that is part of `text` would not stay one value there."""
    if not for_shell and text.isprintable():
        return None
    for choice in x.values():
        if isinstance(choice, str) and choice and choice in text:
            if re.search(r"[\0\r\n]", choice):
                return f"{choice!r} would start a new line"
            if for_shell and shlex.quote(choice) != choice:
                return f"{choice!r} would be read as shell code"
    return None


def _width(value: Any, columns: int) -> str:
    """A field of exactly `columns` characters: numbers to the right, text to the left."""
    if isinstance(value, int | float):
        if not math.isfinite(value):
            raise ValueError(f"an expression gives {value}")
        return fit(value, columns).rjust(columns)
    if len(str(value)) > columns:
        raise ValueError(f"{value!r} does not fit in {columns} columns")
    return str(value).ljust(columns)
