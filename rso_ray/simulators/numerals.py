"""Numbers as solvers write and read them."""

import re
from collections.abc import Iterator
from decimal import Decimal

from rso_ray.evaluator import Failure

# Fortran writes D for E, and leaves the letter out when the exponent has three digits.
NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eEdDqQ]([-+]?\d+)|(?<=\d)([-+]\d{3})(?![\d.]))?")
_NOT_FINITE = re.compile(r"\*+|[-+]?(nan|inf|\d\.#)", re.IGNORECASE)
_CUT_BEFORE_DIGITS = re.compile(r"(?:\d\.?|\W\.|(?<![\w-])-|[\d.][eEdD][-+]?|\d[-+])$")
_CUT_BEFORE_SIGN = re.compile(r"[\d.][eEdD]$")
_DECIMAL_COMMA = re.compile(r",\d+(?:[eE]|\s|$)")


def read_number(text: str) -> float:
    """The whole of `text` as a finite number."""
    text = text.strip().rstrip(",;").replace("−", "-")
    match = NUMBER.fullmatch(text)
    if match and not (match[3] and "." not in text):
        value = float(f"{match[1]}e{match[2] or match[3] or 0}")
        if abs(value) != float("inf"):
            return value
    elif not _NOT_FINITE.match(text):
        raise Failure("no_output", f"{text[:80]!r} is not a number")
    raise Failure("not_finite", f"the solver wrote {text[:80]!r}")


def read_capture(text: str, start: int, end: int) -> float:
    """The number that a pattern captured at `text[start:end]`, and never only a part of it."""
    padded = text[start:end]
    start += len(padded) - len(padded.lstrip())
    if start < end and (number := NUMBER.match(text, start)):
        cut = _CUT_BEFORE_SIGN if text[start] in "+-" else _CUT_BEFORE_DIGITS
        end = max(end, number.end())
        comma = "." not in number[0] and _DECIMAL_COMMA.match(text, end)
        if comma or cut.search(text[max(start - 3, 0) : start]):
            around = text[max(start - 20, 0) : end + 20].strip()
            raise Failure("no_output", rf"the pattern captures only {padded!r} of the number in {around!r}; use (\S+)")
    return read_number(text[start:end])


def fit(value: float, width: int) -> str:
    """`value` in at most `width` characters, with as many digits as fit. A real number keeps its decimal point."""
    for text in _spellings(value, width):
        if len(text) <= width and abs(float(text)) != float("inf"):
            return text
    raise ValueError(f"{value!r} does not fit in {width} columns; widen the field or change its unit")


def _spellings(value: float, width: int) -> Iterator[str]:
    """From the most digits to the fewest."""
    exact = repr(value)
    if isinstance(value, int) or "." in exact:
        yield exact
    if isinstance(value, int):
        return
    for digits in range(min(len(exact), width, 17), 0, -1):
        rounded = Decimal(f"{value:.{digits - 1}e}").normalize()
        mantissa, exponent = f"{rounded:e}".split("e")
        plain, mantissa = (text if "." in text else f"{text}." for text in (f"{rounded:f}", mantissa))
        yield from sorted([plain, f"{mantissa}e{int(exponent)}"], key=len)
        yield re.sub(r"^(-?)0\.(?=\d)", r"\1.", plain)
