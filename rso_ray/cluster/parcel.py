"""An object on its way to another process or machine, with the user's own modules that it may need."""

import hashlib
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

import cloudpickle
from filelock import FileLock

from rso_ray.cluster.home import scratch_folder
from rso_ray.errors import InputError

T = TypeVar("T")

_ON_EVERY_NODE = {"rso_ray", "rso_problems"}


class Parcel(Generic[T]):
    def __init__(self, content: T) -> None:
        unfindable = list(_unfindable_modules())
        for module in unfindable:
            cloudpickle.register_pickle_by_value(module)
        try:
            self._content = cloudpickle.dumps(content)
        except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
            raise InputError(
                f"the function cannot be sent to the workers ({error}); "
                "open files, locks and connections inside it rather than outside, or use one worker"
            ) from None
        finally:
            for module in unfindable:
                cloudpickle.unregister_pickle_by_value(module)
        roots = dict.fromkeys(Path(entry).absolute() for entry in sys.path)
        self._sources = {root: _sources(root) for root in roots if root.is_dir() and not _installed(root)}

    def open(self) -> T:
        for root, files in reversed(self._sources.items()):
            here = all((root / name).is_file() and (root / name).read_bytes() == text for name, text in files.items())
            folder = str(root if here else _unpacked(files))
            if folder not in sys.path:
                sys.path.insert(0, folder)
        return pickle.loads(self._content)


def _installed(path: Path) -> bool:
    standard = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts"))
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(map(path.is_relative_to, standard))


def _sources(root: Path) -> dict[str, bytes]:
    """The loaded modules and packages in `root`, and all modules beside the script, which may import them later."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    files = list(root.glob("*.py")) if script and Path(script).absolute().parent == root else []
    for path in root.glob("*"):
        if path.stem in sys.modules and path.stem not in _ON_EVERY_NODE and path.suffix in ("", ".py"):
            module = vars(sys.modules[path.stem])
            if str(path) == module.get("__file__") or str(path) in module.get("__path__", ()):
                files += path.rglob("*.py") if path.is_dir() else [path]
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files if os.access(file, os.R_OK)}


def _unfindable_modules() -> Iterator[ModuleType]:
    """Those loaded from a file by its path, which no import statement elsewhere would find."""
    registered = cloudpickle.list_registry_pickle_by_value()
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType and module.__name__ == name else None
        if not file or "-packages" in file or file.startswith(sysconfig.get_path("stdlib")) or name in registered:
            continue
        top = name.partition(".")[0]
        if top not in _ON_EVERY_NODE and not any(finder.find_spec(top, None) for finder in sys.meta_path):
            yield module


def _unpacked(files: dict[str, bytes]) -> Path:
    folder = scratch_folder() / "modules" / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            for name, text in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(text)
            draft.rename(folder)
    return folder
