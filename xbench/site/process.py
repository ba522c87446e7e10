"""The runner's end of one trial: calls, the watchdog, and freezing."""

import logging
import math
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from shutil import rmtree
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from xbench.core import linux
from xbench.core.errors import XbenchError
from xbench.site import conditions
from xbench.site.hosts import Host
from xbench.trial import accelerators
from xbench.trial.counters import EPOCH_BEGAN, FROZEN, IS_ENDING, PASSES, RECORDS, SKIPPED, SharedCounters
from xbench.trial.failures import Failure
from xbench.trial.host import is_cleaner
from xbench.trial.server import Call, Checkpoint, Server, Spec, TrialServer
from xbench.trial.writes import Writes, named

_WATCH_S = 0.1
_STOP_POLL_S = 0.00005
# A process that is busy in a long system call stops only when that returns.
_MOST_STOP_S = 0.05


Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class TrialProcess(Generic[Server]):
    def __init__(self, host: Host, spec: Spec) -> None:
        self.host = host
        self.spec = spec
        self._parent = host.process
        self.answer: Any = None
        # This is called at each of a proof's checkpoints, and now and then between them.
        self.on_watch: Callable[[], None] | None = None
        self._frozen_at: float | None = None
        self._progress = (0.0, 0.0, 0.0)
        self._stalled_s = 0.0
        self._watched_at = 0.0
        self._exit_reason: str | None = None
        self._is_in_a_call = False
        self._began_at = linux.file_clock()
        page = linux.shared_page()
        ours, theirs = socket.socketpair()
        self._line = Connection(ours.detach())
        self._poller = select.poll()
        self._poller.register(self._line, select.POLLIN)
        try:
            self.counters = SharedCounters(page)
            self.pid = host.fork(spec, theirs, page)
        finally:
            theirs.close()
            os.close(page)
        self._processes = [self.pid]

    def call(
        self,
        method: Callable[Concatenate[Server, Arguments], Result],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Run a method of the trial's server, in its process. Raises the trial's `Failure`."""
        self.ask(method, *arguments, **keywords)
        result: Result = self.result()
        return result

    def result(self) -> Any:
        """Wait for the answer to the latest call."""
        while not self.wait(_WATCH_S):
            if self.on_watch:
                self.on_watch()
        return self.answer

    def ask(
        self,
        method: Callable[Concatenate[Server, Arguments], object],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> None:
        """Begin a call without waiting for its answer."""
        self.counters.reset()
        self._stalled_s = 0
        self._watched_at = self.counters.now()
        self._is_in_a_call = True
        self._send(Call(method, arguments, keywords))

    def wait(self, seconds: float) -> bool:
        """Wait that long at most, and tell whether the answer came. Raises the trial's `Failure`."""
        if not self._poller.poll(seconds * 1000):
            self._watch_for_stall()
            return False
        try:
            self.answer = self._line.recv()
        except (EOFError, OSError):
            raise Failure("failed", self._kill()) from None
        self._is_in_a_call = isinstance(self.answer, Checkpoint)
        if isinstance(self.answer, Failure):
            # Ending the trial will free what it had filled.
            conditions.require_room(self.answer.reason)
            raise self.answer
        if isinstance(self.answer, Checkpoint):
            if self.on_watch:
                self.on_watch()
            self._send(None)
            return False
        return True

    def has_an_accelerator_open(self) -> bool:
        # A framework that is shown no GPU may still have opened the driver, to look for one.
        return self.host.sees_gpus and accelerators.is_one_open(linux.process_tree(self.pid))

    def has_a_worker_outside_its_group(self) -> bool:
        """Tell whether a freeze, which stops the trial's process group, would leave a worker running."""
        outside = [pid for pid in linux.process_tree(self.pid) if linux.has_left_group(pid, self.pid)]
        return not all(map(is_cleaner, outside))

    def freeze(self) -> None:
        """Stop the trial, and then its clock.

        A process stops only once its main thread gets a CPU. If that thread sleeps while others keep every CPU busy, as
        in tf.data, they work on for milliseconds.
        """
        stopped_at = time.monotonic()
        give_up_at = stopped_at + _MOST_STOP_S
        self._signal(signal.SIGSTOP)
        for pid in self._processes:
            while stopped_at < give_up_at and linux.has_yet_to_stop(pid, group=self.pid):
                time.sleep(_STOP_POLL_S)
                stopped_at = time.monotonic()
        self._frozen_at = stopped_at

    def frozen_for(self) -> float:
        if self._frozen_at is None:
            return 0
        return time.monotonic() - self._frozen_at

    def thaw(self) -> None:
        # The next freeze needs this list. Making it takes time, which must not come out of a turn.
        self._processes = linux.session(self.pid)
        if self._frozen_at is not None:
            # Shared cores change speed apart, so a single thread that stayed on one would meet noise of its own.
            with linux.crowding_out(self.pid):
                self.counters.cells[FROZEN] += self.frozen_for()
                self._frozen_at = None
                self._signal(signal.SIGCONT)

    def close(self) -> None:
        """End the trial. A loader that is writing files completes them first, unless the user has pressed Ctrl-C."""
        if self._exit_reason is not None:
            return
        is_interrupted = isinstance(sys.exception(), KeyboardInterrupt)
        try:
            if not is_interrupted and self._written():
                self._let_it_finish()
        finally:
            self._kill()

    def _written(self) -> list[str]:
        """List the files that the trial has written in its unfinished epoch, or has written and still holds open."""
        writes = Writes(self.spec.job.title, self.spec.scratch, self.pid, self._began_at)
        return [file.path for file in writes.since(self.counters.cells[EPOCH_BEGAN] or math.inf)]

    def _let_it_finish(self) -> None:
        is_hung = self._stalled_s >= self.host.timeout
        if is_hung:
            return
        self.on_watch = None
        self.counters.cells[IS_ENDING] = 1
        self.thaw()
        if self._is_in_a_call:
            with suppress(Failure, XbenchError):
                self.result()
        if self._exit_reason is None and not self._is_in_a_call:
            with suppress(Failure, XbenchError):
                self.call(TrialServer.end)

    def _kill(self) -> str:
        """Kill the trial, name the files that this leaves unfinished, and say how the trial ended."""
        if self._exit_reason is None:
            unfinished = []
            if self.counters.cells[EPOCH_BEGAN]:
                self._signal(signal.SIGSTOP)
                unfinished = self._written()
            self._exit_reason = self.host.end(self.pid, self._parent)
            self._line.close()
            rmtree(self.spec.scratch, ignore_errors=True)
            self._warn_of(set(unfinished) - self.host.unfinished)
        return self._exit_reason

    def _warn_of(self, paths: set[str]) -> None:
        if not paths:
            return
        self.host.unfinished |= paths
        warning = (
            f"The {self.spec.job.title} was stopped while it was writing {named(paths)}. "
            "If that is a cache, it is incomplete: delete it before you train."
        )
        logging.getLogger("xbench").warning(warning)
        with suppress(OSError, ValueError):
            self.host.log.write(os.fsencode(warning + "\n"))

    def _watch_for_stall(self) -> None:
        now = self.counters.now()
        # A long gap means that xbench itself was suspended, which is no fault of the trial's.
        self._stalled_s += min(now - self._watched_at, 1)
        self._watched_at = now
        progress = self.counters.cells[PASSES], self.counters.cells[RECORDS], self.counters.cells[SKIPPED]
        if progress != self._progress:
            self._progress = progress
            self._stalled_s = 0
        if self._stalled_s >= self.host.timeout:
            conditions.require_room()
            raise Failure("timeout", f"no batch came for {self.host.timeout:g} s; raise --timeout if it is only slow")

    def _send(self, message: object) -> None:
        try:
            self._line.send(message)
        except OSError:
            raise Failure("failed", self._kill()) from None

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)
