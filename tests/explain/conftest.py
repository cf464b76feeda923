import pyarrow as pa
import pytest

import rso_ray as rso
from rso_ray.driver.opening import open_run
from rso_ray.goal import Goal
from rso_ray.study import Study


@pytest.fixture
def imported(tmp_path):
    """A study that holds nothing but earlier results, given as columns."""

    def load(variables, columns, **goal):
        study = Study(Goal(rso.Space(variables), **goal)).replace(history=pa.table(columns))
        with open_run(study, tmp_path / "imported"):
            return rso.load(tmp_path / "imported")

    return load
