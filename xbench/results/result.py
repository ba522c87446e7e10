"""One entry's result in one case: its trials, and the figures that follow from them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from operator import attrgetter
from statistics import fmean

from xbench.core.errors import Status
from xbench.results import statistics
from xbench.results.metrics import HEADROOM, RATE, TARGET_UTILISATION, UTILISATION, Metric
from xbench.results.model import Case, Entry, Pilot, Trial
from xbench.results.statistics import Estimate

_NOT_MEASURED = "not measured: the run stopped before this entry was timed; go on with --resume"
# An entry that uses this share of the bandwidth is held back by it.
_FULL_BANDWIDTH = 0.85


class EntryRole(Enum):
    """The part that an entry plays in its case. Only a contender can win it."""

    CONTENDER = auto()
    # A raw cursor has no framework in it, and so wins nothing for one.
    RAW = auto()
    # A local entry reads the files itself, in a case that is about streaming through a cluster.
    LOCAL = auto()
    # A control is a second copy of another entry.
    CONTROL = auto()
    UNRANKED = auto()


@dataclass(frozen=True)
class SlowestRank:
    number: int
    records_per_s: float


@dataclass(eq=False)
class Result:
    """An entry and its trials. A figure that was not measured is None."""

    entry: Entry
    trials: list[Trial]
    # The case's `Standings` assign the role, since it depends on the other entries.
    role: EntryRole = EntryRole.UNRANKED
    _estimates: dict[Metric, Estimate | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def timed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.kind == "timed" and trial.status == "ok"]

    @property
    def rounds(self) -> int:
        return len(self.timed)

    @cached_property
    def proof(self) -> Trial:
        """Return the proof's trial, or a trial without any figures if the entry had no proof."""
        for trial in self.trials:
            if trial.kind == "proof":
                return trial
        return Trial("", self.name, "proof", status="unavailable", machine="")

    @cached_property
    def failure(self) -> Entry | Trial | None:
        """Return the first step that was not ok, which may be the plan's entry itself."""
        steps: list[Entry | Trial] = [self.entry, *self.trials]
        for step in steps:
            if step.status != "ok":
                return step
        return None

    @property
    def status(self) -> Status:
        if self.failure:
            return self.failure.status
        return "ok" if self.timed else "unavailable"

    @property
    def reason(self) -> str:
        if self.failure:
            return self.failure.reason
        return "" if self.timed else _NOT_MEASURED

    def by_round(self, metric: Metric = RATE) -> dict[int | None, float]:
        """Return the metric's value in each round that has one."""
        values = {}
        for trial in self.timed:
            value = metric.of_trial(trial)
            if value:
                values[trial.round] = value
        return values

    def estimate(self, metric: Metric) -> Estimate | None:
        """Return the metric's geometric mean over the rounds, with its confidence interval."""
        if metric not in self._estimates:
            self._estimates[metric] = self._estimate(metric)
        return self._estimates[metric]

    def known(self, metric: Metric) -> Estimate:
        """Return the estimate of a metric that the caller knows to have been measured."""
        estimate = self.estimate(metric)
        assert estimate, f"{self.name} has no {metric.title}"
        return estimate

    def mean(self, figure: str) -> float | None:
        """Return the arithmetic mean of a field of `Trial`, over the timed trials that have it."""
        values = self._values(figure)
        return fmean(values) if values else None

    # The figures below are defined only for an entry that was timed.

    @property
    def is_fed(self) -> bool:
        """Tell whether it kept a simulated step as busy as the target asks."""
        utilisation = self.estimate(UTILISATION)
        return utilisation is not None and utilisation.value >= TARGET_UTILISATION

    @property
    def fills_the_bandwidth(self) -> bool:
        return (self.mean("bandwidth_used") or 0) >= _FULL_BANDWIDTH

    @property
    def timed_by(self) -> str:
        """Return "window" if any round timed part of a pass, and otherwise "passes"."""
        has_window = any(trial.measured == "window" for trial in self.timed)
        return "window" if has_window else "passes"

    @property
    def was_cut(self) -> bool:
        """Tell whether only the leading part of a pass was timed."""
        return any(trial.span == "part" for trial in self.timed)

    @property
    def timed_share(self) -> float | None:
        """Return the share of a pass that a trial timed, or None if the pass's length is unknown."""
        if any(trial.is_endless for trial in self.timed):
            return None
        return fmean(min(1.0, trial.passes or 0) for trial in self.timed)

    @property
    def was_drawn(self) -> bool:
        """Tell whether the timed part was drawn from all over the data, and so is not the pass's beginning."""
        return bool(self.pilot and (self.pilot.sample_records or self.pilot.spans_many_files))

    @cached_property
    def pilot(self) -> Pilot | None:
        for trial in self.trials:
            if trial.pilot:
                return trial.pilot
        return None

    @property
    def first_pass_s(self) -> float | None:
        """Return the time for a trial's first pass. It is the pilot's, which no turn interrupted."""
        return self.pilot.first_pass_s if self.pilot else None

    @property
    def records(self) -> int | None:
        """Return the records in a pass. A loader's proof may have stopped short of its epoch's end."""
        counts = [trial.records or 0 for trial in self.timed if trial.span == "passes"]
        return round(fmean(counts)) if counts else self.proof.records

    @property
    def pass_s(self) -> float:
        return (self.records or self.timed[0].records or 0) / self.known(RATE).value

    @property
    def tokens_per_s(self) -> float | None:
        """Return the throughput in tokens, padding left out, if the records are rows of token ids."""
        if self.proof.tokens_per_record is None:
            return None
        return self.proof.tokens_per_record * self.known(RATE).value

    @property
    def pass_start_s(self) -> float | None:
        return self.mean("pass_start_s")

    @property
    def end_of_pass_s(self) -> float | None:
        timed = self.mean("end_of_pass_s")
        # A window never reaches the end of its pass, but the proof does.
        return self.proof.end_of_pass_s if timed is None else timed

    @property
    def other_load(self) -> float | None:
        return self.mean("other_load")

    @property
    def cores(self) -> float:
        return self._total("cpu_seconds") / self._total("seconds")

    @property
    def main_cores(self) -> float | None:
        """Return the cores that the consumer's own process used."""
        if self.timed[0].main_cpu_seconds is None:
            return None
        return self._total("main_cpu_seconds") / self._total("seconds")

    @property
    def cpu_s_per_million(self) -> float:
        records = 0.0
        for trial in self.timed:
            records += (trial.records or 0) * (trial.passes or 0)
        return 1e6 * self._total("cpu_seconds") / records

    @property
    def page_faults_per_s(self) -> float | None:
        rates = []
        for trial in self.timed:
            if trial.page_faults is not None and trial.seconds:
                rates.append(trial.page_faults / trial.seconds)
        return fmean(rates) if rates else None

    @property
    def drained_records_per_s(self) -> float | None:
        records = self.timed[0].records or 0
        rates = [records / trial.drain_s for trial in self.timed if trial.drain_s]
        return statistics.mean(rates).value if rates else None

    @property
    def cores_to_feed(self) -> float | None:
        """Return the cores that loading would use if records were taken as fast as the step alone takes them."""
        headroom = self.estimate(HEADROOM)
        if headroom:
            step_cores = self._total("step_cores") / self.rounds
            return max(0.0, self.cores * headroom.value - step_cores)
        utilisation = self.estimate(UTILISATION)
        if utilisation:
            return self.cores / utilisation.value
        return None

    @property
    def slowest_rank(self) -> SlowestRank | None:
        shares = self.timed[0].rank_records
        if not shares:
            return None
        seconds = [0.0] * len(shares)
        for trial in self.timed:
            for rank, took in enumerate(trial.rank_seconds or []):
                seconds[rank] += took
        slowest = seconds.index(max(seconds))
        passes = self._total("passes")
        return SlowestRank(slowest, shares[slowest] * passes / seconds[slowest])

    def _estimate(self, metric: Metric) -> Estimate | None:
        values = list(self.by_round(metric).values())
        if not values:
            return None
        estimate = statistics.mean(values)
        if metric is UTILISATION:
            return replace(estimate, high=min(estimate.high, 1.0))
        return estimate

    def _values(self, figure: str) -> list[float]:
        values = map(attrgetter(figure), self.timed)
        return [value for value in values if value is not None]

    def _total(self, figure: str) -> float:
        return sum(self._values(figure))


def results_of(case: Case, trials: Sequence[Trial]) -> list[Result]:
    """Return a result for each of a case's entries, in the plan's order."""
    by_entry: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.case == case.name:
            by_entry[trial.entry].append(trial)
    return [Result(entry, by_entry[entry.name]) for entry in case.entries]


def ratio(
    one: Result, other: Result, family: statistics.Family = statistics.ONE_PAIR, metric: Metric = RATE
) -> Estimate | None:
    """Return how many times better one entry did than another, paired by round, or None if they share no round."""
    ours = one.by_round(metric)
    theirs = other.by_round(metric)
    if metric.less_is_better:
        ours, theirs = theirs, ours
    shared = [number for number in ours if number in theirs]
    if not shared:
        return None
    our_values = [ours[number] for number in shared]
    their_values = [theirs[number] for number in shared]
    return statistics.paired_ratio(our_values, their_values, family)


def untuned(results: Iterable[Result]) -> list[Result]:
    """Return the results of stock pipelines, which follow a guide, and of plain ones, which have none to follow."""
    return [result for result in results if result.entry.label in ("stock", "plain")]


def best_first(results: Iterable[Result], metric: Metric) -> list[Result]:
    """Sort results by a metric, leaving out those that lack it."""
    measured = [result for result in results if result.estimate(metric)]
    return sorted(measured, key=lambda result: result.known(metric).value, reverse=not metric.less_is_better)


def best_of_each_backend(results: Iterable[Result], metric: Metric) -> dict[str, Result]:
    """Return each backend's best result, the best backend first."""
    best: dict[str, Result] = {}
    for result in best_first(results, metric):
        best.setdefault(result.entry.host, result)
    return best
