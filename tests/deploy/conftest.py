"""Three hosts on this machine, each with its own processes, home and temporary folder, and no route out."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

import psutil
import pytest

CHECKOUT = Path(__file__).parents[2]
ADDRESSES = {"laptop": "192.0.2.9", "head": "192.0.2.1", "worker": "192.0.2.2"}  # as in deploy/ssh.yaml
ENVIRONMENT = {
    "HOME": "/run/home",
    "PATH": os.pathsep.join(["/run/home/bin", str(Path(sys.executable).parent), "/usr/bin", "/usr/sbin"]),
    "TMPDIR": "/run/tmp",
    "RAY_TMPDIR": "/run/tmp",
    "LANG": "C.UTF-8",
    "OPENBLAS_NUM_THREADS": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1",
}
ETC = {
    "passwd": "root:*:0:0::/run/home:/bin/bash\nrso:*:0:0::/run/home:/bin/bash\nsshd:*:100:65534::/:/bin/false\n",
    "hosts": "127.0.0.1 localhost\n" + "".join(f"{address} {name}\n" for name, address in ADDRESSES.items()),
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "resolv.conf": "",
    "profile": "",
}
# The first process stays, to reap orphans.
BOOT = """
hostname "$1" && ip link set lo up
for file in etc/*; do mount --bind "$file" "/$file"; done
mount --no-mtab --bind . /run
echo up
sleep infinity & wait
"""
# Notes each run in the host's own ledger. While ~/hold exists, runs after the third wait.
CCX = """#!/bin/sh
echo "$PWD" >> ~/started
head -n 3 ~/started | grep -qxF "$PWD" || while [ -e ~/hold ]; do sleep 0.1; done
/usr/bin/ccx "$@" && echo "$PWD" >> ~/solved
"""


class Host:
    def __init__(self, name, root):
        self.name, self.root, self.home = name, root, root / "home"
        self.log, self.commands = root / "log", []
        files = {f"etc/{name}": text for name, text in ETC.items()} | {
            "home/.bashrc": "".join(f"export {name}={value}\n" for name, value in ENVIRONMENT.items()),
            "home/ray_bootstrap_config.yaml": "{}",  # or Ray would ask the clouds' metadata addresses where it is
            "home/bin/ccx": CCX,
            "home/started": "",
            "home/solved": "",
        }
        for folder in ("etc", "tmp", "sshd", "munge", "home/bin", "home/.ssh"):
            (root / folder).mkdir(parents=True)
        for file, text in files.items():
            (root / file).write_text(text)
        (self.home / "bin/ccx").chmod(0o755)

    def boot(self):
        namespaces = ["--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        command = ["unshare", *namespaces, "bash", "-ec", BOOT, "boot", self.name]
        self.process = subprocess.Popen(command, cwd=self.root, env=ENVIRONMENT, stdout=PIPE, stderr=STDOUT)
        assert (line := self.process.stdout.readline()) == b"up\n", line
        (self.first,) = psutil.Process(self.process.pid).children()

    def power_off(self):
        """The kernel ends all of a host's processes with its first."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self.first.kill()
        self.process.communicate()
        for command in self.commands:
            command.wait()

    def start(self, script, folder="~"):
        enter = ["nsenter", f"--target={self.first.pid}", "--net", "--uts", "--pid", "--mount"]
        with self.log.open("a") as log:
            print("$", script, file=log, flush=True)
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = [*enter, "bash", "-ec", f"cd {folder}\n{script}"]
            self.commands.append(subprocess.Popen(command, env=ENVIRONMENT, **streams))
        return self.commands[-1]

    def run(self, script, folder="~"):
        self.finish(self.start(script, folder))

    def finish(self, command):
        assert command.wait(900) == 0, self.log.read_text()[-4000:]

    def ip(self, *commands):
        """Unlike `run`, it sees every host's process id."""
        enter = ["nsenter", f"--target={self.first.pid}", "--net", "ip", "-batch", "-"]
        subprocess.run(enter, input="\n".join(commands), text=True, env=ENVIRONMENT, check=True)

    def ledger(self, name):
        """The attempts that CalculiX has "started" or "solved" here, by their folders."""
        return [Path(line) for line in (self.home / name).read_text().splitlines()]

    def processes(self, holding):
        found = []
        for process in psutil.process_iter(["cmdline"]):
            with contextlib.suppress(OSError):
                ours = Path(f"/proc/{process.pid}/ns/pid").samefile(f"/proc/{self.first.pid}/ns/pid")
                found += [process] if ours and re.search(holding, " ".join(process.info["cmdline"] or ())) else []
        return found


class Network:
    """The switch is inside the laptop's namespace, so this machine's own network is never touched."""

    def __init__(self, root):
        self.laptop, self.head, self.worker = self.hosts = [Host(name, root / name) for name in ADDRESSES]

    def boot(self, host):
        host.boot()
        if host is self.laptop:
            host.ip("link add eth0 type bridge")
        else:
            # A host that boots again keeps its hardware address, but its old cable may not be gone yet.
            host.cable, hardware = f"to{host.first.pid}", f"02:00:00:00:00:0{self.hosts.index(host)}"
            peer = f"peer name eth0 address {hardware} netns {host.first.pid}"
            self.laptop.ip(f"link add {host.cable} address 06{hardware[2:]} up type veth {peer}")
            self.connect(host)
        host.ip(f"address add {ADDRESSES[host.name]}/24 dev eth0", "link set eth0 up")

    def connect(self, host):
        self.laptop.ip(f"link set {host.cable} master eth0")

    def cut_off(self, host):
        self.laptop.ip(f"link set {host.cable} nomaster")


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root, to make network namespaces")
    network = Network(tmp_path_factory.mktemp("hosts"))
    with contextlib.ExitStack() as cleanup:
        for host in network.hosts:
            cleanup.callback(host.power_off)
            network.boot(host)
        yield network


@pytest.fixture(scope="session")
def manual():
    """The one block of commands in the manual that holds some text."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (CHECKOUT / "docs/clusters.md").read_text("utf-8"), re.M | re.S)

    def find(text):
        (block,) = (block for block in blocks if text in block)
        return block

    return find


@pytest.fixture(scope="session")
def check_out(manual):
    """Puts what the manual's commands need into a folder, with a short study whose mesh git ignores."""

    def into(folder):
        for name in ("deploy", "scripts", "problems/rso_problems/scpd"):
            shutil.copytree(CHECKOUT / name, folder / name)
        subprocess.run(["sh", "-ec", manual("cp -r")], cwd=folder, check=True)
        (folder / "plate/.gitignore").write_text("mesh.inp\n")
        study = folder / "plate/study.toml"
        study.write_text(re.sub(r"(?m)^budget = .*", 'budget = 8\nmethod = "random"', study.read_text()))

    return into
