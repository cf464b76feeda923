"""The pages on study files, earlier results and asking and telling do what they show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rso_ray as rso
from rso_ray.expressions import parse
from rso_ray.study import Settings

DOCS = Path(__file__).parents[2] / "docs"


def follow(page):
    """Saves each block that has a title, runs the others, and expects a text block in the output before it."""
    blocks = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', (DOCS / page).read_text("utf-8"), re.M | re.S)
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
    printed = ""
    for language, title, text in blocks:
        if title:
            Path(title).write_text(text)
        elif language == "text":
            assert text in printed
        else:
            command = {"sh": ["sh", "-ec", text], "python": [sys.executable, "-c", text]}[language]
            ran = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert ran.returncode == 0, ran.stderr
            printed = ran.stdout + ran.stderr


@pytest.mark.slow
def test_the_study_file():
    follow("study-file.md")
    result = rso.load("runs/panel")
    assert (len(result.runs), result.runs[0].source) == (12, "baseline")
    assert result.best.outputs["stress"] <= 250


@pytest.mark.slow
def test_earlier_results():
    follow("earlier-results.md")
    assert [run.source for run in rso.load("runs/second").runs] == ["history"] * 7 + ["optimizer"] * 5


@pytest.mark.slow
def test_your_own_loop():
    follow("own-loop.md")
    assert rso.load("runs/bake").best.y == 47.3
    assert rso.load("runs/loop").status()["completed"] == 6


def test_the_reference_has_every_setting_and_its_constraints_parse():
    page = (DOCS / "study-file.md").read_text("utf-8")
    assert [key for key in Settings.model_fields if f"`{key}`" not in page] == []
    examples = re.findall(r'\| `"(.+)"` \|', page)
    assert [len(parse(text)) for text in examples] == [1, 1, 2, 1]
