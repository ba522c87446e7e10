"""The runner's end of each backend's host process."""

import os
import random
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from shutil import rmtree
from typing import IO, TypeVar

import psutil

from xbench.core import linux
from xbench.core.errors import XbenchError, unknown
from xbench.core.version import VERSION
from xbench.results.model import BackendInfo
from xbench.site.options import Options
from xbench.trial import accelerators, allocator
from xbench.trial.failures import Failure
from xbench.trial.host import Begin, End, kill_session
from xbench.trial.server import Spec
from xbench.trial.source import Source

_LONGEST_IMPORT_S = 300
_POLL_S = 0.25


SomeSource = TypeVar("SomeSource", bound=Source)


def in_environments(sources: Sequence[SomeSource], pythons: Mapping[str, list[str]]) -> list[SomeSource]:
    """Give each source the interpreters that --python names for it, with a copy of the source for each."""
    names = [source.name for source in sources]
    for name in pythons:
        if name not in names:
            raise unknown("backend in --python", name, names)
    found = []
    for source in sources:
        own = pythons.get(source.name, [])
        if not own:
            found.append(source)
        elif len(own) == 1:
            found.append(replace(source, python=own[0]))
        else:
            for number, python in enumerate(own, 1):
                found.append(replace(source, python=python, environment=str(number)))
    return found


class Host:
    """A host starts importing at once, and `ready` waits for that. One that has died is started again when needed."""

    def __init__(self, source: Source, cpus: list[int], log: IO[bytes], options: Options, hash_seed: int = 0) -> None:
        """Start the host. Without a `hash_seed`, Python's hash seed is whatever the environment makes it."""
        self._environment = dict(os.environ)
        if hash_seed:
            self._environment["PYTHONHASHSEED"] = str(hash_seed)
        self._has_arrow_retain = source.retains_memory and allocator.ARROWS_VARIABLE not in os.environ
        if self._has_arrow_retain:
            self._environment[allocator.ARROWS_VARIABLE] = str(allocator.NEVER_PURGE)
        self._twin: Host | None = None
        self.source = source
        self.cpus = cpus
        self.log = log
        self.options = options
        self.timeout = options.timeout
        self.scratch: Path | None = None
        # These two are known once it is ready.
        self.sees_gpus = False
        self._has_started_a_gpu = False
        # The files that its trials were still writing when they ended.
        self.unfinished: set[str] = set()
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        python = self.source.python or sys.executable
        ours, theirs = socket.socketpair()
        # -P keeps the working folder, which may hold a torch.py, off the module path.
        command = [python, "-P", "-m", "xbench.trial", str(theirs.fileno())]
        # A library may size its thread pool by the CPUs that it finds as it is imported.
        with theirs, linux.pinned(self.cpus):
            try:
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=self.log,
                    stderr=self.log,
                    pass_fds=[theirs.fileno()],
                    env=self._environment,
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise XbenchError(f"Can't start the interpreter {python}: {error.strerror}.") from None
        self.line = Connection(ours.detach())
        # A host that has died already is noticed in `ready`.
        with suppress(ConnectionError):
            self.line.send(Begin(self.source, has_step=self.options.step is not None))

    def ready(self) -> BackendInfo:
        info: BackendInfo
        try:
            self._greet()
            self._await()
            info, scratch = self.line.recv()
            self.scratch = Path(scratch)
            self.sees_gpus = self.options.step is not None or not info.is_built_in
            self._has_started_a_gpu = self.sees_gpus and accelerators.has_started_a_runtime(self.process.pid)
        except (EOFError, ConnectionError):
            reason = f"import failed: the process {exit_reason(self.process.wait())}"
            info = self.source.unloaded(Failure("failed", reason))
        except TimeoutError:
            self.process.kill()
            info = self.source.unloaded(Failure("timeout", "its import made no progress"))
        return replace(info, environment=self.source.environment)

    def _greet(self) -> None:
        try:
            self._await()
            version = self.line.recv_bytes().decode()
        except (EOFError, ConnectionError):
            if self.source.python is None:
                raise
            raise XbenchError(f"{self.source.python} can't run xbench. Install xbench {VERSION} there.") from None
        if version != VERSION:
            raise XbenchError(f"{self.source.python} has xbench {version}, but this is {VERSION}. Install the same.")

    def _await(self) -> None:
        """Wait for the host's next message. Raise TimeoutError if its import stops using the CPU, or takes too long."""
        waited_s = idle_s = cpu_s = 0.0
        while not self.line.poll(_POLL_S):
            waited_s += _POLL_S
            idle_s += _POLL_S
            times = psutil.Process(self.process.pid).cpu_times()
            cpu_now_s = times.user + times.system + times.children_user + times.children_system
            if cpu_now_s > cpu_s:
                idle_s = 0
            cpu_s = cpu_now_s
            if idle_s > max(self.timeout, 2) or waited_s > max(self.timeout, _LONGEST_IMPORT_S):
                raise TimeoutError

    def _require_ready(self) -> None:
        info = self.ready()
        if info.status != "ok":
            raise Failure(info.status, info.problem, info.public_problem or "")

    def revive(self) -> Path:
        """Start the host again if it has died, and return its scratch folder."""
        if self.process.poll() is not None:
            self.close()
            self._start()
            self._require_ready()
        assert self.scratch
        return self.scratch

    def twin(self) -> "Host":
        """Return a second host of the same backend, in which strings hash differently."""
        if self._twin is None:
            self._twin = Host(self.source, self.cpus, self.log, self.options, random.randrange(1, 2**32))
            self._twin._require_ready()
        return self._twin

    def suits_a_fork(self, retains_memory: bool) -> bool:
        """Tell whether a trial can use this host's import. If not, it must make its own."""
        has_wrong_allocator = self._has_arrow_retain and not retains_memory
        return not (self._has_started_a_gpu or has_wrong_allocator)

    def fork(self, spec: Spec, channel: socket.socket, page: int) -> int:
        try:
            with self._lock, socket.fromfd(self.line.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as line:
                self.line.send(spec)
                socket.send_fds(line, [b"."], [channel.fileno(), page])
                return int(self.line.recv())
        except (EOFError, OSError):
            raise Failure("failed", f"its backend's host process {exit_reason(self.process.wait())}") from None

    def end(self, trial: int, parent: "subprocess.Popen[bytes]") -> str:
        """Kill a trial and all that it started. Say how the trial had ended, in case it was dead already."""
        if parent is self.process:
            with suppress(EOFError, OSError), self._lock:
                self.line.send(End(trial))
                return f"the trial {exit_reason(os.waitstatus_to_exitcode(self.line.recv()))}"
        # The host that forked it has died.
        kill_session(trial)
        return f"its backend's host process {exit_reason(parent.wait())}"

    def close(self) -> None:
        if self._twin:
            self._twin.close()
            self._twin = None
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


def exit_reason(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    if -code == signal.SIGKILL:
        return "was killed by SIGKILL, perhaps for lack of memory"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"
