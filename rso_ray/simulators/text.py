"""Searching a solver's files, which may be far larger than memory."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from rso_ray.evaluator import MAX_LOG_CHARACTERS

_BLOCK = 2**22
_OVERLAP = 2**16  # the longest match that is sure to be found


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace")


def matches(pattern: str, path: Path) -> Iterator[re.Match[str]]:
    """`^` and `$` match at each line. A file that does not exist has no match; a long one may repeat some."""
    for block in _blocks(path) if path.is_file() else ():
        yield from re.finditer(pattern, block, re.MULTILINE)


def last_match(pattern: str, path: Path) -> re.Match[str] | None:
    return next(iter(deque(matches(pattern, path), maxlen=1)), None)


def line_of(match: re.Match[str]) -> str:
    """The lines that a match lies in, as one short line."""
    start = match.string.rfind("\n", 0, match.start()) + 1
    rest = match.string[match.end() : match.end() + 300].partition("\n")[0]
    return " ".join((match.string[max(start, match.start() - 100) : match.end()] + rest).split())[:300]


def tail(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - MAX_LOG_CHARACTERS, 0))
        return "\n".join(file.read().decode(errors="replace").splitlines()[-40:])


def _blocks(path: Path) -> Iterator[str]:
    with open_text(path) as file:
        overlap = ""
        while fresh := file.read(_BLOCK) + file.readline(_BLOCK):
            yield overlap + fresh
            overlap = fresh[-_OVERLAP:].partition("\n")[2]
