"""A trial: one process that runs one pipeline, and does what the runner asks."""

import gc
import inspect
import os
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from xbench import scenarios
from xbench.errors import XbenchError, not_installed
from xbench.plugin import Backend, Unsupported
from xbench.records import Hashes
from xbench.scenarios.batches import Batches
from xbench.site import linux
from xbench.trial import allocator, network, proof, survey
from xbench.trial.board import RECORDS, Board
from xbench.trial.goals import Goal, Survey, Timing
from xbench.trial.messages import Built, Call, Checkpoint, Delivery, Failure, Limit, Spec
from xbench.trial.passes import Feed
from xbench.trial.timing import Consumer, oversleep

_ONE_SHOT = Failure(
    "failed",
    "returned a one-shot iterator, which can't give a second pass; make the function a generator (yield from ...), "
    "or return something that can be iterated again",
)


class Subject:
    """Its public methods are what a `Call` can name."""

    def __init__(self, backend: Backend, spec: Spec, runner: Connection, board: Board) -> None:
        self.backend = backend
        self.spec = spec
        self.runner = runner
        self.board = board
        self.function = backend._pipelines[spec.scenario, spec.pipeline].function
        self.each_pass = spec.builds_each_pass or inspect.isgeneratorfunction(inspect.unwrap(self.function))
        self.built: Any = None
        # What a drain returned, kept so that its teardown is not timed.
        self.drained: object = None
        self.has_delivered = False
        self.auditor: proof.Auditor | None = None
        # The pass that `next_hashes` is reading.
        self.watched: Iterator[Any] | None = None
        feed = Feed(self._source, self._form().count, spec.records)
        if spec.step_ms:
            step_s = spec.step_ms / 1000 / spec.workload.batch_size
            feed = replace(feed, step_s_per_record=step_s, oversleep_s=oversleep())
        self.consumer = Consumer(feed, board)

    def build(self) -> Built:
        began = time.monotonic()
        if self.spec.servers:
            # The start hook is left out: a pipeline forks its servers before the framework's first op.
            network.close_ports(self.spec)
        elif self.backend._start:
            self.backend._start()
        started = time.monotonic()
        self.rebuild()
        return Built(started - began, time.monotonic() - started)

    def rebuild(self) -> None:
        self.consumer.abandon_pass()
        if self.built is not None:
            self.built = None
            gc.collect()
        if not self.each_pass:
            self.built = self._call()

    def prove(self, records: int, sampled: bool, limit: Limit | None = None) -> Delivery:
        def checkpoint() -> None:
            if sampled:
                self.runner.send(Checkpoint())
                self.runner.recv()

        self.auditor = proof.Auditor(self.spec, self._form(), self.board, checkpoint)
        delivery = self.auditor.audit(self._source(), records, limit)
        if self.has_delivered and not delivery.records and isinstance(self.built, Iterator):
            raise _ONE_SHOT
        self.has_delivered = delivery.records > 0
        return delivery

    def next_hashes(self, records: int) -> Hashes | None:
        """Of about that many more records of one pass; fewer at its end. None if the pipeline raises."""
        hashes = np.empty(0, np.uint64)
        try:
            if self.watched is None:
                self.watched = (batch for batch in self._source())
            for batch in self.watched:
                hashes = np.concatenate([hashes, self._form().hashes(batch)])
                self.board.cells[RECORDS] += 1
                if len(hashes) >= records:
                    break
        except Exception:
            return None
        return hashes

    def survey(self, seconds: float, epoch_records: int, warm: bool) -> Survey:
        """With `warm`, a short pass is surveyed a second time, since the first pays for one-off work."""
        began = self.board.now()
        found = survey.survey(self.consumer, seconds, epoch_records)
        if warm and self.consumer.is_between_passes and self.board.now() - began < 1:
            return survey.survey(self.consumer, seconds, epoch_records)
        return found

    def time(self, goal: Goal) -> Timing:
        return self.consumer.run(goal)

    def time_each(self, goals: Sequence[Goal]) -> list[Timing]:
        return [self.consumer.run(goal) for goal in goals]

    def drain(self, batches: int) -> float | None:
        if not self.backend._drain:
            return None
        self.consumer.abandon_pass()
        began = time.monotonic()
        self.drained = self.backend._drain(self._source(), batches)
        return time.monotonic() - began

    def release(self) -> None:
        linux.release_mapped_pages(set(self.spec.files))

    def jobs(self) -> dict[str, int]:
        """A cluster pipeline's processes."""
        return dict(getattr(self.built, "jobs", {}))

    def iterator_device(self) -> str:
        return str(getattr(self.built, "iterator_device", ""))

    def _form(self) -> Batches[Any]:
        return scenarios.batches_of(self.spec.scenario)(self.spec.workload, self.spec.aliases)

    def _source(self) -> Iterable[Any]:
        return self._call() if self.each_pass else self.built

    def _call(self) -> Iterable[Any]:
        made = self.function(self.spec.workload)
        # A class of the plugin's own may rewind in __iter__; whether it does shows in its second pass.
        if not self.each_pass and isinstance(made, Iterator) and type(made).__module__ in ("builtins", "itertools"):
            raise _ONE_SHOT
        if made is None:
            raise Failure("failed", "returned None; yield the batches, or return something to iterate")
        return made


def serve(backend: Backend, spec: Spec, runner: Connection, board: Board) -> None:
    """The life of a freshly forked trial, until the runner hangs up."""
    linux.die_with_parent()
    linux.volunteer_for_oom_killer()
    os.environ["TMPDIR"] = tempfile.tempdir = spec.scratch
    if spec.retains_memory:
        allocator.retain_freed_memory()
    # Inherited random state would make an unseeded shuffle look deterministic.
    np.random.seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    _follow_forks(runner)
    subject = Subject(backend, spec, runner, board)
    while True:
        call: Call = runner.recv()
        try:
            answer = getattr(subject, call.method)(*call.arguments)
        except BaseException as error:
            if runner.closed:  # This is a worker that a plugin forked, and that has run off its end.
                raise
            answer = _failure(error, spec)
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        runner.send(answer)


def _follow_forks(runner: Connection) -> None:
    """Workers must not hold the line to the runner open, nor outlive the trial."""
    from_main_thread = [True]

    def before() -> None:
        from_main_thread[0] = threading.current_thread() is threading.main_thread()

    def in_child() -> None:
        runner.close()
        # The signal comes when the forking thread ends, which for any other thread may be at once.
        linux.die_with_parent(from_main_thread[0])

    os.register_at_fork(before=before, after_in_child=in_child)


def _failure(error: BaseException, spec: Spec) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, Unsupported):
        return Failure("unsupported", str(error) or "the pipeline gave no reason")
    print(f"--- {spec.scenario} pipeline {spec.pipeline} ---", file=sys.stderr)
    traceback.print_exception(error)
    if isinstance(error, XbenchError) and isinstance(error.__cause__, ModuleNotFoundError):
        error = error.__cause__
    if isinstance(error, XbenchError):
        return Failure("failed", str(error), ends_run=bool(spec.tpu))
    if isinstance(error, MemoryError):
        return Failure("failed", "ran out of memory (MemoryError)")
    if isinstance(error, ModuleNotFoundError):
        return Failure("unavailable", missing_module(error))
    return Failure("failed", summary_of(error))


def missing_module(error: ModuleNotFoundError) -> str:
    name = (error.name or "").partition(".")[0]
    if not name:
        return summary_of(error)
    return not_installed(name)


def summary_of(error: BaseException) -> str:
    """One line. A DataLoader puts a worker's whole traceback in its message, with the cause last."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if any("Traceback" in line for line in lines):
        lines = lines[-1:]
    text = " ".join(lines)
    name = type(error).__name__
    if not text:
        return name
    if not text.startswith(name):
        text = f"{name}: {text}"
    return text[:400]
