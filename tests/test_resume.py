import itertools
import shutil
from pathlib import Path

import pytest

import rso_ray as rso
from rso_ray.journal import segment_paths

SPACE = rso.Space([rso.Real("a", 0, 1), rso.Integer("n", 0, 9), rso.Categorical("c", ["p", "q"])])


class Counted:
    def __init__(self, interrupt_at=()):
        self.paid, self.calls, self.interrupt_at = [], itertools.count(), interrupt_at

    def __call__(self, x):
        if next(self.calls) in self.interrupt_at:
            raise KeyboardInterrupt
        self.paid.append(x)
        return None if x["n"] == 9 else (x["a"] - 0.3) ** 2 + x["n"] / 9 + (x["c"] == "q")


@pytest.mark.parametrize("method", ["sbo", "lasso1", "random", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, method):
    unbroken, by_budget, by_interrupt = Counted(), Counted(), Counted(interrupt_at=(7, 16))
    rso.minimize(unbroken, SPACE, 20, method=method)
    for budget in (7, 15, 20):
        rso.minimize(by_budget, SPACE, budget, method=method, out=tmp_path / "a", resume=True)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            rso.minimize(by_interrupt, SPACE, 20, method=method, out=tmp_path / "b", resume=True)
    result = rso.minimize(by_interrupt, SPACE, 20, method=method, out=tmp_path / "b", resume=True)
    assert unbroken.paid == by_budget.paid == by_interrupt.paid == [run.x for run in result.runs]
    assert result.runs[7].attempts[0].status == "lost"


def test_a_study_resumes_from_a_cut_anywhere(tmp_path):
    whole = rso.minimize(Counted(), SPACE, 3, method="random", out=tmp_path / "whole")
    data = segment_paths(whole.folder)[0].read_bytes()
    for size in range(0, len(data), 400):
        folder = shutil.copytree(whole.folder, tmp_path / str(size))
        segment_paths(folder)[0].write_bytes(data[:size])
        rso.minimize(Counted(), SPACE, 3, method="random", out=folder, resume=True, quiet=True)
        assert [run.x for run in rso.load(folder).runs] == [run.x for run in whole.runs]


def test_resuming_does_not_fit_once_per_run(tmp_path, monkeypatch):
    from rso_ray.optimizer import optimizer

    rso.minimize(Counted(), SPACE, 60, method="random", out=tmp_path)
    fits = []
    monkeypatch.setattr(optimizer, "learn", lambda *a, learn=optimizer.learn, **k: fits.append(a) or learn(*a, **k))
    rso.minimize(Counted(), SPACE, 61, method="sbo", out=tmp_path, resume=True, accept_changes=True)
    assert 1 <= len(fits) <= 2  # the proposal, and the recommendation


def test_nothing_overwrites_a_run_or_moves_into_a_used_folder(tmp_path):
    rso.minimize(Counted(), SPACE, 2, method="random", out=tmp_path / "run")
    with pytest.raises(rso.InputError, match="already holds a run"):
        rso.minimize(Counted(), SPACE, 2, method="random", out=tmp_path / "run")
    with pytest.raises(rso.InputError, match="is not a run"):
        rso.minimize(Counted(), SPACE, 2, method="random", out=tmp_path, resume=True)
    assert len(segment_paths(tmp_path / "run")) == 1 and not (tmp_path / "journal").exists()


def test_other_variables_are_never_mixed_in(tmp_path):
    rso.minimize(Counted(), SPACE, 2, method="random", out=tmp_path)
    wider = [rso.Real("a", 0, 2), *SPACE.variables[1:]]
    with pytest.raises(rso.InputError, match=r"variables\.a\.high changed from 1\.0 to 2\.0"):
        rso.minimize(Counted(), wider, 4, method="random", out=tmp_path, resume=True, accept_changes=True)


def test_an_interrupted_study_in_memory_is_saved(capfd):
    function = Counted(interrupt_at=[4])
    with pytest.raises(KeyboardInterrupt):
        rso.minimize(function, SPACE, 6, method="random")
    (folder,) = Path("rso-runs").iterdir()
    assert f"out={str(folder)!r}, resume=True" in capfd.readouterr().err
    assert len(rso.minimize(function, SPACE, 6, method="random", out=folder, resume=True).runs) == len(function.paid)


def test_another_function_is_pointed_out(tmp_path, capfd):
    rso.minimize(lambda x: 1, SPACE, 2, method="random", out=tmp_path)
    rso.minimize(lambda x: 2, SPACE, 3, method="random", out=tmp_path, resume=True)
    assert "source has changed" in capfd.readouterr().err


def test_a_baseline_that_is_added_later_is_evaluated_next(tmp_path):
    rso.minimize(Counted(), SPACE, 2, method="random", out=tmp_path)
    later = {"baseline": {"a": 0.5, "n": 1, "c": "p"}, "resume": True, "accept_changes": True}
    assert rso.minimize(Counted(), SPACE, 4, method="random", out=tmp_path, **later).baseline.id == 2
