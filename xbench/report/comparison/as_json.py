"""The output of `compare --json`. Scripts rely on its keys and values, which docs/compare.md lists."""

import json
import math
import statistics
from dataclasses import asdict

from xbench.results.comparison import ComparedEntry, Rates, RunComparison

_FIGURES = ("old_records_per_s", "new_records_per_s", "ratio", "ratio_low", "ratio_high", "detectable_fall_percent")


def render(comparison: RunComparison) -> str:
    falls = comparison.detectable_falls
    typical = worst = None
    if falls:
        typical = 100 * statistics.median(falls)
        worst = 100 * max(falls)
    document = {
        "exit_status": comparison.exit_status,
        "problem": comparison.problem,
        "fail_if_slower": comparison.percent,
        "counts": {outcome.name.lower(): amount for outcome, amount in comparison.counts.items()},
        "detectable_fall_percent": {"typical": typical, "worst": worst},
        "unfinished": {"old": comparison.old_is_unfinished, "new": comparison.new_is_unfinished},
        "differences": [asdict(difference) for difference in comparison.differences],
        "entries": [_entry(row) for row in comparison.rows],
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _entry(row: ComparedEntry) -> dict[str, object]:
    return {
        "case": row.case,
        "entry": row.entry,
        "outcome": row.outcome.name.lower(),
        "old_status": row.old_status,
        "new_status": row.new_status,
        "reason": row.reason or None,
        **_figures(row.rates),
        "drift": row.rates.drift if row.rates else None,
        "changed_source": row.changed_source,
        "data": row.data.value if row.data else None,
    }


def _figures(rates: Rates | None) -> dict[str, float | None]:
    if rates is None:
        return dict.fromkeys(_FIGURES)
    low = high = fall = None
    if not math.isnan(rates.ratio.high):
        low = rates.ratio.low
        high = rates.ratio.high
    if rates.detectable_fall is not None:
        fall = 100 * rates.detectable_fall
    return dict(zip(_FIGURES, (rates.old, rates.new, rates.ratio.value, low, high, fall), strict=True))
