"""One case's results, and the paired comparisons on which every table and sentence rests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from xbench.results import statistics
from xbench.results.metrics import EPOCH, RATE, UTILISATION, WAIT, Metric
from xbench.results.model import Case, Entry, Manifest, planned_rounds
from xbench.results.parts import Doubt, doubt_about, possible_correction
from xbench.results.result import EntryRole, Result, best_first, best_of_each_backend, ratio, results_of
from xbench.results.run import Run
from xbench.results.statistics import Estimate, Family

# This backend holds xbench's own readers, which reports call raw cursors.
RAW_BACKEND = "caffe2"


@dataclass(frozen=True)
class Comparison:
    """How one entry did against another. A ratio above 1, and the verdict `faster`, mean better."""

    # The ratio is None where the two share no round.
    ratio: Estimate | None
    verdict: str
    # The rounds that would settle an inconclusive verdict, where any number would.
    rounds_needed: int | None = None
    # The interval gave a verdict, but a possible correction to a rate would change it. More rounds are no help.
    is_withheld: bool = False


class Standings:
    """A case's results, their roles, and the metric that decides among them."""

    def __init__(self, run: Run, case: Case, ranked_by: Metric = RATE) -> None:
        self.manifest = run.manifest
        self.case = case
        self.dataset = run.manifest.datasets.get(case.name)
        # The results are in the plan's order, and the ranked ones run from the fastest down.
        self.results = results_of(case, run.lines)
        timed = [result for result in self.results if result.status == "ok"]
        # Ratios and verdicts go by this. Records a second would flatter an epoch of more, smaller records.
        self.speed = EPOCH if _have_unequal_epochs(timed) else RATE
        self.ranked = best_first(timed, self.speed)
        self._assign_roles()
        self._comparisons: dict[tuple[Result, Result, Metric, Family], Comparison] = {}

        wanted = UTILISATION if case.step_ms else ranked_by
        self.metric = self.speed
        if wanted is not RATE and best_first(self.rivals, wanted):
            self.metric = wanted
        # These are the results that can win, from the best by that metric down.
        self.contenders = best_first(self.having(EntryRole.CONTENDER), self.metric)

        candidates = self.rivals or self.ranked
        self._named = [result for result in candidates if is_named(result.entry, self.manifest.baseline)]
        self.baseline = next(iter(self._named or candidates), None)

    def having(self, *roles: EntryRole) -> list[Result]:
        """Return the ranked results that have one of these roles, from the highest rate down."""
        return [result for result in self.ranked if result.role in roles]

    @property
    def rivals(self) -> list[Result]:
        """Return the ranked results without the controls, with which nothing is compared."""
        return self.having(EntryRole.CONTENDER, EntryRole.RAW, EntryRole.LOCAL)

    @property
    def unranked(self) -> list[Result]:
        return [result for result in self.results if result.role is EntryRole.UNRANKED]

    @property
    def machine(self) -> str | None:
        """Return the machine on which the case was timed, if it was."""
        return self.ranked[0].timed[0].machine if self.ranked else None

    @property
    def cpus(self) -> int:
        """Return the number of CPUs that trials could use, on the run's smallest machine."""
        return min(machine.cpus_used for machine in self.manifest.machines)

    @property
    def is_on_stand_in(self) -> bool:
        """Tell whether the case streamed through a local cluster of CPUs, in place of a TPU."""
        return self.case.on_cluster and not self.manifest.study.get("tpu")

    @property
    def rounds(self) -> int:
        return max((result.rounds for result in self.ranked), default=0)

    @property
    def has_too_few_records(self) -> bool:
        return has_too_few_records(self.manifest, self.case)

    @property
    def planned_rounds(self) -> int:
        trials = [trial for result in self.results for trial in result.trials]
        return planned_rounds(trials, self.manifest.rounds)

    @property
    def least_rounds(self) -> int:
        """Return the rounds that a verdict needs, which are fewer where the pilot's samples were long."""
        samples_s = [result.pilot.timed_s for result in self.results if result.pilot]
        if samples_s and fmean(samples_s) >= statistics.LONG_SAMPLE_S:
            return statistics.LEAST_LONG_ROUNDS
        return statistics.LEAST_ROUNDS

    @property
    def allows_verdicts(self) -> bool:
        return self.rounds >= self.least_rounds and not self.has_too_few_records

    def doubts(self, results: Sequence[Result], metric: Metric = RATE) -> list[Doubt]:
        """Return the reasons why these results get no verdict. A first batch is the same however much follows it."""
        found = [self._doubts[result] for result in results if result in self._doubts]
        return [doubt for doubt in found if doubt.is_of_storage or metric is not WAIT]

    @cached_property
    def _doubts(self) -> dict[Result, Doubt]:
        found = (doubt_about(result, self.ranked) for result in self.ranked)
        return {doubt.result: doubt for doubt in found if doubt}

    def best_of_each_backend(self) -> dict[str, Result]:
        """Return each backend's best result. A local one counts only where none of the backend's entries streams."""
        preferred = self.having(EntryRole.CONTENDER, EntryRole.RAW)
        return best_of_each_backend(self.rivals, self.metric) | best_of_each_backend(preferred, self.metric)

    def compare(self, one: Result, other: Result, metric: Metric = RATE) -> Comparison:
        """Compare two results round by round, correcting for the two having been picked afterwards."""
        baseline_is_named = metric is self.speed and self._named in ([one], [other])
        return self._compare(one, other, metric, Family(len(self.ranked), baseline_is_named))

    def against_baseline(self, result: Result) -> Comparison:
        """Compare a ranked result's rate with the baseline's."""
        return self._against(result, self.baseline, self.speed)

    def against_soonest(self, result: Result) -> Comparison:
        """Compare a ranked result's wait for its first batch with the shortest."""
        candidates = self.rivals or self.ranked
        soonest_first = best_first(candidates, WAIT) or candidates
        return self._against(result, soonest_first[0], WAIT)

    def against_twin(self, result: Result) -> Comparison | None:
        """Compare a control with the entry that it copies. Return None for any other result."""
        for twin in self.ranked:
            if twin.name == result.entry.control_of:
                return self._compare(result, twin, RATE, Family(len(self.ranked)))
        return None

    def _against(self, result: Result, baseline: Result | None, metric: Metric) -> Comparison:
        assert baseline, "a case with a ranked result has a baseline"
        if result is baseline:
            return Comparison(Estimate(1.0, 1.0, 1.0, result.rounds), "baseline")
        return self.compare(result, baseline, metric)

    def _compare(self, one: Result, other: Result, metric: Metric, family: Family) -> Comparison:
        key = one, other, metric, family
        if key not in self._comparisons:
            estimate = ratio(one, other, family, metric)
            comparison = self._judge(estimate, family)
            if self.doubts([one, other], metric):
                comparison = Comparison(estimate, "inconclusive")
            elif comparison.verdict != "inconclusive" and self._may_be_biased(estimate, one, other, metric):
                comparison = Comparison(estimate, "inconclusive", is_withheld=True)
            self._comparisons[key] = comparison
        return self._comparisons[key]

    def _may_be_biased(self, estimate: Estimate | None, one: Result, other: Result, metric: Metric) -> bool:
        """Tell whether a possible correction to either rate would change the verdict."""
        if estimate is None or metric is not self.speed:
            return False
        factors = (1, possible_correction(one, self.case), 1 / possible_correction(other, self.case))
        verdicts = {statistics.verdict(estimate.times(factor), self.least_rounds) for factor in factors}
        return len(verdicts) > 1

    def _judge(self, estimate: Estimate | None, family: Family) -> Comparison:
        if estimate is None or self.has_too_few_records:
            return Comparison(estimate, "inconclusive")
        verdict = statistics.verdict(estimate, self.least_rounds)
        if verdict != "inconclusive":
            return Comparison(estimate, verdict)
        return Comparison(estimate, verdict, statistics.rounds_needed(estimate, family))

    def _assign_roles(self) -> None:
        for result in self.ranked:
            result.role = _role(result.entry, self.case)
        # Raw cursors contend among themselves where no framework was ranked.
        if not self.having(EntryRole.CONTENDER):
            for result in self.having(EntryRole.RAW):
                result.role = EntryRole.CONTENDER


def _have_unequal_epochs(results: Sequence[Result]) -> bool:
    if not all(result.estimate(EPOCH) for result in results):
        return False
    return len({result.records for result in results}) > 1


def _role(entry: Entry, case: Case) -> EntryRole:
    if entry.control_of:
        return EntryRole.CONTROL
    if case.on_cluster and not entry.has_servers:
        return EntryRole.LOCAL
    # Every pipeline of the raw backend has a label, which tells it from a user's code of the same name.
    if entry.backend == RAW_BACKEND and entry.label:
        return EntryRole.RAW
    return EntryRole.CONTENDER


def is_named(entry: Entry, name: str | None) -> bool:
    """Tell whether --baseline names this entry, or its pipeline."""
    return name in (entry.name, f"{entry.backend}/{entry.pipeline}")


def has_too_few_records(manifest: Manifest, case: Case) -> bool:
    dataset = manifest.datasets.get(case.name)
    return dataset is not None and dataset.records < statistics.LEAST_RECORDS
