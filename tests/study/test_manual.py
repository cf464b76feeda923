"""The pages on study files, earlier results and asking and telling do what they show."""

import re
from pathlib import Path

import pytest

import rso_ray as rso
from rso_ray.expressions import parse
from rso_ray.study import Settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.slow
def test_the_study_file(follow):
    follow("study-file.md")
    result = rso.load("runs/panel")
    assert (len(result.runs), result.runs[0].source) == (12, "baseline")
    assert result.best.outputs["stress"] <= 250


@pytest.mark.slow
def test_earlier_results(follow):
    follow("earlier-results.md")
    assert [run.source for run in rso.load("runs/second").runs] == ["history"] * 7 + ["optimizer"] * 5


@pytest.mark.slow
def test_your_own_loop(follow):
    follow("own-loop.md")
    assert rso.load("runs/bake").best.y == 47.3
    assert rso.load("runs/loop").status()["completed"] == 6


def test_the_reference_has_every_setting_and_its_constraints_parse():
    page = (DOCS / "study-file.md").read_text("utf-8")
    assert [key for key in Settings.model_fields if f"`{key}`" not in page] == []
    examples = re.findall(r'\| `"(.+)"` \|', page)
    assert [len(parse(text)) for text in examples] == [1, 1, 2, 1]
