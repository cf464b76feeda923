"""The process that runs an attempt's commands, outlives its caller, and leaves no descendant behind.

It starts afresh for each attempt, so it imports only what costs no time. Its job arrives on standard input,
which the caller then holds open: end of file means that the caller was interrupted or has died. Standard output
closes when everything has ended.
"""

import _signal as signal  # the public module imports enum, which would double the start-up time
import marshal
import os
import select
import sys
import time

LOG = "solver.log"
MARKER = ".rso-finished"  # its presence defines a finished attempt
PENDING = ".rso-running"  # becomes the marker, or is removed
NOT_STARTED = 127

TERMINATE_SECONDS = 1.0  # for mpirun, srun and container clients to pass SIGTERM on
STOP_COMMAND_SECONDS = 30.0

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER, _CAP_DAC_OVERRIDE = 24, 36, 1


def write_marker(folder: str, text: str) -> None:
    """Whole or not at all, and on the disk before this returns."""
    with open(f"{folder}/{PENDING}", "w") as file:
        file.write(text)
    _sync(f"{folder}/{PENDING}")
    os.replace(f"{folder}/{PENDING}", f"{folder}/{MARKER}")
    _sync(folder)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


class _Supervisor:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        os.environ["PATH"] = environment.get("PATH", os.defpath)
        self.codes: dict[int, int] = {}
        self.interrupted = False
        self.signals: set[int] = set()
        self.wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, lambda number, _: self.signals.add(number))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def run(self, steps: list, stop: list[str] | None, timeout: float) -> tuple[list[int], bool]:
        """The exit codes of the steps, up to the first that fails, and whether the last one ended by itself."""
        deadline = time.monotonic() + timeout
        codes: list[int] = []
        for arguments, output, tolerated in steps:
            pid = self.start(arguments, output)
            if pid is not None and not self.wait(pid, deadline, interruptible=True):
                self.end(pid, stop)
                return codes, False
            codes.append(NOT_STARTED if pid is None else self.codes.pop(pid))
            if codes[-1] not in tolerated:
                break
        return codes, True

    def start(self, arguments: list[str], output: str = LOG) -> int | None:
        append = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        streams = [(0, os.devnull, os.O_RDONLY), (1, output, append), (2, LOG, append)]
        try:
            return os.posix_spawnp(
                arguments[0],
                arguments,
                self.environment,
                file_actions=[(os.POSIX_SPAWN_OPEN, *stream, 0o666) for stream in streams],
                setpgroup=0,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT),
            )
        except OSError as error:
            with open(LOG, "a") as log:
                log.write(f"cannot start {arguments[0]}: {error.strerror}\n")
            return None

    def wait(self, pid: int, deadline: float, interruptible: bool = False) -> bool:
        """Whether `pid` has exited. An exit that coincides with an interruption still counts."""
        while self.reap() and pid not in self.codes:
            remaining = deadline - time.monotonic()
            if remaining <= 0 or (interruptible and self.interrupted):
                break
            ready, _, _ = select.select([self.wakeup, 0][: 1 + interruptible], [], [], min(remaining, 3600))
            numbers = os.read(self.wakeup, 4096) if self.wakeup in ready else b""
            self.interrupted |= interruptible and (0 in ready or any(number in _STOP_SIGNALS for number in numbers))
        return pid in self.codes

    def reap(self) -> bool:
        """Collect the children that have exited, and say whether any are left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self.codes[child[0]] = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return False
        return True

    def end(self, pid: int, stop: list[str] | None) -> None:
        """Ask in the solver's own way, then with SIGTERM, so that it can give back its licences."""
        if stop and (stopper := self.start(stop)):
            deadline = time.monotonic() + STOP_COMMAND_SECONDS
            if self.wait(stopper, deadline) and self.codes[stopper] == 0:
                self.wait(pid, deadline)
        _kill(-pid, signal.SIGTERM)
        self.wait(pid, time.monotonic() + TERMINATE_SECONDS)
        _kill(-pid, signal.SIGKILL)

    def kill_descendants(self) -> None:
        """Each orphan becomes our child, so killing children until there are none reaches them all."""
        while self.reap() and sys.platform == "linux":
            for pid in filter(str.isdigit, os.listdir("/proc")):
                if _parent(pid) == os.getpid():
                    _kill(int(pid), signal.SIGKILL)
            time.sleep(0.005)


def _parent(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def _kill(pid: int, number: int) -> None:
    try:
        os.kill(pid, number)
    except OSError:
        return


def _detach(obey_permissions: bool) -> None:
    """Leave the caller's family, which Ray kills along with an actor, and adopt our own orphans."""
    if os.fork():
        os._exit(0)
    os.setsid()
    if sys.platform == "linux":
        import ctypes

        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        if obey_permissions:  # otherwise root writes to read-only files; other users have nothing to drop
            prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)


def _expanded(patterns: list[str]) -> list[str]:
    if not any("*" in pattern for pattern in patterns):
        return patterns
    import glob  # slow to import, so only when needed

    return [path for pattern in patterns for path in glob.glob(pattern)]


def main() -> None:
    job = marshal.load(sys.stdin.buffer)
    _detach(job["obey_permissions"])
    supervisor = _Supervisor(job["environment"])
    start = time.monotonic()
    try:
        codes, exited = supervisor.run(job["steps"], job["stop"], job["timeout"])
    finally:
        seconds = time.monotonic() - start
        supervisor.kill_descendants()
    # A node that shuts down signals the solver too, so what that then left is neither its result nor its failure.
    if (not exited and supervisor.interrupted) or supervisor.signals.intersection(_STOP_SIGNALS):
        os.remove(PENDING)
    else:
        for path in filter(os.path.isfile, _expanded(job["results"])):
            _sync(path)
        write_marker(".", f'{{"codes": {codes}, "timed_out": {str(not exited).lower()}, "seconds": {seconds}}}')
    os._exit(0)
