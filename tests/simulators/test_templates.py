import pytest
from hypothesis import given
from hypothesis import strategies as st

from rso_ray import Categorical, InputError, Integer, Real, Space
from rso_ray.simulators.templates import Template, command

NASTY = "x; touch pwned $(touch pwned) {{ a }} 'q\""


def render(source, **x):
    return Template("deck", source).render({"design": x, **x})


def test_columns_never_shift():
    line = render(
        "{{ a | width(10) }}{{ b | width(10) }}{{ n | width(10) }}|", a=1.0318823828959384e16, b=-1.23456789e-12, n=3
    )
    assert line == "1.03188e16-1.235e-12         3|"


def test_only_lines_that_hold_nothing_but_a_tag_vanish():
    assert (
        render("  {% for i in [1, 2] %}\r\n{{ i }}{% if i %},{% endif %}\r\n{% endfor %}\r\n${#v}")
        == "1,\r\n2,\r\n${#v}"
    )


@given(st.text(st.characters(exclude_characters="\0\r\n")))
def test_a_value_is_exactly_one_argument(text):
    words = command("run", "solve --name={{ label }} 'a b' {{ label }}")
    values = {"design": {"label": text}, "label": text}
    assert [word.render(values) for word in words] == ["solve", f"--name={text}", "a b", text]


def test_text_reaches_the_solver_as_text(solver, run):
    script = 'printf %s "$1" > argument; echo y = 1 > result.txt'
    space = Space([Categorical("label", [NASTY])])
    evaluator = solver(script, {"in.j2": b"\xb5m {{ label }}"}, space=space, run="./solve.sh {{ label }}")
    assert run(evaluator, {"label": NASTY}).ok
    assert (run.folder / "argument").read_text() == NASTY
    assert (run.folder / "in").read_bytes() == b"\xb5m " + NASTY.encode()
    assert not (run.folder / "pwned").exists()


@pytest.mark.parametrize(
    ("choice", "settings"),
    [
        (NASTY, {"files": {"go.j2": "#!/bin/bash\necho {{ label }}"}}),
        (NASTY, {"run": "sh -c 'echo {{ label }}'"}),
        ("steel\n*END STEP", {"files": {"deck.j2": "{{ label }}"}}),
    ],
)
def test_a_choice_that_would_become_code_is_refused(solver, choice, settings):
    with pytest.raises(InputError, match="the choice"):
        solver(space=Space([Categorical("label", ["fine", choice])]), **settings)


def test_arrays_and_names_with_spaces(solver, run):
    space = Space([Integer("n[0]", 0, 9), Integer("n[1]", 0, 9), Real("wall size", 0, 1)])
    evaluator = solver(files={"in.j2": "{{ n | sum }} {{ n[1] }} {{ design['wall size'] }}"}, space=space)
    run(evaluator, {"n[0]": 3, "n[1]": 4, "wall size": 0.5})
    assert (run.folder / "in").read_text() == "7 4 0.5"


def test_a_design_that_cannot_be_written_fails_alone(solver, run):
    evaluator = solver(files={"in.j2": "{{ 1 / (a - 5) }}"})
    assert "case/in.j2: float division" in run(evaluator, {"a": 5.0}).message
    assert run(evaluator).ok
