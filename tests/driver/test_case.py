import pytest

import rso_ray as rso
from rso_ray.driver import case


def test_a_staged_case_has_real_files_and_no_run_directories(tmp_path):
    source = tmp_path / "case"
    for name in ("empty", ".git", "old run/journal"):
        (source / name).mkdir(parents=True)
    for name in ("study.toml", "old run/journal/lock", "../mesh"):
        (source / name).write_text("text")
    (source / "mesh").symlink_to(tmp_path / "mesh")
    (source / "loop").symlink_to(source)

    digests = case.fingerprint(source, without=[source / "study.toml"])
    case.stage(source, digests, tmp_path / "run")
    staged = tmp_path / "run" / case.staged_name(digests)
    assert sorted(path.name for path in staged.iterdir()) == ["empty", "mesh"] and not (staged / "mesh").is_symlink()
    assert case.fingerprint(staged) == digests


def test_changes_are_named(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)
    before = case.fingerprint(tmp_path)
    (tmp_path / "a").rename(tmp_path / "d")
    (tmp_path / "b").chmod(0o755)
    (tmp_path / "c").touch()
    assert case.changes(before, case.fingerprint(tmp_path)) == [
        "case file a was removed",
        "case file b was changed",
        "case file d was added",
    ]


def test_a_broken_link_is_named(tmp_path):
    (tmp_path / "mesh").symlink_to("nowhere")
    with pytest.raises(rso.InputError, match="mesh in the case"):
        case.fingerprint(tmp_path)
