"""The process that runs an attempt's commands, outlives its caller, and leaves no descendant behind.

It starts afresh for each attempt, so in place of `os`, `signal`, `stat` and `ctypes` it imports the C modules
behind them, which cost no time. Its job arrives on standard input, which the caller then holds open: end of file
means that the caller was interrupted or has died. Standard output closes when everything has ended.
"""

import _signal as signal
import marshal
import posix
import select
import sys
import time
from _stat import S_ISREG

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
    posix.replace(f"{folder}/{PENDING}", f"{folder}/{MARKER}")
    _sync(folder)


def _sync(path: str) -> None:
    descriptor = posix.open(path, posix.O_RDONLY)
    posix.fsync(descriptor)
    posix.close(descriptor)


class _Supervisor:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        posix.putenv("PATH", environment.get("PATH", "/bin:/usr/bin"))
        self.codes: dict[int, int] = {}
        self.interrupted = False
        self.signals: set[int] = set()
        self.wakeup, writer = posix.pipe()
        posix.set_blocking(writer, False)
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
        append = posix.O_WRONLY | posix.O_CREAT | posix.O_APPEND
        streams = [(0, "/dev/null", posix.O_RDONLY), (1, output, append), (2, LOG, append)]
        try:
            return posix.posix_spawnp(
                arguments[0],
                arguments,
                self.environment,
                file_actions=[(posix.POSIX_SPAWN_OPEN, *stream, 0o666) for stream in streams],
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
            numbers = posix.read(self.wakeup, 4096) if self.wakeup in ready else b""
            self.interrupted |= interruptible and (0 in ready or any(number in _STOP_SIGNALS for number in numbers))
        return pid in self.codes

    def reap(self) -> bool:
        """Collect the children that have exited, and say whether any are left."""
        try:
            while (child := posix.waitpid(-1, posix.WNOHANG))[0]:
                self.codes[child[0]] = posix.waitstatus_to_exitcode(child[1])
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
            for pid in filter(str.isdigit, posix.listdir("/proc")):
                if _parent(pid) == posix.getpid():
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
        posix.kill(pid, number)
    except OSError:
        return


def _detach(obey_permissions: bool) -> None:
    """Leave the caller's family, which Ray kills along with an actor, and adopt our own orphans."""
    if posix.fork():
        posix._exit(0)
    posix.setsid()
    if sys.platform == "linux":
        import _ctypes

        function = type("Function", (_ctypes.CFuncPtr,), {"_flags_": _ctypes.FUNCFLAG_CDECL})
        prctl = function(_ctypes.dlsym(_ctypes.dlopen(None), "prctl"))  # type: ignore[arg-type]
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        if obey_permissions:  # otherwise root writes to read-only files; other users have nothing to drop
            prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)


def _is_file(path: str) -> bool:
    return posix.access(path, posix.R_OK) and S_ISREG(posix.stat(path).st_mode)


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
        posix.remove(PENDING)
    else:
        for path in filter(_is_file, _expanded(job["results"])):
            _sync(path)
        write_marker(".", f'{{"codes": {codes}, "timed_out": {str(not exited).lower()}, "seconds": {seconds}}}')
    posix._exit(0)
