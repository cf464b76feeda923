"""The user's case folder: its fingerprint, and the private copy from which a study reads."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from rso_ray.errors import InputError

MAX_FILES = 200_000
_IGNORED = {".git", "__pycache__", "rso-runs"}


def fingerprint(case: Path, without: Collection[Path] = ()) -> dict[str, str]:
    """A digest of each file by its relative path; folders end in "/". Run directories inside the case are left out."""
    digests: dict[str, str] = {}
    try:
        for path in _walk(case, {path.resolve() for path in without}, ()):
            name = path.relative_to(case).as_posix()
            digests |= {f"{name}/": ""} if path.is_dir() else {name: _digest(path)}
            if len(digests) > MAX_FILES:
                raise InputError(f"the case {case} has more than {MAX_FILES:,} files; keep only the solver's inputs")
    except OSError as error:
        raise InputError(f"cannot read {error.filename} in the case: {error.strerror}; mend or remove it") from None
    return digests


def staged_name(digests: dict[str, str]) -> str:
    """Where this version of the case is kept, relative to a run directory or a node's scratch folder."""
    return "cases/" + hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:12]


def stage(case: Path, digests: dict[str, str], run: Path) -> None:
    """Copy the case into the run directory, so that later edits reach no attempt. Links become files."""
    target = run / staged_name(digests)
    if target.exists():
        return
    draft = target.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for name in digests:
        if name.endswith("/"):
            (draft / name).mkdir()
        else:
            shutil.copy2(case / name, draft / name)
    draft.rename(target)


def changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [
        f"case file {name} was {'added' if name not in old else 'removed' if name not in new else 'changed'}"
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    ]


def _walk(folder: Path, without: set[Path], above: tuple[Path, ...]) -> Iterator[Path]:
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        real = path.resolve()
        if path.name in _IGNORED or real in without or real in above or (path / "journal" / "lock").exists():
            continue
        if path.is_dir():
            yield path
            yield from _walk(path, without, above)
        elif path.is_file() or not path.exists():  # a broken link is reported; a pipe or socket is no input
            yield path


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16] + ("x" if os.access(path, os.X_OK) else "")
