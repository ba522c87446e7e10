"""Two runs side by side. Their rounds have nothing in common, so every interval is unpaired."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from xbench.errors import XbenchError
from xbench.results import statistics
from xbench.results.measured import Measured, has_too_few_records, measured, rate
from xbench.results.model import FAULTS, Case, Manifest
from xbench.results.run import Run


@dataclass(frozen=True)
class Change:
    """An entry that both runs ranked."""

    case: str
    entry: str
    old_rate: float
    new_rate: float
    # The new rate over the old.
    ratio: statistics.Estimate
    has_too_few_records: bool = False

    @property
    def verdict(self) -> str:
        if self.has_too_few_records:
            return "inconclusive"
        return statistics.verdict(self.ratio)

    def looks_slower(self, percent: float) -> bool:
        return self.ratio.value < 1 - percent / 100

    def is_slower(self, percent: float) -> bool:
        """As for a verdict, the estimate is beyond the margin and the interval excludes 1."""
        return self.looks_slower(percent) and self.ratio.high < 1


@dataclass(frozen=True)
class Unmatched:
    case: str
    # Empty for a whole case.
    entry: str
    reason: str
    # Ranked in the old run, and wrong, failed or timed out in the new.
    broke: bool = False


@dataclass(frozen=True)
class Difference:
    what: str
    old: str
    new: str


@dataclass(frozen=True)
class Comparison:
    changes: list[Change] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)

    def regressions(self, percent: float) -> list[Change]:
        """Raises where none could ever be found, so that a check in CI can't pass for lack of evidence."""
        has_interval = any(not math.isnan(change.ratio.high) for change in self.changes)
        if not has_interval and not self.broken:
            raise XbenchError(
                "--fail-if-slower needs intervals, and no entry has two rounds in both runs. Repeat them with "
                f"--rounds {statistics.LEAST_ROUNDS} or more."
            )
        return [change for change in self.changes if change.is_slower(percent)]

    @property
    def broken(self) -> list[Unmatched]:
        return [each for each in self.unmatched if each.broke]


@dataclass(frozen=True)
class _Match:
    case: str
    old: Measured
    new: Measured


def compare(old: Run, new: Run) -> Comparison:
    """Match entries by name, in cases of the same name, settings and data."""
    comparison = Comparison(differences=_differences(_facts(old.manifest), _facts(new.manifest)))
    old_cases = {case.name: case for case in old.manifest.plan}
    new_cases = {case.name: case for case in new.manifest.plan}
    matches = []
    for name in old_cases | new_cases:
        reason = _why_incomparable(old.manifest, old_cases.get(name), new.manifest, new_cases.get(name))
        if reason:
            comparison.unmatched.append(Unmatched(name, "", reason))
            continue
        old_entries = _entries(old, old_cases[name])
        new_entries = _entries(new, new_cases[name])
        comparison.differences.extend(_changed(_conditions(name, old_entries), _conditions(name, new_entries)))
        for entry in old_entries | new_entries:
            was = _status(old_entries.get(entry))
            now = _status(new_entries.get(entry))
            if was == now == "ok":
                matches.append(_Match(name, old_entries[entry], new_entries[entry]))
            elif was != now:
                broke = was == "ok" and now in FAULTS
                comparison.unmatched.append(Unmatched(name, entry, f"was {was}, is {now}", broke))
    for match in matches:
        # Any one entry can fail a check, so the intervals are corrected for all of them.
        change = _change(match, comparisons=len(matches))
        too_few = has_too_few_records(new.manifest, new_cases[match.case])
        comparison.changes.append(replace(change, has_too_few_records=too_few))
    return comparison


def _change(match: _Match, comparisons: int) -> Change:
    old_rates = list(match.old.by_round(rate).values())
    new_rates = list(match.new.by_round(rate).values())
    return Change(
        case=match.case,
        entry=match.old.entry.name,
        old_rate=statistics.mean(old_rates).value,
        new_rate=statistics.mean(new_rates).value,
        ratio=statistics.unpaired_ratio(new_rates, old_rates, comparisons),
    )


def _why_incomparable(old: Manifest, old_case: Case | None, new: Manifest, new_case: Case | None) -> str:
    """Empty where the two cases can be compared."""
    if old_case is None:
        return "only in the new run"
    if new_case is None:
        return "only in the old run"
    settings = _changed(old_case.settings, new_case.settings)
    if settings:
        return "; ".join(f"{setting.what} was {setting.old}, is {setting.new}" for setting in settings)
    old_data = old.datasets.get(old_case.name)
    new_data = new.datasets.get(new_case.name)
    if old_data and new_data and (old_data.records, old_data.digest) != (new_data.records, new_data.digest):
        return "its data differs"
    return ""


def _entries(run: Run, case: Case) -> dict[str, Measured]:
    return {each.entry.name: each for each in measured(case, run.lines) if not each.entry.control_of}


def _status(entry: Measured | None) -> str:
    if entry is None:
        return "absent"
    status, _reason = entry.outcome
    return status


def _conditions(case: str, entries: Mapping[str, Measured]) -> dict[str, object]:
    for entry in entries.values():
        if entry.timed:
            trial = entry.timed[0]
            return {f"{case}: method": trial.method, f"{case}: ran on": trial.machine}
    return {}


def _facts(manifest: Manifest) -> dict[str, object]:
    facts: dict[str, object] = {"rounds": manifest.rounds, "seconds": manifest.seconds, **manifest.versions}
    facts["rates on generated data"] = "of short passes" if manifest.format_version == 1 else "of a long epoch"
    for machine in manifest.machines:
        hardware = asdict(machine)
        del hardware["name"], hardware["variables"]
        name = "machine" if machine.name == "local" else machine.name
        for key, value in (hardware | machine.variables).items():
            facts[f"{name}: {key}"] = value
    for backend in manifest.backends:
        for library, version in backend.versions.items():
            facts[f"{backend.key}: {library}"] = version
    return facts


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[Difference]:
    differences = []
    for what in {**old, **new}:
        if old.get(what) != new.get(what):
            differences.append(Difference(what, str(old.get(what, "none")), str(new.get(what, "none"))))
    return differences


def _changed(old: Mapping[str, object], new: Mapping[str, object]) -> list[Difference]:
    """The differences in what both sides record."""
    return [each for each in _differences(old, new) if each.what in old and each.what in new]
