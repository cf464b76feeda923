import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import rso_problems
import rso_ray as rso
from rso_problems.function import box

TWENTY = box(20, -1, 1)


def saddle(x):
    return x["x1"] ** 2 + x["x2"] * x["x3"]


def verdicts(result, output=None):
    return {row["variable"]: row["verdict"] for row in result.importance(output).to_pylist()}


def test_a_pure_interaction_counts_and_the_answer_is_the_same_twice(cli):
    result = rso.minimize(saddle, TWENTY, 100, out="run")
    rows = result.importance().to_pylist()
    assert {row["variable"] for row in rows[:3]} == {"x1", "x2", "x3"}
    assert [row["verdict"] for row in rows] == ["matters"] * 3 + ["negligible"] * 17
    for row in rows[:3]:
        assert row["low"] <= {"x1": 4 / 9, "x2": 5 / 9, "x3": 5 / 9}[row["variable"]] <= row["high"]
    assert json.loads(cli("explain", "run", "--json").out) == rows


@pytest.mark.parametrize("budget", [1, 3, 8])
def test_with_too_few_runs_everything_is_undecided(budget):
    result = rso.minimize(saddle, TWENTY, budget)
    assert set(verdicts(result).values()) == {"undecided"}
    assert f"the study has {budget}." in repr(result.explanation)
    assert "Predicted" not in repr(result.explanation)


def test_with_pure_noise_everything_is_undecided():
    rng = np.random.default_rng(0)
    result = rso.minimize(lambda x: rng.normal(), TWENTY, 100)
    assert set(verdicts(result).values()) == {"undecided"}
    assert "The model of y is poor" in repr(result.explanation)
    assert result.explanation.nearby is None


def test_noise_counts_as_variation_that_no_variable_causes():
    rng = np.random.default_rng(0)
    result = rso.minimize(lambda x: 12**0.5 * x["x1"] + rng.normal(), box(3), 100, method="random")
    first = result.importance().to_pylist()[0]
    assert (first["variable"], first["verdict"]) == ("x1", "matters")
    assert 0.25 < first["low"] < 0.5 < first["high"] < 0.75


def test_a_constant_objective_is_explored_and_blamed_on_the_template(cli):
    result = rso.minimize(lambda x: 3.0, box(10), 25, out="run")
    assert np.ptp(result.space.encode([run.x for run in result.runs[10:]]), axis=0).min() > 0.5
    assert len({tuple(run.x.values()) for run in result.runs}) == 25
    assert set(verdicts(result).values()) == {"negligible"}
    for text in (cli("status", "run").out, cli("explain", "run").out, result.report().read_text("utf-8")):
        assert "Nothing had an effect: all 25 runs gave y = 3. Check that the template" in text


def test_fixed_variables_are_labelled_and_a_category_is_one_variable():
    space = [rso.Real("gap", 2, 2), rso.Categorical("only", ["a"]), rso.Categorical("c", ["p", "q", "r"]), *box(2)]
    result = rso.minimize(lambda x: x["gap"] * (x["c"] == "q") + x["x1"], space, 25, method="random")
    assert verdicts(result) == {"c": "matters", "x1": "matters", "x2": "negligible", "gap": "fixed", "only": "fixed"}
    assert result.importance()["share"][0].as_py() == pytest.approx((8 / 9) / (8 / 9 + 1 / 12), abs=0.03)


def test_what_earlier_results_cannot_show_is_undecided(imported):
    """One variable never moved, one level was never tried, and two variables moved only together."""
    a, b, inert = np.random.default_rng(0).random((3, 40))
    names = ["a", "b", "twin", "inert", "still"]
    columns = dict(zip(names, [a, b, b, inert, np.full(40, 0.3)], strict=True)) | {"c": ["p", "q"] * 20, "y": a + b}
    result = imported([*(rso.Real(name, 0, 1) for name in names), rso.Categorical("c", ["p", "q", "r"])], columns)
    doubtful = ["b", "twin", "still", "c"]
    assert verdicts(result) == {"a": "matters", "inert": "negligible"} | dict.fromkeys(doubtful, "undecided")
    assert [result.explanation.nearby.curves[name].allowed for name in ("still", "c")] == [[], []]


def test_each_output_has_verdicts_of_its_own(cli):
    def solve(x):
        return {"drag": x["x1"], "lift": x["x2"], "extra": x["x3"]} if x["x4"] < 0.9 else None

    result = rso.minimize(solve, box(4), 25, method="random", objective="drag", constraints="lift >= 0.5", out="run")
    mattering = [(row["output"], row["variable"]) for row in result.importance().to_pylist() if row["low"] > 0.01]
    assert mattering == [("drag", "x1"), ("lift", "x2")]
    assert "What matters for extra: x3 (100%)" in cli("explain", "run", "--output", "extra").out
    refused = cli("explain", "run", "--output", "lfit")
    assert (refused.code, refused.err) == (2, "error: the study has no output 'lfit'; did you mean 'lift'?\n")


def test_a_sweep_is_not_explained_but_its_runs_are_named(cli):
    rso.sweep(["branin"], ["random"], repetitions=1, budget=3, out="sweep", workers=1)
    refused = cli("explain", "sweep")
    assert refused.code == 2
    assert "runs/PROBLEM/METHOD/REPETITION" in refused.err


@pytest.mark.slow
@pytest.mark.needs("ccx")
def test_on_the_sandwich_plate_the_carbon_plies_matter_and_the_honeycomb_does_not():
    found = verdicts(rso.run_study(rso_problems.study("scpd").replace(budget=100), "run"))
    assert found["ply[0]"] == found["ply[18]"] == "matters"
    assert "matters" not in [found[f"ply[{i}]"] for i in range(3, 16)]


@pytest.mark.slow
def test_the_benchmark_knows_the_published_indices_and_runs(spawn):
    script = Path(__file__).parents[2] / "scripts/benchmarks/importance.py"
    benchmark = runpy.run_path(str(script))
    indices = benchmark["total_indices"](benchmark["FUNCTIONS"]["ishigami3_15"])
    assert sorted(indices[indices > 0]) == pytest.approx([0.2437, 0.4424, 0.5576], abs=0.005)
    out, err = spawn(script, "--problems", "morretal06", "--seeds", "1", "--no-peers").communicate()
    assert "| **All** | 28 / 2 | 0.0% | 100.0% | 0.0% | 100.0% |" in out, err
