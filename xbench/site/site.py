"""A site is one machine's hosts, stages and trials. On a cluster, these same methods are called through Dask."""

import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Concatenate, ParamSpec, TypeVar

from xbench.core import logs
from xbench.core.dataset import Progress, no_progress
from xbench.core.errors import XbenchError
from xbench.results.model import BackendInfo, Case, DatasetInfo, Entry, Machine
from xbench.site import cold, conditions, machine, memory
from xbench.site.conditions import FileState
from xbench.site.emulator.link import Traffic
from xbench.site.hosts import Host
from xbench.site.load import Counters, read_counters
from xbench.site.options import Options
from xbench.site.process import TrialProcess
from xbench.site.schedule import Schedule
from xbench.site.stage import Resources, Stage
from xbench.site.storage import Emulator, Storage
from xbench.trial.goals import Goal, Timing
from xbench.trial.server import TrialServer
from xbench.trial.source import Source

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
SomeStage = TypeVar("SomeStage", bound=Stage[Any])


class Site:
    """The functions that a site is handed run on its machine. They must be picklable, as a module's own are."""

    def __init__(self, options: Options, sources: Sequence[Source], scenarios: Collection[str]) -> None:
        """Start importing the sources that these scenarios need."""
        self.cpus = machine.choose_cpus(options.cpus)
        conditions.require_room(uses_shared_memory=False)
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._resources = Resources({}, self.cpus, options)
        self._sources = sources
        self._started: dict[Source, Host] = {}
        self._backends: dict[Source, BackendInfo] = {}
        # These two are keyed by the case's name.
        self._stages: dict[str, Stage[TrialServer]] = {}
        self._file_states: dict[str, dict[str, FileState]] = {}
        self._trials: dict[int, TrialProcess[TrialServer]] = {}
        # Those trials are the ranks of one entry, and share this.
        self._storage: Storage
        self._handles = count()
        try:
            self._start_hosts(scenarios)
        except BaseException:
            self.close()
            raise

    def _start_hosts(self, scenarios: Collection[str]) -> None:
        for source in self._sources:
            if source not in self._started and source.is_needed_for(scenarios):
                self._started[source] = Host(source, self.cpus, self._log, self._resources.options)

    def backends(self, scenarios: Collection[str] = ()) -> list[BackendInfo]:
        """Wait for the imports, after starting any more that these scenarios need."""
        self._start_hosts(scenarios)
        for source, host in self._started.items():
            if source in self._backends:
                continue
            info = host.ready()
            if info.key in self._resources.hosts:
                raise XbenchError(
                    f"Two backends are named '{info.name}'. Give one another name in xbench.Backend(...)."
                )
            self._resources.hosts[info.key] = host
            self._backends[source] = info
        return [self._backends[source] for source in self._sources if source in self._backends]

    def machine(self) -> Machine:
        return machine.describe(self.cpus)

    def available_mb(self) -> float:
        return memory.available_mb()

    def counters(self) -> Counters:
        return read_counters(self.cpus)

    def clock(self) -> float:
        return time.monotonic()

    # A case needs a stage before anything else can be done with it.

    def prepare(
        self, case: Case, make: Callable[[Case, Resources, Progress], Stage[Any]], progress: Progress = no_progress
    ) -> DatasetInfo | None:
        """Give the case the stage that `make` returns, and describe its data."""
        return self._adopt(make(case, self._resources, progress))

    def derive(self, case: Case, make: Callable[[SomeStage], Stage[Any] | None]) -> DatasetInfo | None:
        """Make another case's stage from this one's, as for a slice of its data. Return None if `make` does."""
        stage = self.run(make, case)
        if stage is None:
            return None
        return self._adopt(stage)

    def _adopt(self, stage: Stage[Any]) -> DatasetInfo | None:
        self._stages[stage.case.name] = stage
        self._file_states[stage.case.name] = conditions.file_states(stage.files)
        return stage.describe()

    def run(
        self,
        task: Callable[Concatenate[SomeStage, Arguments], Result],
        case: Case,
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Call `task` here, with the case's stage and the arguments."""
        stage: Any = replace(self._stages[case.name], case=case)
        return task(stage, *arguments, **keywords)

    def make_sample(self, case: Case, records: int) -> None:
        """Put a sample of the case's data in this machine's cache, so that no trial has to wait for it."""
        self._stages[case.name].sampled(records)

    def hidden_imbalance(self, case: Case, records: int, readers: int) -> float:
        return self._stages[case.name].hidden_imbalance(records, readers)

    def check_data(self, case: Case, after_a_fault: bool) -> None:
        """Raise XbenchError if the case's data has changed since it was prepared."""
        conditions.require_unchanged(self._file_states[case.name])
        if after_a_fault:
            self._stages[case.name].recheck()

    def check_room(self) -> None:
        conditions.require_room()

    def cold_obstacle(self, case: Case) -> str | None:
        return cold.obstacle(self._stages[case.name].stored_files())

    def require_slow_storage(self) -> None:
        """Raise XbenchError, which says what to allow, unless slow storage can be imitated here."""
        Emulator(0, 0, []).close()

    def shares_disk_with_cache(self, case: Case) -> bool:
        return self._stages[case.name].shares_disk_with_cache()

    # The runner drives single trials through these, to keep them in step with those on other machines.

    def start(self, case: Case, entry: Entry, rank: int, schedule: Schedule) -> int:
        """Start a trial, and return its handle."""
        handle = next(self._handles)
        stage = replace(self._stages[case.name], case=case)
        stage = stage.sampled(schedule.sample_records).reordered(schedule.file_order)
        if not self._trials:
            self._storage = schedule.storage(stage)
        try:
            self._trials[handle] = self._storage.stage.start(entry, rank, schedule.repeats)
        finally:
            self._close_unused_storage()
        return handle

    def forget(self) -> bool:
        """Drop what is cached of the running trials' data, and tell whether that worked."""
        return self._storage.forget()

    def take_traffic(self) -> Traffic | None:
        return self._storage.take_traffic()

    def call(
        self,
        handle: int,
        method: Callable[Concatenate[TrialServer, Arguments], Result],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        return self._trials[handle].call(method, *arguments, **keywords)

    def ask_to_time(self, handle: int, goal: Goal) -> None:
        """Set a trial off without waiting for it, so that several ranks can run at once."""
        self._trials[handle].ask(TrialServer.time, goal)

    def timing(self, handle: int) -> Timing:
        """Wait for the answer to `ask_to_time`."""
        timing: Timing = self._trials[handle].result()
        return timing

    def stop(self, handle: int) -> None:
        self._storage.lift_limits()
        try:
            self._trials.pop(handle).close()
        finally:
            self._close_unused_storage()

    def _close_unused_storage(self) -> None:
        if not self._trials:
            self._storage.close()

    def take_log(self) -> bytes:
        """Return what hosts and trials have printed since the last call, or the end of it."""
        text = logs.end_of(self._log, logs.MOST_AT_ONCE)
        self._log.truncate(0)
        return text

    def close(self) -> None:
        # Hanging up first lets all hosts clean up at once.
        for host in self._started.values():
            host.line.close()
        for host in self._started.values():
            host.close()
        self._log.close()
