"""The user's case folder: its fingerprint, and the private copy from which a study reads."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from rso_ray.errors import InputError
from rso_ray.evaluator import Evaluator


def fingerprint(evaluator: Evaluator | None, run: Path | None) -> dict[str, str]:
    """A digest of each of the evaluator's input files by its relative path; none for a folder."""
    if evaluator is None or (case := evaluator.case) is None:
        return {}
    if run is not None and run.resolve().is_relative_to(case):
        raise InputError(f"out: {run} is inside the case {case}, which is never written to; name a folder outside it")
    try:
        return {name: "" if name.endswith("/") else _digest(case / name) for name in sorted(evaluator.case_files)}
    except OSError as error:
        raise InputError(f"cannot read {error.filename} in the case: {error.strerror}; mend or exclude it") from None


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


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16] + ("x" if os.access(path, os.X_OK) else "")
