"""A comparison with its private texts masked.

Runs are compared first and masked after: masking could hide an edit, or part two entries that match.
"""

from collections import defaultdict
from dataclasses import replace

from xbench.report.privacy import Scrubber, publishable
from xbench.results.comparison import Comparison, Row
from xbench.results.differences import Difference
from xbench.results.run import Run


def masked(comparison: Comparison, old: Run, new: Run) -> Comparison:
    mask = _Mask(old, new)
    rows = [mask.row(row) for row in comparison.rows]
    differences = []
    for each in comparison.differences:
        differences.append(Difference(mask.text(each.what), mask.text(each.old), mask.text(each.new)))
    return replace(comparison, rows=rows, differences=differences)


class _Mask:
    def __init__(self, old: Run, new: Run) -> None:
        self._scrubbers = [Scrubber(old.manifest), Scrubber(new.manifest)]
        # Names and reasons as the runs' own reports have them, where more is masked than patterns can tell.
        self._names: dict[str, str] = {}
        self._reasons: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        self._learn(old)
        self._learn(new)

    def _learn(self, run: Run) -> None:
        public = publishable(run)
        for case, public_case in zip(run.manifest.plan, public.manifest.plan, strict=True):
            self._names[case.name] = public_case.name
            for entry, public_entry in zip(case.entries, public_case.entries, strict=True):
                self._names[entry.name] = public_entry.name
        for trial, public_trial in zip(run.lines, public.lines, strict=True):
            if trial.reason:
                self._reasons[trial.case, trial.entry][trial.reason] = public_trial.reason

    def text(self, text: str) -> str:
        for scrubber in self._scrubbers:
            text = scrubber.text(text)
        return text

    def row(self, row: Row) -> Row:
        reason = row.reason
        for private, public in self._reasons[row.case, row.entry].items():
            if reason.endswith(private):
                reason = reason.removesuffix(private) + public
        return replace(
            row,
            case=self._names[row.case],
            entry=self._names[row.entry],
            reason=self.text(reason),
            changed_source=[self.text(name) for name in row.changed_source],
        )
