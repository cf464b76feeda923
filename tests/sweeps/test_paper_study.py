import csv
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts" / "paper_study.py"


def test_the_study_can_be_run_in_parts(spawn):
    small = "--out", "out", "--repetitions", 2, "--budget", 6, "--workers", 1
    assert spawn(SCRIPT, *small, "--problems", "moon10hd", "--methods", "sbo", "lasso2").wait() == 0
    assert spawn(SCRIPT, *small, "--problems", "oakoh04", "--methods", "random").wait() == 0
    assert "| moon10hd | – | – | 1 (4) | – | 1 (1) |" in Path("out/summary.md").read_text("utf-8")
    methods = [row["method"] for row in csv.DictReader(Path("out/summary.csv").read_text().splitlines())]
    assert methods == ["sbo", "sbo", "lasso2", "lasso2", "random", "random"]
