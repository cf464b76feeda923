"""The user's folder of inputs, and how an attempt gets its own."""

import dataclasses
import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rso_ray.errors import InputError, RsoError
from rso_ray.schema import naming, read_bytes, suggest
from rso_ray.simulators.templates import Template

SUFFIX = ".j2"
MAX_TEMPLATE_BYTES = 32 * 2**20
MAX_ENTRIES = 100_000
MAX_DEPTH = 30

_ALTERED = ".rso-altered"
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@dataclass(frozen=True)
class Case:
    """Names are relative to `root`. `shared` files are linked only from a staged copy, never from the user's own."""

    root: Path
    folders: tuple[str, ...]
    templates: Mapping[str, Template]
    stamps: Mapping[str, tuple[int, int]]  # size and modification time of each file that attempts get
    shared: frozenset[str]
    links: bool = False

    @classmethod
    def scan(cls, root: Path, shared: Sequence[str], left_out: Sequence[str], max_width: int | None) -> "Case":
        """`shared` and `left_out` are patterns for files, or for folders with all that they hold."""
        entries = list(walk(root, left_out))
        files = {name for name in entries if not name.endswith("/")}
        templates = {
            name.removesuffix(SUFFIX): _template(root, name, max_width)
            for name in sorted(files)
            if name.endswith(SUFFIX)
        }
        files -= templates.keys()  # what is left of running the case by hand
        for pattern in shared:
            if not any(matches(name, [pattern]) for name in files):
                raise InputError(f"simulator.shared: {root} holds no {pattern!r}; {suggest(pattern, entries)}")
        linked = frozenset(name for name in files if matches(name, shared) and not name.endswith(SUFFIX))
        folders = tuple(name for name in entries if name.endswith("/"))
        return cls(root, folders, templates, {name: _stamp(root / name) for name in files}, linked)

    def __contains__(self, name: str) -> bool:
        """Whether an attempt starts with this file."""
        return name in self.templates or name in self.stamps

    def source(self, name: str) -> Path:
        return self.root / (name + SUFFIX if name in self.templates else name)

    def staged(self, root: Path) -> "Case":
        if root.resolve() == self.root and not self.links:
            return self
        root = root.resolve()
        for name in self.shared:
            (root / name).chmod((root / name).stat().st_mode & ~_WRITABLE)
        return dataclasses.replace(
            self, root=root, stamps={name: _stamp(root / name) for name in self.stamps}, links=True
        )

    def lay_out(self, folder: Path, values: Mapping[str, Any]) -> None:
        """Folders are always the attempt's own, so a solver that adds or replaces a file touches nothing shared."""
        for name in self.folders:
            (folder / name).mkdir()
        for name in self.stamps:
            source, target = self.root / name, folder / name.removesuffix(SUFFIX)
            if self.links and name in self.shared:
                target.symlink_to(source)
                continue
            if name.endswith(SUFFIX):
                text = self.templates[name.removesuffix(SUFFIX)].render(values)
                target.write_bytes(text.encode(errors="surrogateescape"))
            else:
                shutil.copy2(source, target)
            target.chmod(source.stat().st_mode & 0o777 | stat.S_IWUSR)

    def verify(self) -> None:
        """Permissions stop most writes to the inputs. This notices the rest, before a result is trusted."""
        note = self.root / _ALTERED
        altered = next((name for name, stamp in self.stamps.items() if _stamp(self.root / name) != stamp), None)
        if altered and not self.links:
            raise RsoError(f"{self.root / altered} changed during the run; the solver must use only relative paths")
        if altered:
            note.write_text(altered)  # so that a resumed study does not take this copy for sound
        if self.links and note.exists():
            raise RsoError(
                f"the input {note.read_text()} was altered in {self.root}, the copy of the case that attempts read; "
                "if the solver writes to it, take it out of simulator.shared. Delete that copy before you resume"
            )


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern names `name` or a folder above it. `*` stays within one level."""
    parts = name.rstrip("/").split("/")
    for pattern in patterns:
        wanted = os.path.normpath(pattern).split("/")
        if len(wanted) <= len(parts) and all(a == b or fnmatchcase(a, b) for a, b in zip(parts, wanted, strict=False)):
            return True
    return False


def walk(root: Path, left_out: Sequence[str]) -> Iterator[str]:
    """Files, and folders with a closing slash, following links."""
    pending, count = [""], 0
    while pending:
        folder = pending.pop()
        for path in sorted((root / folder).iterdir()):
            name = folder + path.name
            if matches(name, left_out):
                continue
            if (count := count + 1) > MAX_ENTRIES or name.count("/") > MAX_DEPTH:
                raise InputError(
                    f"simulator.case: {root} has more than {MAX_ENTRIES:,} files or {MAX_DEPTH} levels; "
                    "look for a link that loops, or list what the solver does not need in simulator.exclude"
                )
            if path.is_dir():
                pending.append(name + "/")
                yield name + "/"
            elif path.is_file():
                yield name
            else:
                raise InputError(f"simulator.case: {path} is a broken link or no ordinary file; mend or exclude it")


def _template(root: Path, name: str, max_width: int | None) -> Template:
    with naming(root / name):
        source = read_bytes(root / name, MAX_TEMPLATE_BYTES).decode("utf-8-sig", errors="surrogateescape")
        if "\0" in source:
            raise InputError("a template must be plain text; save it as UTF-8")
    return Template.of_file(f"{root.name}/{name}", source, max_width)


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return -1, -1
    return status.st_size, status.st_mtime_ns
