"""Inside a trial: one process that runs one entry, and serves the runner's calls."""

import gc
import os
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar

import numpy as np

from xbench.core import linux
from xbench.trial import allocator
from xbench.trial.counters import SharedCounters
from xbench.trial.failures import Failure, failure_of
from xbench.trial.goals import Goal, Timing
from xbench.trial.mount import Mount
from xbench.trial.passes import Feed
from xbench.trial.step import Replay, Step
from xbench.trial.timing import Consumer, oversleep

Server = TypeVar("Server", bound="TrialServer", covariant=True)


@dataclass(frozen=True, kw_only=True)
class Job(ABC, Generic[Server]):
    """A job says what a trial runs: a backend's pipeline, or a user's loader."""

    # The heading of its tracebacks in the log.
    title: str
    batch_size: int
    # The records that each pass must deliver. None leaves them uncounted.
    records: int | None = None
    # The real paths of the files that it reads, where they are known.
    files: list[str] = field(default_factory=list)
    # The trial starts a new interpreter, and imports its source again.
    needs_fresh_import: bool = False

    @abstractmethod
    def server(self, loaded: Any, spec: "Spec", runner: Connection, counters: SharedCounters) -> Server:
        """Make the trial's server. `loaded` is what the host's `Source.load` returned."""


@dataclass(frozen=True)
class Spec:
    """A spec asks a host to fork a trial, which runs the job under these conditions."""

    job: Job["TrialServer"]
    # A folder of the trial's own, which is deleted with it.
    scratch: str
    retains_memory: bool = False
    step_ms: float = 0
    # The user's training step, as PLACE:FUNCTION.
    step: str | None = None
    # The slow storage that its data is on.
    mount: Mount | None = None
    # The host's import has left something that this trial must not inherit.
    imports_anew: bool = False


@dataclass(frozen=True)
class Call:
    """A call asks a trial to run a method of its server. The answer is the result, or a `Failure`."""

    method: Callable[..., object]
    arguments: tuple[object, ...]
    keywords: Mapping[str, object]


class Checkpoint:
    """A trial sends a checkpoint in mid-call, and waits while the runner samples its memory."""


@dataclass(frozen=True)
class Built:
    """The seconds that the framework's one-off start took, and those that building the pipeline took."""

    start_s: float
    build_s: float


class TrialServer(ABC):
    """A server builds and times one entry. A subclass says how the entry is built, and adds its own proofs.

    The runner calls the public methods through their class, so a subclass overrides only the private ones.
    """

    # A pass lasts until its iterator ends, and not only until its last record.
    times_the_end = False

    def __init__(
        self, spec: Spec, runner: Connection, counters: SharedCounters, records_in: Callable[[Any], int]
    ) -> None:
        self.spec = spec
        self.runner = runner
        self.counters = counters
        self.built: Any = None
        self.step: Step | None = None
        # What a drain returned is kept, so that its teardown is not timed.
        self.drained: object = None
        feed = Feed(self._batches, records_in, spec.job.records, times_the_end=self.times_the_end)
        if spec.step_ms:
            step_s_per_record = spec.step_ms / 1000 / spec.job.batch_size
            feed = replace(feed, step_s_per_record=step_s_per_record, oversleep_s=oversleep())
        self.consumer = Consumer(feed, counters)

    @abstractmethod
    def _start(self) -> None:
        """Pay the one-off costs that are charged to no batch."""

    @abstractmethod
    def _build(self) -> object:
        """Make what the passes will iterate."""

    def _batches(self) -> Iterable[Any]:
        """Return the batches of a new pass."""
        batches: Iterable[Any] = self.built
        return batches

    def _drain(self, batches: int) -> object:
        """Consume that many batches inside the framework's own runtime."""
        raise NotImplementedError

    def _end(self) -> None:
        """Do the work of `end`, which only a user's loader needs."""
        raise NotImplementedError

    def _failure(self, error: BaseException) -> Failure:
        return failure_of(error, self.spec.job.title)

    def build(self) -> Built:
        began = time.monotonic()
        self._start()
        started = time.monotonic()
        self.rebuild()
        return Built(started - began, time.monotonic() - started)

    def rebuild(self) -> None:
        self.consumer.abandon_pass()
        if self.built is not None:
            self.built = None
            gc.collect()
        self.built = self._build()

    def make_step(self) -> None:
        """Make the user's training step, which only a timed trial needs."""
        if self.spec.step and self.step is None:
            self.step = Step(self.spec.step, self.consumer.feed.records_in)
            self.consumer.feed = replace(self.consumer.feed, step=self.step)

    def warm_up(self, goal: Goal) -> Built:
        """Build the entry, and take the batches that no turn may interrupt."""
        built = self.build()
        self.make_step()
        self.consumer.warm_up(goal)
        return built

    def time(self, goal: Goal) -> Timing:
        self.make_step()
        return self.consumer.run(goal)

    def replay(self, seconds: float) -> Replay | None:
        """Time the step alone, on batches that it has had. Return None for a rank that has had none."""
        self.consumer.abandon_pass()
        assert self.step
        return self.step.replay(seconds, self.counters)

    def drain(self, batches: int) -> float:
        """Return the seconds that so many batches take inside the framework's own runtime."""
        self.consumer.abandon_pass()
        began = time.monotonic()
        self.drained = self._drain(batches)
        return time.monotonic() - began

    def release(self) -> None:
        """Let go of the data's mapped pages, so that they can be evicted."""
        linux.release_mapped_pages(set(self.spec.job.files))

    def end(self) -> None:
        """Complete the files that the entry is writing. The trial is killed next."""
        self._end()

    def _checkpoint(self) -> None:
        self.runner.send(Checkpoint())
        self.runner.recv()


def serve(loaded: object, spec: Spec, runner: Connection, counters: SharedCounters) -> None:
    """Answer calls in a freshly forked trial, until the runner hangs up."""
    linux.die_with_parent()
    linux.volunteer_for_oom_killer()
    os.environ["TMPDIR"] = tempfile.tempdir = spec.scratch
    # torch.compile would cache in TMPDIR, and so compile anew in every trial. The host's folder lasts for the run.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.path.join(os.path.dirname(spec.scratch), "torchinductor"))
    if spec.retains_memory:
        allocator.retain_freed_memory()
    # Inherited random state would make an unseeded shuffle look deterministic.
    np.random.seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    _follow_forks(runner)

    server = spec.job.server(loaded, spec, runner, counters)
    while True:
        call: Call = runner.recv()
        try:
            answer = call.method(server, *call.arguments, **call.keywords)
        except BaseException as error:
            if runner.closed:  # This is a worker that a plugin forked, and that has run off its end.
                raise
            answer = server._failure(error)
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        runner.send(answer)


def _follow_forks(runner: Connection) -> None:
    """Keep workers from holding the line to the runner open, and from outliving the trial."""
    is_from_main_thread = True

    def before() -> None:
        nonlocal is_from_main_thread
        is_from_main_thread = threading.current_thread() is threading.main_thread()

    def in_child() -> None:
        runner.close()
        # The signal comes when the forking thread ends, which for any other thread may be at once.
        linux.die_with_parent(is_from_main_thread)

    os.register_at_fork(before=before, after_in_child=in_child)
