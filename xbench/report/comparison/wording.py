"""The sentences and cells that the terminal and the Markdown share."""

import math
import statistics
from collections import defaultdict

from xbench.core.words import counted, listed
from xbench.report import words
from xbench.results.comparison import MOST_DRIFT, ComparedEntry, DataMatch, EntryOutcome, Rates, RunComparison
from xbench.results.statistics import LEAST_ROUNDS

# The most important columns come first, since a narrow terminal drops the last.
FIGURES = ("new/old", "95% interval", "could catch", "old records/s", "new records/s")
DRIFT = (
    "Separate runs drift. The outcomes allow for that, but the intervals don't. For a paired test, which sees far "
    "smaller changes, run both versions in the same rounds with xbench versus."
)
# An entry that could fall further unnoticed is as good as unchecked.
_LARGEST_FALL = 0.99


def answer(comparison: RunComparison) -> str:
    """Say whether the new run passed --fail-if-slower."""
    too_slow = f"more than {comparison.percent:g}% slower"
    if not comparison.failures:
        return f"Passed: no entry was shown to be {too_slow}{_doubts(comparison)}."
    causes = []
    for outcome, cause in ((EntryOutcome.BROKEN, "no longer ranked"), (EntryOutcome.TOO_SLOW, too_slow)):
        amount = comparison.counts[outcome]
        if amount:
            causes.append(f"{counted(amount, 'entry is', 'entries are')} {cause}")
    return f"Failed: {listed(causes)}."


def tally(comparison: RunComparison) -> str:
    """Say how many entries had each outcome."""
    counts = [(outcome.value, amount) for outcome, amount in comparison.counts.items() if amount]
    return f"In the new run: {words.tally(counts) or 'no ranked entry'}."


def notes(comparison: RunComparison) -> list[str]:
    """Say how far the answer can be trusted."""
    found = []
    if comparison.detectable_falls:
        found.append(_sensitivity(comparison.detectable_falls))
    found += _drift(comparison)
    if any(row.rates and not row.rates.may_be_drift for row in comparison.having(EntryOutcome.MAYBE_TOO_SLOW)):
        found.append(
            f"'{EntryOutcome.MAYBE_TOO_SLOW.value}' does not fail the check, since noise could explain the fall. "
            "More --rounds would tell."
        )
    if any(map(_has_too_few_rounds, comparison.having(EntryOutcome.INCONCLUSIVE))):
        found.append(f"To be called faster, slower or equivalent, an entry needs {LEAST_ROUNDS} rounds in both runs.")
    for name, is_unfinished in (("old", comparison.old_is_unfinished), ("new", comparison.new_is_unfinished)):
        if is_unfinished:
            found.append(f"The {name} run is unfinished, so some entries lack rounds.")
    unknown = comparison.with_data(DataMatch.UNKNOWN)
    if unknown:
        found.append(
            f"It can't be told whether {_names(unknown)} delivered the same data in both runs. That takes a digest "
            "of a whole epoch that is not random, which a run lacks."
        )
    if comparison.step_is_unknown:
        found.append("It can't be told whether the step was edited, since a run did not record its digest.")
    return found


def other_data(comparison: RunComparison) -> list[str]:
    """Warn of the loaders whose data changed, if any did."""
    rows = comparison.with_data(DataMatch.DIFFERENT)
    if not rows:
        return []
    return [f"{_names(rows)} delivered other data in the new run, so the ratio may not be of like work."]


def figures(rates: Rates) -> list[str]:
    """Return the cells under FIGURES."""
    ratio = rates.ratio
    interval = f"{words.ratio(ratio.low)} to {words.ratio(ratio.high)}"
    if math.isnan(ratio.high):
        interval = words.NONE
    elif ratio.high > 1000 * ratio.value:
        interval = "wide"
    fall = words.optional(rates.detectable_fall, _fall)
    return [words.ratio(ratio.value), interval, fall, words.rate(rates.old), words.rate(rates.new)]


def faults(comparison: RunComparison) -> list[str]:
    """Write a line for each entry that is broken or too slow."""
    found = []
    for row in comparison.having(EntryOutcome.BROKEN, EntryOutcome.TOO_SLOW):
        cause = row.reason
        if row.rates:
            cause = f"its rate fell by {1 - row.rates.ratio.value:.1%}"
        found.append(f"{row.case}, {row.entry} is {row.outcome.value} ({cause})")
    return found


def not_compared(comparison: RunComparison) -> list[str]:
    """Write one line for the entries of a case that were not compared for the same reason."""
    entries = defaultdict(list)
    for row in comparison.having(EntryOutcome.NOT_COMPARED):
        entries[row.case, row.reason].append(row.entry)
    return [f"{case}, {listed(names, most=3)}: {reason}" for (case, reason), names in entries.items()]


def changed_sources(comparison: RunComparison) -> list[str]:
    """Write one line for the entries that share an edit."""
    entries: dict[str, list[str]] = defaultdict(list)
    for row in comparison.rows:
        if not row.changed_source or row.outcome is EntryOutcome.NOT_COMPARED:
            continue
        edited = listed(row.changed_source, most=5)
        if row.entry not in entries[edited]:
            entries[edited].append(row.entry)
    return [f"{listed(names, most=3)}: in {edited}" for edited, names in entries.items()]


def _drift(comparison: RunComparison) -> list[str]:
    """Name the entries that have no verdict because drift may explain a change, or hide one."""
    reasons = defaultdict(list)
    for row in comparison.rows:
        if not (row.rates and row.rates.may_be_drift):
            continue
        reason = "the unchanged code beside it moved too"
        if row.rates.drift is None:
            reason = f"no unchanged code ran beside it, and a machine may drift by {MOST_DRIFT:g}×"
        reasons[reason].append(row)
    return [f"The ratio of {_names(rows)} may be drift, since {reason}." for reason, rows in reasons.items()]


def _names(rows: list[ComparedEntry]) -> str:
    return listed(dict.fromkeys(row.entry for row in rows), most=3)


def _doubts(comparison: RunComparison) -> str:
    """Return the clause that qualifies a pass, if any entry may be too slow, went unchecked or had other data."""
    clauses = []
    suspects = comparison.counts[EntryOutcome.MAYBE_TOO_SLOW]
    if suspects:
        clauses.append(f"{counted(suspects, 'entry', 'entries')} may be")
    unchecked = sum(map(_is_unchecked, comparison.rows))
    if unchecked:
        clauses.append(f"{counted(unchecked, 'entry', 'entries')} that the old run ranked could not be checked")
    changed = len(comparison.with_data(DataMatch.DIFFERENT))
    if changed:
        clauses.append(f"{counted(changed, 'entry', 'entries')} delivered other data")
    if not clauses:
        return ""
    return f", but {', and '.join(clauses)}"


def _has_too_few_rounds(row: ComparedEntry) -> bool:
    return row.rates is not None and row.rates.ratio.samples < LEAST_ROUNDS


def _is_unchecked(row: ComparedEntry) -> bool:
    """Tell whether the old run ranked the entry, but no fall in it could have been caught."""
    if row.rates:
        fall = row.rates.detectable_fall
        return fall is None or fall > _LARGEST_FALL
    return row.old_status == "ok"


def _sensitivity(falls: list[float]) -> str:
    typical = _fall(statistics.median(falls))
    worst = _fall(max(falls))
    sentence = f"This comparison could catch a fall of {typical}, 4 times in 5"
    if len(falls) > 1:
        sentence += f", in a typical entry; in the noisiest, a fall of {worst}"
    return f"{sentence}. It may miss a smaller one."


def _fall(share: float) -> str:
    """Write a fall as a percentage, rounded up so as not to promise more than holds."""
    if share > _LARGEST_FALL:
        return f"over {_LARGEST_FALL:.0%}"
    return f"{math.ceil(share * 100 - 1e-6)}%"
