import pickle
import shutil

import pytest

from rso_ray import InputError, Real, RsoError, Space

RESULT = "echo y = 1 > result.txt"


def test_a_pickled_evaluator_renders_runs_and_reads(solver, run, tmp_path):
    evaluator = pickle.loads(pickle.dumps(solver("cp in/put result.txt", {"in/put.j2": "y = {{ a * 2 }}"})))
    assert run(evaluator).outputs == evaluator.collect(run.folder).outputs == {"y": 5}
    assert evaluator.collect(tmp_path / "never") is None
    assert sorted(path.name for path in (tmp_path / "case").rglob("*")) == ["in", "put.j2", "solve.sh"]


@pytest.mark.parametrize("patterns", [{"failure": "diverged"}, {"success": "^converged"}])
def test_patterns_overrule_exit_code_zero(solver, run, patterns):
    evaluator = solver("echo drag 0.001; echo diverged", outputs={"drag": {"pattern": "drag"}}, **patterns)
    outcome = run(evaluator)
    assert (outcome.status, outcome.outputs, outcome.log) == ("error", {}, "drag 0.001\ndiverged")


@pytest.mark.parametrize(
    ("ending", "status"), [("exit 3", "ok"), ("kill -SEGV $$", "error"), ("kill -KILL $$", "lost")]
)
def test_success_overrules_an_exit_code_but_no_crash(solver, run, ending, status):
    assert (
        run(solver(f"{RESULT}; echo done; {ending}", success="done", outputs={"y": {"command": "echo 1"}})).status
        == status
    )


def test_a_failed_step_is_named_and_ends_the_attempt(solver, run):
    outcome = run(solver(f"{RESULT}; echo why >&2; exit 7", run=["./solve.sh", "touch later"]))
    assert (outcome.message, outcome.log) == ("./solve.sh exited with code 7", "why")
    assert not (run.folder / "later").exists()


def test_old_results_and_locks_are_not_inherited(solver, run):
    outcome = run(solver("test ! -e job.lck && echo started", {"result.txt": "y = 0", "job.lck": ""}))
    assert (outcome.status, outcome.log) == ("no_output", "started")
    assert "result.txt: the solver did not write this file" in outcome.message


def test_a_missing_match_is_named(solver, run):
    assert r"nothing matches the pattern 'y = (\S+)'" in run(solver("touch result.txt")).message


def test_a_missing_solver_stops_the_study(solver, run):
    with pytest.raises(RsoError, match="no program 'no-such-solver'"):
        run(solver(run="no-such-solver"))


def test_a_refused_licence_is_retried(solver, run):
    evaluator = solver("echo all seats taken; exit 1", licence_refused="seats taken")
    assert run(evaluator).status == "licence"
    assert evaluator.collect(run.folder) is None


def test_outputs_from_commands_and_from_the_latest_of_several_files(solver, run):
    outputs = {"y": {"command": "echo {{ a }}"}, "z": {"file": "t/*/z"}}
    evaluator = solver("mkdir -p t/9 t/10; echo 9 > t/9/z; echo 10 > t/10/z", outputs=outputs)
    assert run(evaluator).outputs == {"y": 2.5, "z": 10}
    assert (
        "output 'y': sh exited with code 2" in run(solver(outputs={"y": {"command": "sh -c 'echo 1; exit 2'"}})).message
    )


def test_prefix_cores_and_environment(solver, run):
    script = "echo y = $OMP_NUM_THREADS$FROM_PREFIX$SET > result.txt"
    evaluator = solver(script, cores=3, tokens=5, prefix="env FROM_PREFIX={{ cores + 1 }}", environment={"SET": 5})
    assert (run(evaluator).outputs, evaluator.cores, evaluator.tokens) == ({"y": 345}, 3, 5)


@pytest.fixture
def staged(solver, tmp_path):
    def stage(script):
        evaluator = solver(f"{script}\n{RESULT}", {"mesh/points": "original"}, shared="mesh")
        return evaluator.staged(shutil.copytree(evaluator.case, tmp_path / "staged"))

    return stage


def test_shared_inputs_are_linked_and_safe_even_from_root(staged, run, tmp_path):
    evaluator = staged(
        "test -L mesh/points || exit 1; echo x >> mesh/points; touch mesh/new; sed -i s/o/0/ mesh/points"
    )
    assert run(evaluator).ok
    assert (run.folder / "mesh/points").read_text() == "0riginal"
    for folder in ("case", "staged"):
        assert {p.name: p.read_text() for p in (tmp_path / folder / "mesh").iterdir()} == {"points": "original"}


def test_a_forced_write_to_a_shared_input_stops_the_study_for_good(staged, run, tmp_path):
    evaluator = staged("chmod u+w mesh/points; echo x >> mesh/points")
    for after in (evaluator, evaluator.staged(tmp_path / "staged")):
        with pytest.raises(RsoError, match="mesh/points was altered"):
            run(after)
    assert (tmp_path / "case/mesh/points").read_text() == "original"


def test_the_users_own_case_is_never_linked_to(solver, run, tmp_path):
    evaluator = solver(f"echo x >> mesh; {RESULT}", {"mesh": "original"}, shared="mesh").staged(tmp_path / "case")
    assert run(evaluator).ok
    assert (tmp_path / "case/mesh").read_text() == "original"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"files": {"in.j2": "{% if a > 9 %}{{ lable }}{% endif %}"}},
            "in.j2: 'lable' is not a variable; did you mean",
        ),
        ({"files": {"in.j2": "{% if a %}\n{% endif %}\n{{ a + }}"}}, "in.j2, line 3"),
        ({"files": {"in.j2": "{{ a[3] }}"}}, "in.j2"),
        ({"files": {"in.j2": "{{ a }}".encode("utf-16")}}, "save it as UTF-8"),
        ({"files": {"result.txt.j2": "y = 1"}}, "rendered input"),
        ({"files": {"solve.sh": "#!/bin/sh\r\n"}}, "Unix line ends"),
        ({"files": {"solve.sh": "true"}}, "chmod"),
        ({"run": "./solv.sh"}, "did you mean 'solve.sh'"),
        ({"run": "solve.sh"}, r"write \./solve.sh"),
        ({"run": "./solve.sh > log"}, "no shell"),
        ({"run": "./solve.sh {{ b }}"}, "simulator.run: 'b'"),
        ({"run": []}, "simulator.run"),
        ({"space": Space([Real("cores", 1, 9)]), "prefix": "env N={{ cores }}"}, "variables.cores: .* rename"),
        ({"space": Space([Real("design", 1, 9)])}, "variables.design: .* rename"),
        ({"case": "nowhere"}, "no folder"),
        ({"case": "."}, "holds the study file"),
        ({"shared": "mesh"}, "simulator.shared"),
        ({"timeot": 5}, "did you mean 'timeout'"),
        ({"timeout": -1}, "simulator.timeout"),
        ({"kind": "abacus"}, "did you mean 'abaqus'"),
        ({"outputs": {"y": {"set": "TIP", "column": "U3"}}}, "outputs.y"),
    ],
)
def test_a_bad_study_is_refused_before_any_run(solver, settings, cause):
    with pytest.raises(InputError, match=cause):
        solver(**settings)


def test_a_link_that_loops_is_refused(solver, write, tmp_path):
    write({"sub/file": ""})
    (tmp_path / "case/sub/up").symlink_to("..")
    with pytest.raises(InputError, match="link that loops"):
        solver()
