"""An entry's trials, and how two entries compare."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xbench.results import statistics
from xbench.results.model import Case, Entry, Manifest, Trial

Figure = Callable[[Trial], float | None]


@dataclass
class Measured:
    entry: Entry
    trials: list[Trial]

    @property
    def timed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.kind == "timed" and trial.status == "ok"]

    @property
    def proof(self) -> Trial | None:
        return next((trial for trial in self.trials if trial.kind == "proof"), None)

    @property
    def outcome(self) -> tuple[str, str]:
        """The status and its reason."""
        steps: list[Entry | Trial] = [self.entry, *self.trials]
        for step in steps:
            if step.status != "ok":
                return step.status, step.reason
        if not self.timed:
            return "unavailable", "not measured: the run stopped before this entry was timed; go on with --resume"
        return "ok", ""

    def by_round(self, figure: Figure) -> dict[int | None, float]:
        """For the rounds that have the figure."""
        values = {}
        for trial in self.timed:
            value = figure(trial)
            if value:
                values[trial.round] = value
        return values


def rate(trial: Trial) -> float | None:
    """Records a second in a timed trial."""
    if trial.status != "ok" or not (trial.records and trial.passes and trial.seconds):
        return None
    if trial.pass_s:
        return trial.records / trial.pass_s
    return trial.records * trial.passes / trial.seconds


def headroom(trial: Trial) -> float | None:
    """How many times faster a real step would go if no batch had to be loaded."""
    end_to_end = rate(trial)
    if not (trial.step_records_per_s and end_to_end):
        return None
    return trial.step_records_per_s / end_to_end


def measured(case: Case, trials: Sequence[Trial]) -> list[Measured]:
    own: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.case == case.name:
            own[trial.entry].append(trial)
    return [Measured(entry, own[entry.name]) for entry in case.entries]


def ratio(
    one: Measured, other: Measured, family: statistics.Family = statistics.ONE_PAIR, figure: Figure = rate
) -> statistics.Estimate | None:
    """One entry's figure over another's, paired by round. None where they share no round."""
    ours = one.by_round(figure)
    theirs = other.by_round(figure)
    shared = [number for number in ours if number in theirs]
    if not shared:
        return None
    return statistics.paired_ratio([ours[number] for number in shared], [theirs[number] for number in shared], family)


def has_too_few_records(manifest: Manifest, case: Case) -> bool:
    dataset = manifest.datasets.get(case.name)
    return dataset is not None and dataset.records < statistics.LEAST_RECORDS


def verdict(manifest: Manifest, case: Case, found: statistics.Estimate | None) -> str:
    if found is None or has_too_few_records(manifest, case):
        return "inconclusive"
    return statistics.verdict(found)
