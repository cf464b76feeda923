"""The manual's commands for SSH hosts and Ray jobs, typed on a laptop, with a worker that comes and goes."""

import os
import shutil
from pathlib import Path

import pytest

import rso_ray as rso
from rso_ray.journal import segment_paths

pytestmark = [pytest.mark.ray, pytest.mark.slow, pytest.mark.needs("ccx", "ip", "rsync", "sshd", "unshare")]

SSHD = "/usr/sbin/sshd -D -e -f /dev/null -h ~/.ssh/host -o PasswordAuthentication=no -o StrictModes=no"
# By default Ray gives a silent node a minute, and its autoscaler half a minute. RSO_TEST_PATIENT_RAY=1 keeps that.
IMPATIENT = """
export RAY_health_check_timeout_ms=5000 RAY_health_check_failure_threshold=2 RAY_gcs_rpc_server_reconnect_timeout_s=20
export AUTOSCALER_HEARTBEAT_TIMEOUT_S=12 AUTOSCALER_UPDATE_INTERVAL_S=2
"""
SCPD = "run --problem scpd --budget 8 --method sbo --workers 2 --out"


@pytest.fixture(scope="module")
def cluster(network, manual, check_out):
    """The worker refuses SSH, and so cannot join, until a test needs it."""
    laptop = network.laptop
    check_out(laptop.home)
    laptop.run(manual("ssh-keygen"))
    for host in (network.head, network.worker):
        shutil.copy(laptop.home / ".ssh/rso-cluster.pub", host.home / ".ssh/authorized_keys")
        with (host.home / ".bashrc").open("a") as file:
            file.write("" if os.environ.get("RSO_TEST_PATIENT_RAY") else IMPATIENT)
        host.run('ssh-keygen -t ed25519 -N "" -f ~/.ssh/host')
    network.head.start(SSHD)
    laptop.run(manual("ray up -y --disable-usage-stats deploy/ssh.yaml"))
    laptop.start(manual("ray dashboard"))
    laptop.run("for try in {1..240}; do (: </dev/tcp/127.0.0.1/8265) 2>/dev/null && break; sleep 0.5; done")
    return network


@pytest.fixture
def worker(cluster):
    if not cluster.worker.processes("sshd -D"):
        cluster.worker.start(SSHD)
    for name in ("started", "solved"):
        (cluster.worker.home / name).write_text("")
    yield cluster.worker
    (cluster.worker.home / "hold").unlink(missing_ok=True)


def check_complete(cluster, folder):
    """Each design was solved once, on the worker, and the head has the results and the best design's files."""
    result = rso.load(cluster.head.home / folder)
    assert [run.ok for run in result.runs] == [True] * 8
    assert sorted(cluster.worker.ledger("solved")) == sorted(Path(run.attempts[-1].folder) for run in result.runs)
    assert {attempt.node for attempt in result.attempts} == {"192.0.2.2"} and not cluster.head.ledger("started")
    assert (result.folder / "attempts" / Path(result.best.attempts[-1].folder).name / "plate.dat").exists()
    assert not (cluster.worker.home / folder).exists()
    return result


def test_ray_submit_waits_for_a_worker_and_the_results_come_home(cluster, manual, until, request):
    """It comes first, while there is no worker yet."""
    commands = cluster.laptop.start(manual("ray rsync-up deploy/ssh.yaml"))
    until(lambda: "to join the cluster" in cluster.laptop.log.read_text() or commands.poll() is not None)
    request.getfixturevalue("worker")
    cluster.laptop.finish(commands)
    assert rso.load(cluster.laptop.home / "runs/plate").best == check_complete(cluster, "runs/plate").best


def test_a_job_brings_its_git_ignored_mesh_and_goes_on_after_a_stop(cluster, worker, manual, until):
    (worker.home / "hold").touch()
    first = cluster.laptop.start(manual("ray job submit").replace("submit", "submit --submission-id first", 1))
    until(lambda: len(worker.ledger("started")) > 3 or first.poll() is not None)
    until(lambda: len(rso.load(cluster.head.home / "runs/plate-job").runs) == 3)
    cluster.laptop.run("ray job stop --address http://127.0.0.1:8265 first")
    until(lambda: not worker.processes("ccx|ray::Worker") and not cluster.head.processes("rso run|cluster.helper"))
    (worker.home / "hold").unlink()
    cluster.laptop.run(manual("ray job submit"))
    assert len(segment_paths(check_complete(cluster, "runs/plate-job").folder)) == 2


def submit(cluster, worker, until, how, out):
    """Starts a study, and returns once its first three runs are over and two more are in flight."""
    command = {
        "ray submit": f"ray submit deploy/ssh.yaml deploy/submit.py -- {SCPD} {out}",
        "job": f"ray job submit --address http://127.0.0.1:8265 -- rso {SCPD} '~/{out}' --address auto",
    }[how]
    (worker.home / "hold").touch()
    process = cluster.laptop.start(command)
    until(lambda: len(worker.ledger("started")) == 5 or process.poll() is not None)
    return process


def lost(cluster, out):
    return [attempt for attempt in rso.load(cluster.head.home / out).attempts if attempt.status == "lost"]


def test_a_worker_that_is_killed_halfway_and_returns_costs_the_runs_in_flight(cluster, worker, until):
    study = submit(cluster, worker, until, "ray submit", "runs/killed")
    worker.power_off()
    until(lambda: lost(cluster, "runs/killed"))
    (worker.home / "hold").unlink()
    cluster.boot(worker)
    worker.start(SSHD)
    cluster.laptop.finish(study)
    assert len(check_complete(cluster, "runs/killed").attempts) == 10


def test_runs_that_finish_on_a_worker_that_is_cut_off_are_collected_when_it_returns(cluster, worker, until):
    study = submit(cluster, worker, until, "job", "runs/cut")
    cluster.cut_off(worker)
    (worker.home / "hold").unlink()
    until(lambda: len(lost(cluster, "runs/cut")) == 2)
    cluster.connect(worker)
    cluster.laptop.finish(study)
    assert len(check_complete(cluster, "runs/cut").attempts) == 8


def test_a_sweep(cluster, worker, manual):
    cluster.laptop.run(manual("paper_study.py").replace("--repetitions 2 --budget 10", "--repetitions 1 --budget 6"))
    sweep = rso.load_sweep(cluster.head.home / "runs/paper")
    assert sweep.table["status"].to_pylist() == ["ok"] * 4
    assert len(worker.ledger("solved")) == 12 and not cluster.head.ledger("started")


def test_the_cluster_wants_its_token(cluster):
    status = "import requests; print('status', requests.get('http://127.0.0.1:8265/api/jobs/').status_code)"
    cluster.laptop.run(f'python -c "{status}"')
    assert "status 401" in cluster.laptop.log.read_text()


def test_stopping_ends_every_node_but_no_other_ray(cluster, worker, manual, until):
    own = "RAY_TMPDIR=/run/other ray start --head --node-ip-address=192.0.2.1 --port=7000 --num-cpus=0"
    quiet = "--include-dashboard=false --ray-client-server-port=7001 --dashboard-agent-listen-port=0"
    ours = [process for host in (cluster.head, worker) for process in host.processes("gcs_server |raylet |ray start")]
    cluster.head.run(f"{own} {quiet}")
    others = cluster.head.processes("(gcs_server|raylet) .*/run/other")
    cluster.laptop.run(manual("node.sh stop"))
    until(lambda: not any(process.is_running() for process in ours))
    assert ours and len(others) == 2 and all(process.is_running() for process in others)
