from pathlib import Path

import pytest

from rso_ray.journal import segments
from rso_ray.journal.records import KINDS


@pytest.mark.slow
@pytest.mark.parametrize("page", ["running.md", "journal.md"])
def test_the_examples_run(follow, page):
    follow(page)


def test_the_format_is_documented_in_full():
    page = (Path(__file__).parents[1] / "docs/journal.md").read_text("utf-8")
    fields = {name for kind in KINDS.values() for name in kind.__dataclass_fields__}
    assert f"## Format {segments.FORMAT}" in page
    assert [name for name in [*KINDS, *fields] if f"`{name}`" not in page] == []
