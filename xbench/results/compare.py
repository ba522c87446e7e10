"""Compares two runs. Their rounds have nothing in common, so every interval is unpaired."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import PurePath
from statistics import median

from xbench.results import differences, statistics
from xbench.results.comparison import MOST_DRIFT, ComparedEntry, DataMatch, EntryOutcome, Rates, RunComparison
from xbench.results.metrics import RATE
from xbench.results.model import Case, Entry, Manifest, planned_rounds
from xbench.results.parts import doubt_about
from xbench.results.power import detectable_fall
from xbench.results.result import Result, results_of
from xbench.results.run import Run
from xbench.results.standings import has_too_few_records

_CHANGES = {EntryOutcome.TOO_SLOW, EntryOutcome.SLOWER, EntryOutcome.SLOWER_ALLOWED, EntryOutcome.FASTER}


@dataclass(frozen=True)
class _Pair:
    """An entry as each run has it."""

    case: Case
    entry: Entry
    old: Result | None
    new: Result | None
    # The reason why its case can't be compared, if there is one.
    mismatch: str | None
    runs_the_same_code: bool

    @property
    def is_ranked_in_both(self) -> bool:
        if self.mismatch is not None:
            return False
        return _status(self.old) == "ok" and _status(self.new) == "ok"

    @cached_property
    def is_doubted(self) -> bool:
        assert self.old and self.new
        return bool(doubt_about(self.old) or doubt_about(self.new))

    @property
    def is_a_control(self) -> bool:
        """Tell whether an entry that both runs ranked is unchanged, so that a change in its rate is the machine's."""
        return self.runs_the_same_code and not self.is_doubted and _data_match(self) is not DataMatch.DIFFERENT


def compare(old: Run, new: Run, percent: float | None = None) -> RunComparison:
    """Judge each entry that either run ranked, or whose status changed. `percent` is the fall that is allowed."""
    pairs = _pairs(old, new)
    # Any one entry can fail a gate, so the intervals are corrected for all of them.
    comparisons = sum(pair.is_ranked_in_both for pair in pairs)
    rows = []
    for pair in pairs:
        was = _status(pair.old)
        now = _status(pair.new)
        if was == now and now != "ok":
            continue
        rates = data = None
        reason = ""
        if pair.is_ranked_in_both:
            outcome, rates = _judge(pair, _drift(pair, pairs), new.manifest, comparisons, percent)
            data = _data_match(pair)
        else:
            outcome, reason = _explain(pair, new.manifest)
        changed = differences.changed_source(old.manifest, new.manifest, pair.case, pair.entry)
        changed += differences.changed_step(old.manifest, new.manifest)
        rows.append(ComparedEntry(pair.case.name, pair.entry.name, outcome, was, now, rates, reason, changed, data))
    return RunComparison(
        rows,
        differences.between_runs(old, new),
        percent,
        old_is_unfinished=_is_unfinished(old),
        new_is_unfinished=_is_unfinished(new),
        step_is_unknown=_lacks_step_digest(old.manifest) or _lacks_step_digest(new.manifest),
    )


def _pairs(old: Run, new: Run) -> list[_Pair]:
    """Match the runs' cases, and then their entries by name."""
    old_cases = _by_new_name(old.manifest.plan, new.manifest.plan)
    new_cases = {case.name: case for case in new.manifest.plan}
    pairs = []
    for name, case in (old_cases | new_cases).items():
        mismatch = _mismatch(old.manifest, old_cases.get(name), new.manifest, new_cases.get(name))
        old_entries = _entries(old, old_cases.get(name))
        new_entries = _entries(new, new_cases.get(name))
        for entry_name, each in (old_entries | new_entries).items():
            successor = new_entries.get(entry_name)
            if successor is None:
                successor = _unloaded_backend(each.entry, new_entries, old.manifest, new.manifest)
            is_same = differences.runs_the_same_code(old.manifest, new.manifest, case, each.entry)
            pairs.append(_Pair(case, each.entry, old_entries.get(entry_name), successor, mismatch, is_same))
    return pairs


def _by_new_name(old_plan: list[Case], new_plan: list[Case]) -> dict[str, Case]:
    """Key the old cases by name. One that the new run has under another name, as when a default changed, takes that."""
    cases = {case.name: case for case in old_plan}
    for old, new in product(old_plan, new_plan):
        # A case of a user's dataset is known by its name, which holds the dataset's.
        if old.data is not None or new.data is not None:
            continue
        if old.name != new.name and (old.scenario, old.settings) == (new.scenario, new.settings):
            if cases.get(old.name) is old:
                del cases[old.name]
            cases[new.name] = old
    return cases


def _mismatch(old: Manifest, old_case: Case | None, new: Manifest, new_case: Case | None) -> str | None:
    """Say why a case can't be compared, or return None if it can."""
    if old_case is None:
        return "the case is only in the new run"
    if new_case is None:
        return "the case is only in the old run"
    settings = differences.in_shared_keys(old_case.settings, new_case.settings)
    if settings:
        return "; ".join(f"{setting.what} was {setting.old}, is {setting.new}" for setting in settings)
    if bool(old_case.step) != bool(new_case.step):
        return f"the step was {old_case.step or 'none'}, is {new_case.step or 'none'}"
    old_data = old.datasets.get(old_case.name)
    new_data = new.datasets.get(new_case.name)
    if old_data is None or new_data is None:
        return None
    if old_data.records != new_data.records or old_data.digest != new_data.digest:
        return "the case's data differs"
    return None


def _entries(run: Run, case: Case | None) -> dict[str, Result]:
    if case is None:
        return {}
    return {each.entry.name: each for each in results_of(case, run.lines) if not each.entry.control_of}


def _unloaded_backend(entry: Entry, entries: dict[str, Result], old: Manifest, new: Manifest) -> Result | None:
    """Find the single entry that stands for the entry's whole backend, if the new run could not load that."""
    unloaded = [each for each in entries.values() if not each.entry.pipeline]
    for each in unloaded:
        if each.entry.host == entry.host:
            return each
    if new.backend_of(entry):
        return None
    # A plugin that can't load goes by the name of its file, which the old run need not know.
    plugin_files = [PurePath(given).name for given in new.study.get("backends", [])]
    for each in unloaded:
        is_unknown = old.backend_of(each.entry) is None
        if is_unknown and f"{each.entry.backend}.py" in plugin_files:
            return each
    return None


def _status(entry: Result | None) -> str:
    if entry is None:
        return "absent"
    return entry.status


def _drift(pair: _Pair, pairs: list[_Pair]) -> float | None:
    """Return the machine's new speed over its old, from the controls in the entry's case, if there are any."""
    others = [other for other in pairs if other.case is pair.case and other.is_ranked_in_both and other is not pair]
    controls = [other for other in others if other.is_a_control]
    # The one unchanged entry beside edited ones is there to measure the drift.
    if others and not controls and pair.is_a_control:
        controls = [pair]
    ratios = []
    for control in controls:
        assert control.old and control.new
        ratios.append(control.new.known(RATE).value / control.old.known(RATE).value)
    if not ratios:
        return None
    return min(max(median(ratios), 1 / MOST_DRIFT), MOST_DRIFT)


def _judge(
    pair: _Pair, drift: float | None, new: Manifest, comparisons: int, percent: float | None
) -> tuple[EntryOutcome, Rates]:
    """Return the outcome and the rates of an entry that both runs ranked."""
    assert pair.old and pair.new
    old_rates = list(pair.old.by_round().values())
    new_rates = list(pair.new.by_round().values())
    ratio = statistics.unpaired_ratio(new_rates, old_rates, comparisons)
    rates = Rates(statistics.mean(old_rates).value, statistics.mean(new_rates).value, ratio, None, drift=drift)
    if pair.is_doubted:
        return EntryOutcome.INCONCLUSIVE, replace(rates, is_doubted=True)

    allows_verdicts = ratio.samples >= statistics.LEAST_ROUNDS and not has_too_few_records(new, pair.case)
    outcomes = {_outcome(ratio, allows_verdicts, percent)}
    most_fall = min(drift or 1 / MOST_DRIFT, 1)
    most_rise = max(drift or MOST_DRIFT, 1)
    # A change counts only by as much as drift can't explain.
    if outcomes & _CHANGES:
        explained = min(max(ratio.value, most_fall), most_rise)
        outcomes.add(_outcome(ratio.times(1 / explained), allows_verdicts, percent))
    # Drift may also hide what an edit did.
    if drift and not pair.is_a_control:
        outcomes.add(_outcome(ratio.times(1 / drift), allows_verdicts, percent))

    fall = None
    if percent is not None:
        fall = detectable_fall(ratio, 1 - percent / 100)
    elif allows_verdicts:
        fall = detectable_fall(ratio, 1 / (1 + statistics.MARGIN))
    if fall is not None:
        fall = 1 - (1 - fall) * min(most_fall, 1 / most_rise)
    may_be_drift = len(outcomes) > 1 and bool(outcomes & _CHANGES)
    return _agreed(outcomes), replace(rates, detectable_fall=fall, may_be_drift=may_be_drift)


def _agreed(outcomes: set[EntryOutcome]) -> EntryOutcome:
    """Return the outcome that holds with and without drift."""
    if len(outcomes) == 1:
        return next(iter(outcomes))
    if outcomes & {EntryOutcome.TOO_SLOW, EntryOutcome.MAYBE_TOO_SLOW}:
        return EntryOutcome.MAYBE_TOO_SLOW
    return EntryOutcome.INCONCLUSIVE


def _outcome(ratio: statistics.Estimate, allows_verdicts: bool, percent: float | None) -> EntryOutcome:
    outcome = EntryOutcome.INCONCLUSIVE
    if allows_verdicts:
        outcome = EntryOutcome(statistics.verdict(ratio))
    if percent is None:
        return outcome
    return _under_gate(outcome, ratio, 1 - percent / 100)


def _data_match(pair: _Pair) -> DataMatch:
    """Compare the data of an entry that both runs ranked."""
    assert pair.old and pair.new
    old = pair.old.proof
    new = pair.new.proof
    # A pipeline is proven against its case's dataset, which is the same. Only a loader finds its own data.
    if old.agreement is None:
        return DataMatch.SAME
    if old.is_endless or new.is_endless:
        return DataMatch.UNKNOWN
    # An epoch that was not read to its end was counted in whole batches.
    rounding = 0
    for proof in (old, new):
        if proof.checked_records != proof.records:
            rounding = max(rounding, proof.batch_size or 0)
    if abs((old.records or 0) - (new.records or 0)) > rounding:
        return DataMatch.DIFFERENT
    if not (old.digest and new.digest):
        return DataMatch.UNKNOWN
    return DataMatch.SAME if old.digest == new.digest else DataMatch.DIFFERENT


def _lacks_step_digest(manifest: Manifest) -> bool:
    return manifest.step is None and any(case.step for case in manifest.plan)


def _under_gate(verdict: EntryOutcome, ratio: statistics.Estimate, limit: float) -> EntryOutcome:
    """Turn a verdict into an outcome of --fail-if-slower, which allows ratios down to `limit`."""
    if ratio.value < limit and ratio.high < 1:
        return EntryOutcome.TOO_SLOW
    if ratio.value < limit and verdict is EntryOutcome.INCONCLUSIVE:
        return EntryOutcome.MAYBE_TOO_SLOW
    if verdict is EntryOutcome.SLOWER:
        return EntryOutcome.SLOWER_ALLOWED
    return verdict


def _explain(pair: _Pair, new: Manifest) -> tuple[EntryOutcome, str]:
    """Return the outcome and the reason for an entry that has no ratio."""
    if pair.mismatch is not None:
        return EntryOutcome.NOT_COMPARED, pair.mismatch
    was = _status(pair.old)
    reason = f"was {was}, is {_status(pair.new)}"
    if pair.new and pair.new.reason:
        reason += f": {pair.new.reason}"
    if was != "ok":
        return EntryOutcome.NOT_COMPARED, reason
    if pair.new:
        return EntryOutcome.BROKEN, reason
    if _was_removed(pair, new):
        return EntryOutcome.BROKEN, f"{reason}: its backend no longer has this pipeline"
    return EntryOutcome.NOT_COMPARED, f"{reason}: the new run left it out"


def _was_removed(pair: _Pair, new: Manifest) -> bool:
    """Tell whether the entry's backend no longer has its pipeline."""
    backend = new.backend_of(pair.entry)
    # A backend lists all the pipelines that it has labelled, but a function without a label only if it was chosen.
    if backend is None or not pair.entry.label:
        return False
    return backend.pipeline(pair.case.scenario, pair.entry.pipeline) is None


def _is_unfinished(run: Run) -> bool:
    for case in run.manifest.plan:
        for each in results_of(case, run.lines):
            is_running = each.entry.status == "ok" and all(trial.status == "ok" for trial in each.trials)
            if is_running and len(each.timed) < planned_rounds(each.trials, run.manifest.rounds):
                return True
    return False
