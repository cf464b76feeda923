import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rso_ray import InputError
from rso_ray.expressions import parse

seeded = settings(max_examples=200)
VALUES = {"a": 2, "b": 3.0, "slot[1]": 5, "area m^2": 7, "µ": 0.5}


@pytest.mark.parametrize(
    ("text", "excesses"),
    [
        ("a + b <= 12", [-7]),
        ("a ≥ b", [1]),
        ("1 <= a <= b", [-1, -1]),
        ("2 * a^2 + 1 <= 0", [9]),
        ("a ** -1 <= −1", [1.5]),
        ("max(a, b) + abs(-a) <= sqrt(16)", [1]),
        ("slot[1] <= 'area m^2'", [-2]),
        ("µ + a <= 1", [1.5]),
        ("a +\n  b <= 0", [5]),
    ],
)
def test_the_excess_is_how_far_it_is_violated(text, excesses):
    assert [inequality.excess(VALUES) for inequality in parse(text)] == excesses


def test_only_a_strict_inequality_fails_at_its_limit():
    assert parse("a <= 2")[0].excess(VALUES) == 0
    assert parse("a < 2")[0].excess(VALUES) > 0
    assert parse("a > 2")[0].excess(VALUES) > 0


@pytest.mark.filterwarnings("error")
def test_undefined_and_huge_values_neither_raise_nor_hang():
    assert math.isnan(parse("sqrt(-a) <= 1")[0].excess(VALUES))
    assert parse("a / 0 <= 1")[0].excess(VALUES) == math.inf
    assert parse("9 ** 9 ** 9 ** 9 <= a")[0].excess(VALUES) == math.inf


terms = st.recursive(
    st.sampled_from([("a", 2.0), ("b", 3.0), ("0.25", 0.25)]),
    lambda inner: st.builds(
        lambda left, right, sign: (
            f"({left[0]} {sign} {right[0]})",
            {"+": left[1] + right[1], "-": left[1] - right[1], "*": left[1] * right[1]}[sign],
        ),
        inner,
        inner,
        st.sampled_from("+-*"),
    ),
    max_leaves=12,
)


@seeded
@given(terms)
def test_arithmetic_is_pythons_for_numbers_and_arrays(term):
    text, value = term
    [inequality] = parse(f"{text} <= zero")
    assert inequality.excess(VALUES | {"zero": 0}) == value
    assert inequality.excess({"a": np.full(2, 2), "b": 3, "zero": np.zeros(2)}).tolist() == [value] * 2


@pytest.mark.parametrize("code", ["open({!r}, 'w')", "__import__('os').mkdir({!r})", "[open({!r}, 'w') for _ in 'x']"])
def test_code_is_refused_and_never_run(code, tmp_path):
    with pytest.raises(InputError, match="use only names, numbers"):
        parse(code.format(str(tmp_path / "ran")) + " <= a")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((text, "write an inequality") for text in ["", "a", "a == 1", "a =< 1", "a <= 1,5", "a < 1 and b < 1"]),
        *((text, "use only names") for text in ["a.real <= 1", "a % 2 <= 1", "min(a) <= 1", "a <= 1j", "a[b] <= 1"]),
        ("1 <= 2", "names no variable"),
        pytest.param("a+" * 600 + "a <= 1", "nests more than 500", id="deep"),
        pytest.param("(" * 3000 + "a" + ")" * 3000 + " <= 1", "write an inequality", id="brackets"),
        pytest.param("a" * 10_001, "at most 10,000 characters", id="long"),
    ],
)
def test_anything_else_is_an_error(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@seeded
@given(st.lists(st.sampled_from([*"ab1+-*/^()[],.'\0é ", "<=", ">", "min", "sqrt", "1e999"]), max_size=8).map("".join))
def test_any_text_is_refused_or_can_be_evaluated(text):
    with contextlib.suppress(InputError):
        for inequality in parse(f"{text} <= a"):
            assert isinstance(inequality.excess(dict.fromkeys(inequality.names, 1.0)), float)
