import csv
import io
import re

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rso_ray import Categorical, Real, Space
from rso_ray.goal import Goal
from rso_ray.tables import read_history, write_csv, write_parquet
from rso_ray.tables.columns import column_names

seeded = settings(max_examples=150)
awkward = st.text("=+-@'\";,\t\r\n a1.é", min_size=1, max_size=6)
floats = st.floats(-1e300, 1e300) | st.sampled_from([1.234, -12.345, 1.0318823828959384e16])


def written(table, write=write_csv):
    write(table, stream := io.BytesIO())
    return stream.getvalue()


def cells(table):
    return list(csv.reader(io.StringIO(written(table).decode(), newline="")))


def test_text_cannot_become_a_formula_and_negative_numbers_stay_numbers():
    table = pa.table({"=name": ["=1+1", "@SUM(A1)", "-45", "-45+1", " +x"], "y": [-1.5, -2e-30, None, 0.1, 3.0]})
    assert cells(table) == [
        ["'=name", "y"],
        ["'=1+1", "-1.5"],
        ["'@SUM(A1)", "-2e-30"],
        ["-45", ""],
        ["'-45+1", "0.1"],
        ["' +x", "3"],
    ]


def test_lists_and_encoded_text_are_written_as_guarded_text():
    table = pa.table({"selected": [["a", "b"], None], "kind": pa.array(["=a", None]).dictionary_encode()})
    assert cells(table)[1:] == [['["a", "b"]', "'=a"], ["", ""]]


@seeded
@given(awkward)
def test_no_separator_exposes_a_formula(text):
    for piece in re.split(r"[;\t\r\n]", cells(pa.table({"text": [text]}))[1][0]):
        assert not piece.lstrip(' "').startswith(tuple("=+-@")) or re.fullmatch(r"[+-][\d.]+", text)


@pytest.mark.parametrize("write", [write_csv, write_parquet])
@seeded
@given(
    names=st.lists(
        awkward.filter(str.strip) | st.sampled_from(["y", "Y", "status", "id"]), min_size=2, max_size=2, unique=True
    ),
    rows=st.lists(
        st.tuples(floats, awkward, floats | st.none()), min_size=1, max_size=5, unique_by=lambda row: row[:2]
    ),
)
def test_an_export_reads_back_exactly(write, names, rows):
    numbers, texts, results = zip(*rows, strict=True)
    goal = Goal(Space([Real(names[0], -1e300, 1e300), Categorical(names[1], sorted(set(texts)))]))
    variables, outputs = column_names(names, ["y"])
    table = {
        "id": range(len(rows)),
        **dict(zip(variables.values(), (numbers, texts), strict=True)),
        outputs["y"]: pa.array(results, pa.float64()),
        "status": ["timeout" if y is None else "ok" for y in results],
    }
    assert read_history(written(pa.table(table), write), goal).runs == [
        ({names[0]: number, names[1]: text}, None if y is None else {"y": y}) for number, text, y in rows
    ]


def test_clashing_names_get_columns_of_their_own():
    assert column_names(["y", "status", "output.y"], ["y", "drag"]) == (
        {"y": "y", "status": "variable.status", "output.y": "output.y"},
        {"y": "output.output.y", "drag": "drag"},
    )
