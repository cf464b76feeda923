"""What an attempt costs beside its solver, and that a shared mesh of 1 GB adds nothing. In CPU time; needs ccx."""

import contextlib
import ctypes
import itertools
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import rso_problems
from rso_ray.simulators import build

REPEATS = 31
PR_SET_CHILD_SUBREAPER = 36
STUDY = rso_problems.study("scpd")
DESIGN = dict.fromkeys(STUDY.space.names, 15)


def cpu_milliseconds() -> float:
    """Used so far by this process and its descendants."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return 1000 * (time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def medians(works: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The works take turns, so that a changing load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _, name in itertools.product(range(REPEATS), works):
        start = cpu_milliseconds()
        works[name]()
        times[name].append(cpu_milliseconds() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def attempts(root: Path, stand_in: list[str], mesh_bytes: int) -> Callable[[], None]:
    """A whole attempt on the plate, with another solver."""
    case = shutil.copytree(Path(str(STUDY.source)).parent / "case", root / "case")
    with (case / "large.msh").open("wb") as mesh:
        mesh.truncate(mesh_bytes)
    settings = STUDY.simulator | {"run": " ".join(stand_in), "shared": "large.msh"}
    evaluator = build(settings, STUDY.outputs, root, STUDY.goal).staged(case.rename(root / "staged"))
    numbers = itertools.count()

    def attempt() -> None:
        assert evaluator.run(DESIGN, root / str(next(numbers))).ok

    return attempt


def main() -> None:
    # A supervisor leaves its parent's family. Adopting it brings its CPU time into our account.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        root, solved = Path(scratch), Path(scratch, "solved")
        assert STUDY.evaluator and STUDY.evaluator.run(DESIGN, solved).ok
        stand_in = ["cp", f"{solved}/plate.dat", f"{solved}/solver.log", "."]  # the real solver's results
        run = partial(subprocess.run, capture_output=True, check=True)
        sizes = {"1 kB": 10**3, "1 GB": 10**9}
        times = medians(
            {
                "ccx": partial(run, ["ccx", "-i", "plate"], cwd=solved),
                "stand-in": partial(run, stand_in, cwd=root),
                **{name: attempts(root / name, stand_in, size) for name, size in sizes.items()},
            }
        )
    print(f"CalculiX alone: {times['ccx']:.0f} ms")
    for name in sizes:
        overhead = times[name] - times["stand-in"]
        print(f"overhead with a shared mesh of {name}: {overhead:.1f} ms, {overhead / times['ccx']:.1%}")


if __name__ == "__main__":
    main()
