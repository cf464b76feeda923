import itertools

import pytest

from rso_ray import Categorical, Real, Space
from rso_ray.goal import Goal
from rso_ray.simulators import build

SPACE = Space([Real("a", 0, 10), Categorical("label", ["plain"])])


@pytest.fixture
def write(tmp_path):
    """Saves files into the case. Those that start with #! can be run."""

    def save(files):
        for name, text in files.items():
            path = tmp_path / "case" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode() if isinstance(text, str) else text)
            path.chmod(0o755 if path.read_bytes().startswith(b"#!") else 0o644)

    return save


@pytest.fixture
def solver(tmp_path, write):
    """An evaluator whose solver is a shell script, which by default must write `y = NUMBER` to result.txt."""

    def make(script="echo y = 1 > result.txt", files=(), outputs=None, space=SPACE, **settings):
        write({"solve.sh": f"#!/bin/sh\n{script}\n", **dict(files)})
        outputs = outputs or {"y": {"file": "result.txt", "pattern": r"y = (\S+)"}}
        return build({"run": "./solve.sh", **settings}, outputs, tmp_path, Goal(space))

    return make


@pytest.fixture
def run(tmp_path):
    """Evaluates a design in a new folder, which is then `run.folder`. Its path has a space."""
    numbers = itertools.count()

    def evaluate(evaluator, x=None):
        evaluate.folder = tmp_path / "my runs" / str(next(numbers))
        return evaluator.run(x or {"a": 2.5, "label": "plain"}, evaluate.folder)

    return evaluate
