"""Copying a folder between nodes, in pieces small enough for any object store."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

CHUNK_BYTES = 2**24


def pinned(node_id: str) -> dict[str, Any]:
    """Options for a task or actor that runs on that node and takes no core from the solvers."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, soft=False)}


def on_node(node_id: str, function: Callable[..., Any], *arguments: Any) -> ray.ObjectRef:
    return _call.options(**pinned(node_id)).remote(function, *arguments)


def pull(node_id: str, source: Path, target: Path, largest: float = float("inf")) -> None:
    """Make `target` here a copy of `source` there, once, leaving out links and files above `largest` bytes."""
    draft = target.with_name(f".{target.name}.draft")
    with FileLock(target.parent / ".lock"):
        if target.exists() or (entries := ray.get(on_node(node_id, _entries, source))) is None:
            return
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for name, size, mode in entries:
            if size is None:
                (draft / name).mkdir()
            elif size <= largest:
                with (draft / name).open("wb") as file:
                    for start in range(0, size, CHUNK_BYTES):
                        file.write(ray.get(on_node(node_id, _chunk, source / name, start)))
                (draft / name).chmod(mode)
        draft.rename(target)


@ray.remote
def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _entries(folder: Path) -> list[tuple[Path, int | None, int]] | None:
    """Name, size (None for a folder) and mode, with each folder before its contents."""
    if not folder.is_dir():
        return None
    paths = [Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files]
    return [
        (path.relative_to(folder), path.stat().st_size if path.is_file() else None, path.stat().st_mode)
        for path in paths
        if not path.is_symlink() and (path.is_file() or path.is_dir())
    ]


def _chunk(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(CHUNK_BYTES)
