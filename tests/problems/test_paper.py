import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from rso_problems.paper import FUNCTIONS

REFERENCE = json.loads(Path(__file__).with_name("paper_values.json").read_text())["functions"]

pytestmark = pytest.mark.parametrize("name", REFERENCE)


def value(name, x):
    function = FUNCTIONS[name]
    return function(function.space.validate(dict(zip(function.space.names, x, strict=True))))


def test_values_match_the_library(name):
    assert [value(name, x) for x in REFERENCE[name]["x"]] == pytest.approx(REFERENCE[name]["y"], abs=1e-10)


def test_the_minimum_is_reached(name):
    assert value(name, REFERENCE[name]["minimizer"]) == pytest.approx(FUNCTIONS[name].minimum, abs=1e-6)


def test_exactly_the_active_variables_have_an_effect(name):
    function = FUNCTIONS[name]
    x = function.space.decode(function.space.sample(1, np.random.default_rng(0))[0])
    assert tuple(key for key in x if function({**x, key: 0.123}) != function(x)) == function.active


def test_it_can_be_sent_to_a_worker(name):
    x = dict.fromkeys(FUNCTIONS[name].space.names, 0.3)
    assert pickle.loads(pickle.dumps(FUNCTIONS[name]))(x) == FUNCTIONS[name](x)
