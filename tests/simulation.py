"""xbench's own pilot, rounds and timing loop, on a clock that only the pipeline and the simulated step move."""

import os
from dataclasses import dataclass, replace
from itertools import count
from types import SimpleNamespace

from xbench import scenarios
from xbench.core import linux
from xbench.results.model import Case, DatasetInfo, Entry, Trial
from xbench.runner.pilot import run_pilot
from xbench.runner.rounds import Round
from xbench.site import cold
from xbench.site.contender import Contender
from xbench.site.load import Counters
from xbench.study.model import Study
from xbench.trial import counters, passes, server, timing
from xbench.trial.pipeline import LoadedBackend, PipelineJob
from xbench.trial.server import Spec, TrialServer

BATCH = 10


class Clock:
    def __init__(self, monkeypatch):
        self.now = 100.0
        self.cpu_s = 0.0
        self.faults = 0
        # A pipeline may read this, and clear it once it has filled the cache.
        self.is_cold = False
        monkeypatch.setattr(counters, "monotonic", self.monotonic)
        for module in (passes, server, timing):
            monkeypatch.setattr(module, "time", self)
        monkeypatch.setattr(linux, "session_cpu_seconds", lambda: self.cpu_s)
        monkeypatch.setattr(linux, "session_page_faults", lambda: self.faults)
        self.cpus = 2
        self.processes = 1
        monkeypatch.setattr(linux, "session", lambda leader: list(range(self.processes)))
        monkeypatch.setattr(linux, "usable_cpus", lambda: list(range(self.cpus)))
        monkeypatch.setattr(cold, "evict", self.evict)
        self.counters = new_counters()

    def monotonic(self):
        return self.now

    def process_time(self):
        return self.cpu_s

    def sleep(self, seconds):
        self.now += seconds

    def work(self, seconds, cores=1):
        """It makes 1,000 page faults a second."""
        self.now += seconds
        self.cpu_s += seconds * cores
        self.faults += seconds * 1000

    def evict(self, files):
        self.is_cold = True
        return True


def new_counters():
    page = linux.shared_page()
    made = counters.SharedCounters(page)
    os.close(page)
    return made


def deliver(clock, records, wait=lambda number: 0.001):
    """Batches, each after `wait(its number)` seconds of work."""
    for number, first in enumerate(range(0, records, BATCH)):
        clock.work(wait(number))
        keys = [b""] * min(BATCH, records - first)
        yield keys, keys


@dataclass(frozen=True)
class Work:
    # This rank's records in an epoch.
    share: int
    epochs: int
    rank: int
    batch_size: int = BATCH

    @property
    def records(self):
        return self.share * self.epochs


class InProcessTrial:
    def __init__(self, backend, spec):
        self.server = spec.job.server(backend, spec, None, new_counters())

    def call(self, method, *arguments, **keywords):
        return method(self.server, *arguments, **keywords)

    def freeze(self):
        pass

    thaw = close = has_an_accelerator_open = has_a_worker_outside_its_group = freeze


class Simulation:
    """One entry on one site. Its ranks run one after another, each as if from the common start."""

    def __init__(self, clock, pipeline, shares, *, seconds=0.2, own=False, repeatable=False, drain=None, **settings):
        self.clock = clock
        self.backend = LoadedBackend({("db", pipeline.__name__): pipeline}, drain=drain)
        self.entry = Entry("simulated/it", "simulated", pipeline.__name__, "stock", None)
        settings = {"batch_size": BATCH, "epochs": 1, "ranks": len(shares)} | settings
        self.case = Case("case", "db", settings, [self.entry], data=0 if own else None, drained=bool(drain))
        self.study = Study(rounds=1, seconds=seconds, method="solo")
        self.shares = shares
        self.repeatable = repeatable
        self.memory_mb = 1000
        self.limit_s = 2
        # The cores that other programs use.
        self.others = 0.0
        self.trials = {}
        self.handles = count()

    def contender(self):
        proof = Trial("case", self.entry.name, "proof", repeatable=self.repeatable)
        return Contender(self.entry, replace(proof, untimed_pass_s=sum(self.shares) / 10_000), self.shares)

    def pilot(self):
        (line,) = run_pilot(
            _Site(self), self.case, self.study, _dataset(sum(self.shares)), [self.contender()], self.limit_s
        )
        return line

    def round(self, pilot=None):
        """The timed trial's line."""
        probe = replace(self.pilot(), pilot=pilot) if pilot else self.pilot()
        sites = [_Site(self)] * self.case.ranks
        ((line,),) = Round(self.case, sites, self.study, 1, {self.entry.name: probe}, self.limit_s, ["simulated"]).run(
            [self.contender()]
        )
        return line

    def start(self, rank, repeats):
        work = Work(self.shares[rank], repeats, rank)
        job = PipelineJob(
            title="simulated",
            batch_size=BATCH,
            records=work.records if self.case.ranks == 1 else None,
            scenario="db",
            pipeline=self.entry.pipeline,
            workload=work,
            form=scenarios.batches_of("db"),
        )
        return InProcessTrial(self.backend, Spec(job, "", step_ms=self.case.step_ms))


def _dataset(records):
    return DatasetInfo("data", "lmdb", records, "", size_bytes=10**8, files=1)


class _Site:
    def __init__(self, simulation):
        self.simulation = simulation
        self.trials = simulation.trials
        self.answers = {}

    def run(self, task, case, *arguments, **keywords):
        stage = SimpleNamespace(
            case=case, stored_files=list, start=lambda entry, repeats: self.simulation.start(0, repeats)
        )
        stage.reordered = stage.sampled = lambda _: stage
        return task(stage, *arguments, **keywords)

    def available_mb(self):
        return self.simulation.memory_mb

    def shares_disk_with_cache(self, case):
        return False

    def cold_obstacle(self, case):
        return None

    def forget(self):
        return self.simulation.clock.evict([])

    def take_traffic(self):
        return None

    def clock(self):
        return self.simulation.clock.now

    def counters(self):
        clock = self.simulation.clock
        return Counters(clock.now, clock.cpu_s + self.simulation.others * clock.now)

    def start(self, case, entry, rank, schedule):
        handle = next(self.simulation.handles)
        self.trials[handle] = self.simulation.start(rank, schedule.repeats)
        return handle

    def call(self, handle, method, *arguments):
        return self.trials[handle].call(method, *arguments)

    def ask_to_time(self, handle, goal):
        self.answers[handle] = self.call(handle, TrialServer.time, replace(goal, start_at=None))

    def timing(self, handle):
        return self.answers[handle]

    def stop(self, handle):
        del self.trials[handle]
