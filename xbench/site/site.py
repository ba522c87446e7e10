"""A site: one machine's hosts, datasets and trials. On a cluster, these same methods are called through Dask."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeVar

from xbench.datasets import generate
from xbench.datasets.generate import Recipe
from xbench.datasets.intake import take_in
from xbench.datasets.model import Dataset, DataSpec, Progress, no_progress
from xbench.errors import XbenchError
from xbench.plan.study import Study
from xbench.results.model import BackendInfo, Case, DatasetInfo, Entry, Machine, Trial
from xbench.site import cold, machine, memory, together
from xbench.site.hosts import Host
from xbench.site.load import Counters, OtherLoad, read_counters
from xbench.site.process import TrialProcess
from xbench.site.sources import Source
from xbench.site.stage import Stage
from xbench.trial.messages import Goal, Timing

Result = TypeVar("Result")


class Site:
    def __init__(self, study: Study, sources: Sequence[Source]) -> None:
        self.study, self.cpus = study, machine.choose_cpus(study.cpus)
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._logged = 0
        self._started: list[Host] = []
        self._hosts: dict[str, Host] = {}
        self._datasets: dict[str, Dataset] = {}
        self._trials: dict[int, TrialProcess] = {}
        self._handles = count()
        try:
            for source in sources:
                self._started.append(Host(source, self.cpus, self._log, study.timeout))
        except BaseException:
            self.close()
            raise

    def backends(self) -> list[BackendInfo]:
        """Wait for the imports."""
        found = [host.ready() for host in self._started]
        for host, info in zip(self._started, found, strict=True):
            if self._hosts.setdefault(info.key, host) is not host:
                raise XbenchError(
                    f"Two backends are named '{info.name}'. Give one another name in xbench.Backend(...)."
                )
        return found

    def machine(self) -> Machine:
        return machine.describe(self.cpus)

    def prepare(self, case: Case, data: Recipe[Any] | DataSpec, progress: Progress = no_progress) -> DatasetInfo:
        if isinstance(data, DataSpec):
            dataset = take_in(data, progress)
        else:
            dataset = generate.fetch(case.scenario, data, self.study.seed, progress)
        self._datasets[case.name] = dataset
        files = len(dataset.files)
        return DatasetInfo(
            dataset.name, dataset.format, dataset.records, dataset.digest, dataset.size_bytes, files, dataset.notes
        )

    def cold_obstacle(self, case: Case) -> str | None:
        return cold.obstacle(self._datasets[case.name].files)

    def evict(self, case: Case) -> bool:
        files = self._datasets[case.name].files
        return bool(files) and cold.evict(files)

    def run(self, task: Callable[..., Result], case: Case, *arguments: object) -> Result:
        """Call `task(stage, *arguments)` here. It must be a module's own function, so that it can be pickled."""
        return task(self._stage(case), *arguments)

    def available_mb(self) -> float:
        return memory.available_mb()

    def probe(self, case: Case, entries: Sequence[Entry], blank: Trial) -> list[Trial]:
        return together.probe(self._stage(case), entries, blank)

    def in_turns(self, case: Case, entries: Sequence[Entry], blank: Trial, drains: dict[str, int]) -> list[Trial]:
        return together.one_round(self._stage(case), entries, blank, self.cpus, drains)

    def start(self, case: Case, entry: Entry, rank: int) -> int:
        """A handle for `call`, `time` and `stop`."""
        handle = next(self._handles)
        self._trials[handle] = self._stage(case).start(entry, rank)
        return handle

    def call(self, handle: int, method: str, *arguments: object) -> Any:
        return self._trials[handle].call(method, *arguments)

    def time(self, handle: int, goal: Goal) -> tuple[Timing, float | None]:
        """Also the other load meanwhile."""
        load = OtherLoad()
        before = self.counters()
        timing: Timing = self.call(handle, "time", goal)
        load.add(before, self.counters(), timing.all_cpu_seconds)
        return timing, load.cores

    def counters(self) -> Counters:
        return read_counters(self.cpus)

    def ask_time(self, handle: int, goal: Goal) -> None:
        """Without waiting, so that several ranks can be set off; `answer` then waits for one."""
        self._trials[handle].ask("time", goal)

    def answer(self, handle: int) -> Any:
        return self._trials[handle].result()

    def stop(self, handle: int) -> None:
        self._trials.pop(handle).close()

    def clock(self) -> float:
        return time.monotonic()

    def take_log(self) -> bytes:
        """What hosts and trials have printed since the last call."""
        text = os.pread(self._log.fileno(), 2**24, self._logged)
        self._logged += len(text)
        return text

    def close(self) -> None:
        # Hanging up first lets all hosts clean up at once.
        for host in self._started:
            host.line.close()
        for host in self._started:
            host.close()
        self._log.close()

    def _stage(self, case: Case) -> Stage:
        return Stage(case, self._datasets[case.name], self.study, self._hosts)
