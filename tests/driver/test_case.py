import pytest

import rso_ray as rso
from rso_ray.driver import case


def fingerprint(study):
    return case.fingerprint(rso.load_study(study.file).evaluator, study.out)


def test_the_staged_case_holds_what_attempts_need_as_real_files(gated):
    study = gated(gated=False, simulator='exclude = ["old"]')
    source = study.root / "case"
    for name in ("empty", "old", "__pycache__"):
        (source / name).mkdir()
    (study.root / "mesh").write_text("cells")
    (source / "mesh").symlink_to(study.root / "mesh")
    (source / "old/broken").symlink_to("nowhere")

    assert rso.run_study(rso.load_study(study.file), study.out).best is not None
    (staged,) = study.out.glob("cases/*")
    assert {path.name for path in staged.iterdir()} == {"__pycache__", "a.txt.j2", "empty", "mesh", "solve.sh"}
    assert not (staged / "mesh").is_symlink()


def test_changes_are_named(gated):
    study = gated()
    source = study.root / "case"
    for name in "abc":
        (source / name).write_text(name)
    before = fingerprint(study)
    (source / "a").rename(source / "d")
    (source / "b").chmod(0o755)
    (source / "c").touch()
    assert case.changes(before, fingerprint(study)) == [
        "case file a was removed",
        "case file b was changed",
        "case file d was added",
    ]


def test_a_run_directory_inside_the_case_is_refused(gated):
    study = gated()
    with pytest.raises(rso.InputError, match="inside the case"):
        rso.run_study(rso.load_study(study.file), study.root / "case/run")
    assert not (study.root / "case/run").exists()
