"""What the engine costs beside the optimizer, and how quickly a study can be looked at and resumed. In CPU time."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import rso_ray as rso
from rso_problems.paper import FUNCTIONS

FUNCTION = FUNCTIONS["moon10hd"]
RUNS = 2_000


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several tries, child processes included."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(repeats):
        start = used()
        work()
        times.append(used() - start)
    return min(times)


def python(*arguments: str | Path) -> float:
    return seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), repeats=7)


def study(budget: int, out: Path | None = None) -> None:
    options = {"resume": out is not None, "quiet": True}
    rso.minimize(FUNCTION, FUNCTION.space, budget, method="random", out=out, **options)


def bare_loop() -> None:
    optimizer = rso.Optimizer(FUNCTION.space, "random")
    for _ in range(RUNS):
        x = optimizer.ask()
        optimizer.tell(x, FUNCTION(x))


def main(root: Path) -> None:
    bare = seconds(bare_loop)
    in_memory, on_disk = seconds(lambda: study(RUNS)), seconds(lambda: study(RUNS, root / "large"), repeats=1)
    for name, total in (("in memory", in_memory), ("with a journal", on_disk)):
        print(f"per evaluation {name}: {(total - bare) / RUNS * 1e3:.2f} ms over a bare ask-and-tell loop")

    study(200, root / "usual")
    imports = python("-c", "import pyarrow, pydantic")
    print(f"importing pyarrow and pydantic: {imports:.2f} s")
    print(f"with pydantic's BaseModel: {python('-c', 'import pyarrow; from pydantic import BaseModel'):.2f} s")
    commands = {"--help": ["--help"], "status, 200 runs": ["status", root / "usual"]}
    for name, arguments in (commands | {f"status, {RUNS} runs": ["status", root / "large"]}).items():
        print(f"rso {name}: {python('-m', 'rso_ray', *arguments) / imports:.2f} times that")

    print(f"resuming {RUNS} runs for one more: {seconds(lambda: study(RUNS + 1, root / 'large'), repeats=1):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
