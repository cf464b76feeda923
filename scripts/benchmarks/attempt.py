"""What an attempt costs beside its solver, and that a shared mesh of 1 GB adds nothing. In CPU time; needs ccx."""

import contextlib
import ctypes
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rso_problems
from rso_ray.simulators import build

REPEATS = 21
PR_SET_CHILD_SUBREAPER = 36
STUDY = rso_problems.study("scpd")
DESIGN = dict.fromkeys(STUDY.space.names, 15)


def milliseconds(work: Callable[[int], object]) -> float:
    """The median CPU time of this process and all its descendants."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for index in range(REPEATS):
        start = used()
        work(index)
        reap_supervisors()
        times.append(used() - start)
    return 1000 * statistics.median(times)


def reap_supervisors() -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def overhead(root: Path, mesh_bytes: int) -> float:
    """A whole attempt on the plate, less its solver, which only puts the real one's results in place."""
    case = shutil.copytree(Path(str(STUDY.source)).parent / "case", root / "case")
    with (case / "large.msh").open("wb") as mesh:
        mesh.truncate(mesh_bytes)
    solved = root.parent / "solved"
    settings = {"run": f"cp {solved}/plate.dat {solved}/solver.log .", "shared": "large.msh"}
    evaluator = build(STUDY.simulator | settings, STUDY.outputs, root, STUDY.space)
    evaluator = evaluator.staged(case.rename(root / "staged"))

    def attempt(index: int) -> None:
        assert evaluator.run(DESIGN, root / str(index)).ok

    stand_in = settings["run"].split()
    return milliseconds(attempt) - milliseconds(lambda _: subprocess.run(stand_in, cwd=root, check=True))


def main() -> None:
    # A supervisor leaves its parent's family. Adopting it brings its CPU time into our account.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        assert STUDY.evaluator and STUDY.evaluator.run(DESIGN, root / "solved").ok
        reap_supervisors()
        command = ["ccx", "-i", "plate"]
        solver = milliseconds(lambda _: subprocess.run(command, cwd=root / "solved", capture_output=True, check=True))
        print(f"CalculiX alone: {solver:.0f} ms")
        for name, size in ("1 kB", 10**3), ("1 GB", 10**9):
            cost = overhead(root / str(size), size)
            print(f"overhead with a shared mesh of {name}: {cost:.1f} ms, {cost / solver:.1%}")


if __name__ == "__main__":
    main()
