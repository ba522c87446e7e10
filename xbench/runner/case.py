"""Runs one case: the proofs, the pilot, and the rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from xbench.core.errors import XbenchError
from xbench.results.model import FAULTS, Case, DatasetInfo, Entry, Trial, planned_rounds
from xbench.results.statistics import MARGIN
from xbench.runner.budget import Budget
from xbench.runner.experiment import Experiment
from xbench.runner.journal import Journal, remaining_entries, rounds_done, steps_left
from xbench.runner.observer import Observer
from xbench.runner.pilot import run_pilot
from xbench.runner.rounds import Round
from xbench.runner.signals import undisturbed
from xbench.site.contender import Contender
from xbench.site.site import Site
from xbench.study.model import Study
from xbench.trial.failures import Failure


@dataclass
class CaseRun:
    """A case's run goes on from whatever the journal already holds of it."""

    case: Case
    # A machine for each rank, and their name in reports.
    sites: Sequence[Site]
    machine: str
    experiment: Experiment
    study: Study
    journal: Journal
    observer: Observer
    budget: Budget | None = None

    @property
    def dataset(self) -> DatasetInfo | None:
        return self.journal.manifest.datasets.get(self.case.name)

    def run(self) -> Iterator[None]:
        """Run the case. Yield before each round, so that other cases can have theirs."""
        try:
            yield from self._steps()
        except OSError:
            self._check_conditions(after_a_fault=True)
            raise

    def _steps(self) -> Iterator[None]:
        self._steps_left = self._count_steps()
        for entry in self._remaining():
            if entry.name not in self._trials("proof"):
                self._prove(entry)
        done = rounds_done(self.journal.of(self.case))
        if not done and self._remaining():
            if self.budget:
                self.budget.require_time_after_proofs()
            self._pilot()
        if done < self._rounds():
            self._make_sample()
        for number in range(done + 1, self._rounds() + 1):
            yield
            if self._remaining():
                self._round(number)

    def _prove(self, entry: Entry) -> None:
        self._record([], "proofs")
        earlier = list(self._trials("proof").values())
        try:
            proof = self.experiment.prove(self.case, entry, self.sites, self.dataset, earlier)
        except Failure as failure:
            raise XbenchError(failure.reason) from None
        self._record([proof], "proofs")

    def _pilot(self) -> None:
        self._record([], "pilot")
        pilot = partial(
            run_pilot, self.sites[0], self.case, self.study, self.dataset, self._contenders(), self._limit_s()
        )
        probes = undisturbed(pilot)
        self._record(list(map(self._with_imbalance, probes)), "pilot")

    def _with_imbalance(self, probe: Trial) -> Trial:
        """Add to an entry's pilot any imbalance between its readers that its sample would hide."""
        entry = next(entry for entry in self.case.entries if entry.name == probe.entry)
        readers = (entry.workers or 1) * self.case.ranks
        if readers == 1 or not (probe.pilot and probe.pilot.sample_records):
            return probe
        self._record([], "drawing a sample")
        imbalance = self.sites[0].hidden_imbalance(self.case, probe.pilot.sample_records, readers)
        if imbalance <= 1 + MARGIN:
            return probe
        return replace(probe, pilot=replace(probe.pilot, hidden_imbalance=imbalance))

    def _make_sample(self) -> None:
        sizes = {probe.pilot.sample_records for probe in self._trials("probe").values() if probe.pilot}
        for records in filter(None, sizes):
            self._record([], "drawing a sample")
            for site in dict.fromkeys(self.sites):
                site.make_sample(self.case, records)

    def _round(self, number: int) -> None:
        title = f"round {number} of {self._rounds()}"
        self._record([], title)
        contenders = self._contenders()
        drainers = {backend.key for backend in self.journal.manifest.backends if backend.drains}
        this_round = Round(self.case, self.sites, self.study, number, self._trials("probe"), self._limit_s(), drainers)
        if self.budget:
            timed_s = sum(map(this_round.seconds, contenders))
            this_round = replace(
                this_round, stretch=self.budget.stretch(self.case, self._rounds() - number + 1, timed_s)
            )
        for trials in this_round.run(contenders):
            self._record(trials, title)
        if self.budget:
            self.budget.end_round(self.case)

    def _rounds(self) -> int:
        return planned_rounds(self.journal.of(self.case), self.study.rounds)

    def _limit_s(self) -> float:
        """Return the longest time for which a pass is timed, which a budget may shorten."""
        if self.budget:
            # A trial may make two passes.
            return min(self.study.pass_seconds, self.budget.trial_s() / 2)
        return self.study.pass_seconds

    def _remaining(self) -> list[Entry]:
        return remaining_entries(self.case, self.journal.of(self.case))

    def _contenders(self) -> list[Contender]:
        proofs = self._trials("proof")
        return [Contender.of(self.case, entry, proofs[entry.name]) for entry in self._remaining()]

    def _trials(self, kind: str) -> dict[str, Trial]:
        """Return the case's trials of one kind, by the name of their entry."""
        return {trial.entry: trial for trial in self.journal.of(self.case) if trial.kind == kind}

    def _count_steps(self) -> int:
        return steps_left(self.case, self.journal.of(self.case), self.study.rounds)

    def _check_conditions(self, after_a_fault: bool) -> None:
        """End the run for what is no fault of an entry's, so that it can be put right and resumed."""
        for site in dict.fromkeys(self.sites):
            site.check_data(self.case, after_a_fault)
            if after_a_fault:
                site.check_room()

    def _record(self, trials: Sequence[Trial], title: str) -> None:
        if trials:
            self._check_conditions(after_a_fault=any(trial.status in FAULTS for trial in trials))
            self.journal.add([replace(trial, machine=self.machine) for trial in trials])
            for site in dict.fromkeys(self.sites):
                self.journal.log(site.take_log())
        steps_before = self._steps_left
        self._steps_left = self._count_steps()
        self.observer.advanced(f"{self.case.name}: {title}", steps_before - self._steps_left)
