import itertools
import json
import math
import os
from pathlib import Path

import pytest

import rso_ray as rso

SQUARE = rso.Space([rso.Real("x", 0, 1), rso.Real("y", 0, 1)])
LINE = rso.Space([rso.Real("x", -10, 10)])


def bowl(x):
    return (x["x"] - 0.4) ** 2 + (x["y"] - 0.4) ** 2


def sequence(*values):
    """A function that gives these values in turn, and the last one ever after."""
    rest = itertools.chain(values, itertools.repeat(values[-1]))
    return lambda x: next(rest)


def test_one_worker_runs_in_memory_and_says_nothing(capfd):
    result = rso.minimize(bowl, SQUARE, budget=15, method="sbo")
    assert result.best.y == bowl(result.best.x) == min(result.history["output.y"].to_pylist()) < 0.01
    assert result.recommended is result.best and result.history.num_rows == 15
    assert result.folder is None and not list(Path().iterdir()) and capfd.readouterr() == ("", "")


def test_a_loaded_run_equals_the_one_that_was_returned(tmp_path):
    result = rso.minimize(bowl, SQUARE, budget=8, method="lasso1", out=tmp_path)
    assert rso.load(tmp_path).history == result.history
    assert result.runs[-1].proposal.fit_s > 0 and result.runs[-1].proposal.selected


def test_a_running_study_can_be_loaded(tmp_path):
    seen = []

    def look(x):
        seen.append(rso.load(tmp_path).status())
        return 0

    rso.minimize(look, SQUARE, budget=3, method="random", out=tmp_path)
    assert [(each["state"], each["completed"], each["pending"]) for each in seen] == [
        ("running", n, 1) for n in range(3)
    ]


def test_a_function_may_change_its_design_and_the_working_directory(tmp_path):
    def untidy(x):
        os.chdir(tmp_path)
        return x.pop("x")

    out = Path("run").absolute()
    rso.minimize(untidy, SQUARE, budget=3, method="random", out="run")
    assert [run.y == run.x["x"] for run in rso.load(out).runs] == [True] * 3


@pytest.mark.parametrize("failures_first", [0, 10])
def test_failures_are_recorded_and_never_repeated_or_called_best(failures_first):
    calls = itertools.count()

    def fragile(x):
        if next(calls) < failures_first:
            raise ArithmeticError("the mesh folded")
        return math.nan if x["x"] + x["y"] > 1 else bowl(x)

    result = rso.minimize(fragile, SQUARE, budget=40, method="sbo")
    assert len({tuple(run.x.values()) for run in result.runs}) == 40 and result.best.ok
    for run in result.runs[:failures_first]:
        assert run.status == "error" and "the mesh folded" in run.message and "Traceback" in run.log
    for run in result.runs[failures_first:]:
        assert run.status == ("not_finite" if sum(run.x.values()) > 1 else "ok")


def test_twenty_failures_stop_the_study_show_the_log_and_can_be_resumed(tmp_path, capfd):
    result = rso.minimize(lambda x: 1 / 0, SQUARE, budget=30, method="random", out=tmp_path)
    assert (len(result.runs), result.stopped.reason, result.best) == (20, "failures", None)
    assert "| ZeroDivisionError" in capfd.readouterr().err
    mended = rso.minimize(bowl, SQUARE, budget=30, method="random", out=tmp_path, resume=True)
    assert sum(run.ok for run in mended.runs) == 10


def test_a_missing_output_stops_the_study_at_once_with_the_run_recorded(tmp_path):
    with pytest.raises(rso.InputError, match=r"needs an output named 'drag', but got \['lift'\]"):
        rso.minimize(lambda x: {"lift": 1}, SQUARE, budget=9, objective="drag", method="random", out=tmp_path)
    result = rso.load(tmp_path)
    assert [run.status for run in result.runs] == ["no_output"] and result.stopped.reason == "error"


def test_fixed_variables_reach_the_function_and_the_history():
    space = rso.Space([rso.Real("a", 0, 1), rso.Real("b", 2, 2), rso.Categorical("c", ["only"])])
    result = rso.minimize(lambda x: x["a"] + x["b"] + len(x["c"]), space, budget=8, method="sbo")
    assert all(6 <= run.y <= 7 and set(run.proposal.selected) <= {"a"} for run in result.runs)
    assert result.history["b"].to_pylist() == [2] * 8 and result.history["c"].to_pylist() == ["only"] * 8


def test_a_space_smaller_than_the_budget_ends_normally():
    result = rso.minimize(lambda x: x["n"], [rso.Integer("n", 1, 4)], budget=10, method="random")
    assert (len(result.runs), result.best.y, result.stopped.reason) == (4, 1, "exhausted")


@pytest.mark.parametrize(("seen", "best", "miss"), [([-10, 5], 5, None), ([-10, -3], None, -3)])
def test_every_view_calls_only_a_feasible_run_best(tmp_path, cli, seen, best, miss):
    space = rso.Space([rso.Categorical("x", seen)])
    function = lambda x: {"f": x["x"], "g": x["x"]}  # noqa: E731
    result = rso.minimize(function, space, 2, objective="f", constraints="g >= 5", method="random", out=tmp_path)
    for view in (result, rso.load(tmp_path)):
        assert (view.best and view.best.y) == (view.recommended and view.recommended.y) == best
        assert (view.nearest_miss and view.nearest_miss.y) == miss
        assert sum(view.history["feasible"].to_pylist()) == len(view.pareto) == (best is not None)
    status = json.loads(cli("status", tmp_path, "--json").out)
    assert (status["best"] and status["best"]["y"], status["nearest_miss"] and status["nearest_miss"]["y"]) == (
        best,
        miss,
    )
    assert ("Best: f = 5" if best else "Nearest miss, not feasible: f = -3") in cli("status", tmp_path).out


def test_several_objectives_give_a_pareto_set():
    outputs = [{"drag": drag, "lift": lift} for drag, lift in [(2, 2), (1, 1), (3, 1), (2, 2), (3, 3)]]
    result = rso.minimize(sequence(*outputs), LINE, budget=5, objective=["drag", "-lift"], method="random")
    assert [run.id for run in result.pareto] == [1, 0, 4] and result.best.id == 1
    assert result.hypervolume == pytest.approx(2.2 * 0.2 + 1.2 + 0.2)
    assert "Pareto set of 3 designs" in str(result)


def test_the_baseline_runs_first_and_earlier_results_are_free():
    Path("old.csv").write_text("x,f\n1,1\n99,-5\n")
    options = {"objective": "f", "method": "random", "history": "old.csv"}
    result = rso.minimize(lambda x: abs(x["x"]), LINE, budget=3, baseline={"x": 7}, **options)
    assert [run.source for run in result.runs] == ["history", "baseline", "optimizer", "optimizer"]
    assert result.baseline.y == 7 and len(result.set_aside) == 1
    known = rso.minimize(lambda x: abs(x["x"]), LINE, budget=1, baseline={"x": 1}, **options)
    assert [run.source for run in known.runs] == ["history", "optimizer"] and known.baseline.y == 1


@pytest.mark.parametrize(
    ("values", "rule", "reason", "runs"),
    [
        ([5, 4, 3, 2, 1], {"target": 3}, "target", 3),
        ([1, 2, 3, 4, 5], {"target": 4, "objective": "-y"}, "target", 4),
        ([5, 6, 4, 4, None, 7], {"patience": 3}, "stagnation", 6),
        ([None] * 5 + [1], {"patience": 3}, "stagnation", 9),
    ],
)
def test_stopping_rules(values, rule, reason, runs):
    result = rso.minimize(sequence(*values), LINE, budget=50, method="random", **rule)
    assert (result.stopped.reason, len(result.runs)) == (reason, runs)


def test_the_time_limit_lets_the_running_design_finish(monkeypatch):
    from rso_ray.driver import stopping

    def an_hour_long(x):
        monkeypatch.setattr(stopping, "now", lambda earlier=stopping.now: earlier() + 3600)
        return 0

    result = rso.minimize(an_hour_long, LINE, budget=50, method="random", max_seconds=9000)
    assert (result.stopped.reason, len(result.runs)) == ("time", 3)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"budget": 0}, "budget"),
        ({"budget": None}, "budget"),
        ({"budget": 3, "wrokers": 2}, "workers"),
        ({"budget": 3, "method": "laso1"}, "lasso1"),
        ({"budget": 3, "history": "nowhere.csv"}, "nowhere.csv"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(options, named):
    with pytest.raises(rso.InputError, match=named):
        rso.minimize(bowl, SQUARE, out="run", **options)
    assert not list(Path().iterdir())
