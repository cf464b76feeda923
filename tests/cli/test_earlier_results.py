import sys
from pathlib import Path

import pyarrow as pa
import pytest

import rso_ray as rso
from rso_ray.tables.columns import BOOKKEEPING

SPACE = rso.Space([rso.Real("y", -1, 1), rso.Integer("id", 0, 9), rso.Categorical("status", ["=a", "failed", 3, None])])


def awkward(x):
    if x["id"] == 0:
        raise ValueError("=1+1")
    return {"y": -x["y"] / 3, "message": 1e-300, "extra": float(x["id"])} if x["id"] > 2 else None


def essence(result):
    return [(run.x, run.status, run.ok and dict(run.outputs)) for run in result.runs]


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_an_export_reads_back_whatever_the_names(format, capfdbinary):
    from rso_ray.cli import main

    first = rso.minimize(awkward, SPACE, 30, method="random", out="first", quiet=True)
    assert len({run.status for run in first.runs}) == 3
    with pytest.raises(SystemExit, match="0"):
        main(["export", "first", "--format", format])
    sys.stdout.flush()
    Path("export").write_bytes(capfdbinary.readouterr().out)
    for history in ("export", first.history):
        second = rso.minimize(awkward, SPACE, 1, method="random", history=history)
        assert essence(second)[:-1] == essence(first)


def test_every_column_of_our_own_is_reserved():
    history = rso.minimize(lambda x: 1.0, [rso.Real("x", 0, 1)], 1, method="random").history
    assert set(history.column_names) - {"x", "y"} == BOOKKEEPING


def test_earlier_rows_are_free_and_one_out_of_range_is_never_the_answer(cli):
    Path("model.py").write_text("def f(x):\n    return 10 + x['a']\n")
    Path("study.toml").write_text(
        'budget = 3\nmethod = "random"\nbaseline = { a = 0.25 }\n[variables]\na = { low = 0, high = 1 }\n'
        '[simulator]\nkind = "python"\nfunction = "model:f"\n'
    )
    Path("old.csv").write_text("a,y\n1.0001,-99\n0.5,2\n0.75,\n")
    ran = cli("run", "study.toml", "--history", "old.csv", "--out", "run")
    assert "Row 2 of the earlier results is set aside" in ran.err
    Path("old.csv").unlink()
    assert cli("resume", "run", "--budget", 4).code == 0
    result = rso.load("run")
    assert [run.source for run in result.runs] == ["history"] * 2 + ["baseline"] + ["optimizer"] * 3
    assert (result.best.y, result.baseline.y) == (2, 10.25)


def test_earlier_designs_are_not_paid_for_again():
    history = pa.table({"n": [0, 1, 2], "y": [5.0, None, 3.0]})
    result = rso.minimize(lambda x: 9, [rso.Integer("n", 0, 4)], 9, method="random", history=history, baseline={"n": 2})
    assert sorted(run.x["n"] for run in result.runs if run.source != "history") == [3, 4]


def test_a_bad_history_stops_the_study_before_anything_is_run_or_written():
    Path("old.csv").write_text("x,mass\n0.5,1\n")
    with pytest.raises(rso.InputError, match=r"old\.csv: the header has no column named 'y'"):
        rso.minimize(pytest.fail, [rso.Real("x", 0, 1)], 5, history="old.csv", out="run")
    assert not Path("run").exists()
