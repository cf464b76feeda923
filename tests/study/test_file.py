import json
import re

import pytest

from rso_ray import Categorical, InputError, Integer, Real, Space
from rso_ray.study import Study, differences, load_study, read_study

STUDY = """\
budget = 60
minimize = "drag"
constraints = ["lift >= 0.8"]

[variables]
angle = { low = -5, high = 15 }  # °
ribs = { low = 1, high = 12, type = "integer" }
slot = { choices = ["tôle", "open"], count = 2 }
"""
SIMULATOR = """
[simulator]
kind = "command"
case = "case"
run = "sh solve.sh"

[outputs]
drag = { file = "result.txt", pattern = 'drag (\\S+)' }
lift = { file = "result.txt", pattern = 'lift (\\S+)' }
"""


@pytest.fixture
def write(tmp_path):
    (tmp_path / "case").mkdir()
    (tmp_path / "case/solve.sh.j2").write_text("echo drag {{ angle }} lift {{ ribs }} > result.txt")

    def write(text, encoding="utf-8"):
        (tmp_path / "wing.toml").write_bytes(text.encode(encoding))
        return tmp_path / "wing.toml"

    return write


def test_a_study_without_a_simulator_has_no_evaluator(write):
    study = load_study(write(STUDY))
    slots = [Categorical(f"slot[{index}]", ["tôle", "open"]) for index in range(2)]
    assert study.space == Space([Real("angle", -5, 15), Integer("ribs", 1, 12), *slots])
    assert (study.name, study.settings.budget, study.evaluator) == ("wing", 60, None)
    assert study.goal.outputs == ("drag", "lift")


def test_a_study_with_a_simulator_can_evaluate(write, tmp_path):
    study = load_study(write(STUDY + SIMULATOR))
    x = {"angle": 2.5, "ribs": 3, "slot[0]": "open", "slot[1]": "open"}
    assert study.evaluator.run(x, tmp_path / "attempt").outputs == {"drag": 2.5, "lift": 3}


def test_minimize_and_maximize_combine(write):
    assert read_study(write('maximize = ["lift"]\n' + STUDY)).goal.objective == ("drag", "-lift")


def test_the_history_is_found_beside_the_file(write, tmp_path):
    assert read_study(write('history = "old.csv"\n' + STUDY)).settings.history == tmp_path / "old.csv"


@pytest.mark.parametrize(("slot", "slots"), [('"open"', ["open", "open"]), ('["tôle", "open"]', ["tôle", "open"])])
def test_a_baseline_gives_an_array_one_value_or_a_list(write, slot, slots):
    study = read_study(write(STUDY + f"[baseline]\nslot = {slot}\nribs = 2.0\nangle = 1"))
    assert repr(study.settings.baseline) == repr({"angle": 1.0, "ribs": 2, "slot[0]": slots[0], "slot[1]": slots[1]})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((STUDY, encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        (STUDY.replace("\n", "\r\n"), "utf-8"),
        (STUDY.replace("budget", "Budget").replace("variables", "VARIABLES").replace("integer", "Integer"), "utf-8"),
        (STUDY.replace("60", '"60"').replace("12", "12.0"), "utf-8"),
    ],
    ids=["bom", "utf-16", "windows", "crlf", "case", "numbers"],
)
def test_files_as_people_save_them_give_the_same_study(write, text, encoding):
    assert read_study(write(text, encoding)).definition() == read_study(write(STUDY)).definition()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget", "budgte", "unknown key 'budgte'; did you mean 'budget'?"),
        ("budget = 60", "budget = 60\nBudget = 6", "'budget' is given twice"),
        ("60", "0", "budget: should be greater than or equal to 1, not 0"),
        ("60", "true", "budget: give a number, not True"),
        ("60", "6,5", "not valid TOML"),
        ('"drag"', "“drag”", "minimize = “drag”\nPut text in straight quotes"),
        ("budget ", "budget\u00a0", "budget<U+00A0>= 60"),
        ("high = 15", "hihg = 15", "variables.angle: unknown key 'hihg'; did you mean 'high'?"),
        (", high = 15", "", "variables.angle: give either low and high"),
        ("count = 2", "low = 2", "variables.slot: give either low and high"),
        ("low = -5", "low = 20", "'angle': low (20.0) is above high (15.0); swap them"),
        ("low = -5", "low = nan", "variables.angle.low: should be a finite number"),
        ('"integer"', '"whole"', "variables.ribs.type: should be 'real', 'integer' or 'categorical'"),
        ("[variables]", "[variables]\nseed = 1", "variables.seed: move this line above [variables]"),
        ("[variables]", '[variables]\n"slot[1]" = { choices = [1] }', "duplicate variable name 'slot[1]'"),
        ("count = 2", "count = 10_000", "more than the limit of 10,000"),
        ('minimize = "drag"', "", 'such as minimize = "drag"'),
        ('minimize = "drag"', 'maximize = "darg"', "maximize: 'darg' is not in [outputs]; did you mean 'drag'?"),
        ('minimize = "drag"', 'maximize = "-drag"', "without its minus sign"),
        ("lift >=", "lfit >=", "constraint 'lfit >= 0.8': 'lfit' is no variable or output; did you mean 'lift'?"),
        ("[variables]", "[variables]\nlift = { choices = [1] }", "'lift' is both a variable and an output"),
        ("budget = 60", 'maximize = "lift"\ntarget = 1', "target: it is a value of one objective"),
        ("budget = 60", "baseline = { angel = 1 }", "baseline: 'angel' is not a variable; did you mean 'angle'?"),
        ("budget = 60", "baseline = { angle = 1 }", "baseline: the design has no value for 'ribs'"),
        ("budget = 60", 'baseline = { slot = ["open"] }', "baseline: 'slot' has 2 elements"),
        ('"lift >= 0.8"]', '"ribs > 1"]\nbaseline = { angle = 1, ribs = 1, slot = "open" }', "breaks the constraint"),
        pytest.param("60", "[" * 40 + "]" * 40, "deeper than the limit of 32", id="nested"),
        pytest.param("60", "[" * 50_000, "deeper than the limit of 32", id="brackets"),
        pytest.param("budget", "a." * 50_000 + "a", "deeper than the limit of 32", id="dotted"),
        pytest.param("60", " " * 2**21, "larger than the limit of 2 MiB", id="large"),
    ],
)
def test_a_mistake_is_named_with_its_file(write, old, new, message):
    path = write((STUDY + SIMULATOR).replace(old, new, 1))
    with pytest.raises(InputError, match=f"(?s)^{re.escape(str(path))}: .*{re.escape(message)}"):
        load_study(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.toml: cannot read it \(No such file"):
        load_study(tmp_path / "absent.toml")


def test_replace_checks_the_new_settings_and_leaves_the_others(write):
    study = read_study(write(STUDY)).replace(seed=3, budget=None)
    assert (study.settings.seed, study.settings.budget) == (3, 60)
    with pytest.raises(InputError, match="workers: should be greater than or equal to 1"):
        study.replace(workers=0)


def test_a_definition_is_json_and_rebuilds_the_study_without_its_files(write):
    path = write('baseline = { angle = 1, ribs = 1, slot = "open" }\n' + STUDY + SIMULATOR)
    study = read_study(path).replace(selector=json.loads)
    path.unlink()
    rebuilt = Study.from_definition(json.loads(json.dumps(study.definition())))
    assert (rebuilt.space, rebuilt.settings.selector) == (study.space, "json:loads")
    assert rebuilt.definition() == study.definition()


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("budget = 60", "budget = 90\nworkers = 4\npatience = 9", []),
        ("budget = 60", "seed = 1", ["seed changed from 0 to 1"]),
        ("high = 15", "high = 16", ["variables.angle.high changed from 15.0 to 16.0"]),
        ("count = 2", "count = 3", ["variables.slot[2] was added"]),
        ("0.8", "0.9", ["constraints changed from ['lift >= 0.8'] to ['lift >= 0.9']"]),
        ("sh solve", "bash solve", ["simulator.run changed from 'sh solve.sh' to 'bash solve.sh'"]),
    ],
)
def test_differences_name_what_makes_another_study(write, old, new, changes):
    before = read_study(write(STUDY + SIMULATOR)).definition()
    assert differences(before, read_study(write((STUDY + SIMULATOR).replace(old, new))).definition()) == changes


def test_the_order_of_variables_is_a_difference(write):
    before = read_study(write(STUDY)).definition()
    assert differences(before, before | {"variables": before["variables"][::-1]}) == ["variables: their order changed"]
