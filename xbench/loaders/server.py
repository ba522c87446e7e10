"""A trial of a user's loader."""

import gc
import io
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from xbench.core import linux
from xbench.loaders import leaves, reader, unused
from xbench.loaders.finishing import FinishingEpochs
from xbench.loaders.records import seed_everything
from xbench.loaders.source import LoaderSource
from xbench.trial.counters import SharedCounters
from xbench.trial.server import Job, Spec, TrialServer
from xbench.trial.writes import Writes


@dataclass(frozen=True, kw_only=True)
class LoaderJob(Job["LoaderServer"]):
    function: str
    # The loader is told nothing but these keyword arguments.
    arguments: dict[str, Any]
    timeout: float
    # The files that earlier trials left unfinished.
    unfinished: list[str]
    # An audit hook notes what it writes. Otherwise the trial goes by what earlier ones noted.
    is_audited: bool
    # The global generators get this seed before the import and before the build.
    seed: int | None = None

    def server(self, loaded: LoaderSource, spec: Spec, runner: Connection, counters: SharedCounters) -> "LoaderServer":
        return LoaderServer(loaded, self, spec, runner, counters)


class LoaderServer(TrialServer):
    built: FinishingEpochs
    # A training loop waits for whatever a loader does after its last batch.
    times_the_end = True

    def __init__(
        self, source: LoaderSource, job: LoaderJob, spec: Spec, runner: Connection, counters: SharedCounters
    ) -> None:
        self.source = source
        self.job = job
        self.writes = Writes(job.title, spec.scratch, os.getpid(), linux.file_clock())
        super().__init__(spec, runner, counters, leaves.RecordCounter())

    def read(self, request: reader.Request) -> None:
        """Read the loader, untimed, into the request's folder."""
        reader.read(self.built, self.counters, self._checkpoint, request)
        self.built.finish()
        self.check_arguments()

    def check_arguments(self) -> None:
        """Fail a loader that has been read for an epoch, and has had no use for one of its arguments."""
        unused.refuse(self.function)

    def _start(self) -> None:
        self.writes.watch(self.source.directory)
        if self.job.is_audited:
            self.writes.audit(self.job.unfinished)
        self._seed()
        self.function = self.source.function(self.job.function, self.job.arguments)
        self._seed()

    def _seed(self) -> None:
        if self.job.seed is not None:
            seed_everything(self.job.seed)

    def _build(self) -> FinishingEpochs:
        make = partial(self.function, **self.job.arguments)
        return FinishingEpochs(make, self.writes, self.counters, self.job.timeout, self.job.unfinished)

    def _end(self) -> None:
        if self.built is not None:
            self.built.finish()
        # A file that the loader never closes relies on Python's exit to flush it.
        for thing in gc.get_objects():
            if type(thing) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
                with suppress(OSError, ValueError):
                    thing.flush()
