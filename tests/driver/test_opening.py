"""Results never land in the copy of the working folder that a Ray job runs in."""

import pytest

import rso_ray as rso

RUN = ["run", "--problem", "moon10hd", "--method", "random", "--budget", 2]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    folder = tmp_path / "ray/session_1/runtime_resources/working_dir_files/_ray_pkg_1"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    return folder


def test_a_folder_in_the_copy_is_refused(copy, cli):
    ran = cli(*RUN, "--out", "runs/moon")
    assert ran.code == 2 and "which Ray deletes" in ran.err and "~/rso-runs/moon" in ran.err
    with pytest.raises(rso.InputError, match="which Ray deletes"):
        rso.sweep(["moon10hd"], ["random"], 1, 2, out="sweep", workers=1)
    assert not list(copy.iterdir())


def test_the_default_folder_is_at_home(copy, cli, tmp_path):
    assert cli(*RUN).code == 0
    (folder,) = (tmp_path / "rso-runs").iterdir()
    assert len(rso.load(folder).runs) == 2 and not list(copy.iterdir())
