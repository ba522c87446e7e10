"""Running one case: proofs, the choice between turns and solo, and the rounds."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from xbench.errors import XbenchError
from xbench.plan.study import Study
from xbench.proofs.candidate import Candidate
from xbench.results.model import Case, Entry, Trial
from xbench.runner.journal import Journal, contenders, steps_left
from xbench.runner.observer import Observer
from xbench.runner.signals import undisturbed
from xbench.runner.verifying import verify
from xbench.site import figures, solo, together
from xbench.site.site import Site
from xbench.trial.messages import Failure


@dataclass
class CaseRun:
    """Goes on from whatever the journal already holds of the case."""

    case: Case
    # A machine for each rank, and their name in reports.
    sites: Sequence[Site]
    machine: str
    study: Study
    journal: Journal
    observer: Observer

    def run(self) -> None:
        self._left = self._steps_left()
        for entry in self._contenders():
            if not any(trial.entry == entry.name for trial in self._lines("proof")):
                self._record([], "proofs")
                self._record([self._verify(entry)], "proofs")
        timed = self._lines("timed")
        reason = timed[0].method_reason if timed else self._reason_for_solo()
        blank = Trial(self.case.name, "", "timed", machine=self.machine, method_reason=reason)
        for number in range(max((trial.round or 0 for trial in timed), default=0) + 1, self.study.rounds + 1):
            self._round(replace(blank, round=number, method="solo" if reason else "turns"))

    def _verify(self, entry: Entry) -> Trial:
        candidate = Candidate(self.sites, self.case, entry, self.journal.manifest.datasets[self.case.name])
        try:
            return verify(candidate, self.machine)
        except Failure as failure:
            raise XbenchError(failure.reason) from None

    def _reason_for_solo(self) -> str:
        """Empty where the entries can take turns."""
        entries, settings = self._contenders(), self.case.settings
        names = {entry.name for entry in entries}
        memory = sum(trial.peak_memory_mb or 0 for trial in self._lines("proof") if trial.entry in names)
        unfreezable = next((entry.name for entry in entries if entry.solo), None)
        for applies, reason in (
            (self.study.method == "solo", "--method solo or the quick preset asked for it"),
            (settings["cache"] == "cold", "the cache is cold, and reads from disk go on while a process is frozen"),
            (settings["step_ms"], "a simulated step would go on while its process is frozen"),
            (len(self.sites) > 1, "the ranks must run at once"),
            (any("placement" in entry.supports for entry in entries), "it has servers"),
            (unfreezable, f"{unfreezable} asks never to be frozen"),
            (len(entries) < 2, "there is no other entry to take turns with"),
            (1.5 * memory > self.sites[0].available_mb(), "the entries don't fit in memory together"),
        ):
            if applies:
                return reason
        self._record([], "probe")
        blank = Trial(self.case.name, "", "probe", machine=self.machine)
        self._record(lines := undisturbed(partial(self.sites[0].probe, self.case, entries, blank)), "probe")
        for line in lines:
            if line.cores_alone is not None and together.waits(line.cores_alone, line.cores_in_turns):
                in_turns = f" and {line.cores_in_turns:.2f} in turns" if line.cores_in_turns else ""
                return f"{line.entry} waits ({line.cores_alone:.2f} cores alone{in_turns}), so turns would flatter it"
        return ""

    def _round(self, blank: Trial) -> None:
        entries, title = self._contenders(), f"round {blank.round} of {self.study.rounds}"
        random.Random(f"{self.study.seed} {self.case.name} {blank.round}").shuffle(entries)
        self._record([], title)
        if blank.method == "turns":
            drains = {entry.name: batches for entry in entries if (batches := self._to_drain(entry, blank))}
            self._record(undisturbed(partial(self.sites[0].in_turns, self.case, entries, blank, drains)), title)
            return
        for entry in entries:
            self._record([undisturbed(partial(self._solo, entry, replace(blank, entry=entry.name)))], title)

    def _solo(self, entry: Entry, blank: Trial) -> Trial:
        records, drain = self._records(), self._to_drain(entry, blank)
        try:
            return solo.measure(self.sites, self.case, entry, blank, records, self.study.seconds, drain)
        except Failure as failure:
            return figures.failed(blank, failure)

    def _to_drain(self, entry: Entry, blank: Trial) -> int | None:
        """The batches in a pass, where the classic preset asks what crossing into Python costs."""
        drains = any(backend.drains for backend in self.journal.manifest.backends if backend.key == entry.host)
        # One pass over a large dataset is long enough to even out the machine's moods.
        wanted = blank.round == 1 or self.journal.manifest.datasets[self.case.name].size_bytes < 10**8
        if drains and wanted and self.case.drained and len(self.sites) == 1:
            return -(-self._records() // int(self.case.settings["batch_size"]))
        return None

    def _records(self) -> int:
        return self.journal.manifest.datasets[self.case.name].records * int(self.case.settings.get("epochs", 1))

    def _contenders(self) -> list[Entry]:
        return contenders(self.case, self.journal.of(self.case))

    def _lines(self, kind: str) -> list[Trial]:
        return [trial for trial in self.journal.of(self.case) if trial.kind == kind]

    def _steps_left(self) -> int:
        return steps_left(self.case, self.journal.of(self.case), self.study.rounds)

    def _record(self, trials: Sequence[Trial], title: str) -> None:
        if trials:
            self.journal.add(trials)
            for site in dict.fromkeys(self.sites):
                self.journal.log(site.take_log())
        before, self._left = self._left, self._steps_left()
        self.observer.advanced(f"{self.case.name}: {title}", before - self._left)
