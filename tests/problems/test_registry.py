import pytest

import rso_problems
from rso_ray import InputError


@pytest.mark.parametrize("name", rso_problems.names())
def test_every_problem_is_a_study_that_is_ready_to_run(name):
    study = rso_problems.study(name)
    assert study.problem == study.name == name
    assert study.evaluator is not None
    assert study.settings.budget > 0
    assert rso_problems.description(name)


def test_a_misspelt_problem_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'scpd'"):
        rso_problems.study("spcd")
