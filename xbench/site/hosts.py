"""The runner's end of each backend's host process."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from multiprocessing.connection import Connection
from pathlib import Path
from shutil import rmtree
from typing import IO

import psutil

from xbench.errors import XbenchError, unknown
from xbench.plan.study import Study, is_file
from xbench.results.model import BackendInfo, Status
from xbench.site import linux
from xbench.trial.host import GROUP
from xbench.trial.messages import End, Failure, Spec
from xbench.version import VERSION

_BUILT_IN = ("tensorflow", "torch", "caffe2")
_LONGEST_IMPORT_S = 300


@dataclass(frozen=True)
class Source:
    """Where a backend comes from: an entry point's name or a file's path, and an interpreter (None: this one)."""

    backend: str
    python: str | None = None
    environment: str = ""


def installed() -> list[str]:
    names = {point.name for point in metadata.entry_points(group=GROUP)}
    return [name for name in _BUILT_IN if name in names] + sorted(names - set(_BUILT_IN))


def sources(study: Study) -> list[Source]:
    backends = study.backends or installed()
    short = {backend: Path(backend).stem if is_file(backend) else backend for backend in backends}
    for name in study.python:
        if name not in short.values():
            raise unknown("backend in --python", name, short.values())
    found = []
    for backend, name in short.items():
        if is_file(backend) and not os.path.isfile(backend):
            raise XbenchError(f"There is no plugin file {backend}.")
        if not is_file(backend) and name not in study.python and name not in installed():
            raise unknown("backend", name, installed())
        pythons: list[str | None] = [*study.python.get(name, [])] or [None]
        found += [Source(backend, python, str(n) if len(pythons) > 1 else "") for n, python in enumerate(pythons, 1)]
    return found


class Host:
    """Starts importing at once; `ready` waits for that to end. One that has died is started again when next needed."""

    def __init__(self, source: Source, cpus: list[int], log: IO[bytes], timeout: float) -> None:
        self.source, self.cpus, self.log, self.timeout = source, cpus, log, timeout
        self.scratch: Path | None = None
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        python = self.source.python or sys.executable
        ours, theirs = socket.socketpair()
        # -P keeps the working folder, which may hold a torch.py, off the module path.
        command = [python, "-P", "-m", "xbench.trial.host", str(theirs.fileno()), self.source.backend]
        with theirs:
            try:
                self.process = subprocess.Popen(
                    [*command, ",".join(map(str, self.cpus))],
                    stdin=subprocess.DEVNULL,
                    stdout=self.log,
                    stderr=self.log,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise XbenchError(f"Can't start the interpreter {python}: {error.strerror}.") from None
        self.line = Connection(ours.detach())

    def ready(self) -> BackendInfo:
        info: BackendInfo
        try:
            self._greet()
            self._await()
            info, scratch = self.line.recv()
            self.scratch = Path(scratch)
        except (EOFError, ConnectionError):
            info = self._unloaded("failed", f"import failed: the process {fate(self.process.wait())}")
        except TimeoutError:
            self.process.kill()
            info = self._unloaded("timeout", "its import made no progress")
        return replace(info, environment=self.source.environment)

    def _greet(self) -> None:
        try:
            self._await()
            version = self.line.recv_bytes().decode()
        except EOFError:
            if self.source.python is None:
                raise
            raise XbenchError(f"{self.source.python} can't run xbench. Install xbench {VERSION} there.") from None
        if version != VERSION:
            raise XbenchError(f"{self.source.python} has xbench {version}, but this is {VERSION}. Install the same.")

    def _await(self) -> None:
        """An import that uses the CPU is making progress."""
        idle = waited = used = 0.0
        while not self.line.poll(0.25):
            before, used = used, sum(psutil.Process(self.process.pid).cpu_times()[:4])
            idle, waited = 0 if used > before else idle + 0.25, waited + 0.25
            if idle > max(self.timeout, 2) or waited > max(self.timeout, _LONGEST_IMPORT_S):
                raise TimeoutError

    def _unloaded(self, status: Status, problem: str) -> BackendInfo:
        return BackendInfo(Path(self.source.backend).stem, status=status, problem=problem)

    def revive(self) -> Path:
        """Its scratch folder, once it is sure to be alive."""
        if self.process.poll() is not None:
            self.close()
            self._start()
            if (info := self.ready()).status != "ok":
                raise Failure(info.status, info.problem)
        assert self.scratch
        return self.scratch

    def fork(self, spec: Spec, channel: socket.socket, page: int) -> int:
        try:
            with self._lock, socket.fromfd(self.line.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as line:
                self.line.send(spec)
                socket.send_fds(line, [b"."], [channel.fileno(), page])
                return int(self.line.recv())
        except (EOFError, OSError):
            raise Failure("failed", f"its backend's host process {fate(self.process.wait())}") from None

    def end(self, trial: int, parent: "subprocess.Popen[bytes]") -> str:
        """Kill a trial and all that it started. Says how the trial had ended, for when it was dead already."""
        try:
            if parent is not self.process:
                raise EOFError
            with self._lock:
                self.line.send(End(trial))
                return f"the trial {fate(os.waitstatus_to_exitcode(self.line.recv()))}"
        except (EOFError, OSError):
            for pid in linux.session(trial):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return f"its backend's host process {fate(parent.wait())}"

    def close(self) -> None:
        self.line.close()
        if self.scratch is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
        if self.scratch:
            rmtree(self.scratch, ignore_errors=True)
        self.scratch = None


def fate(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    return f"was killed by {name}" + (", perhaps for lack of memory" if -code == signal.SIGKILL else "")
