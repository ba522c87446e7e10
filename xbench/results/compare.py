"""Two runs side by side. Their rounds have nothing in common, so every interval is unpaired."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field

from xbench.errors import XbenchError
from xbench.results import statistics
from xbench.results.model import FAULTS, Case, Manifest
from xbench.results.run import Run
from xbench.results.summary import Measured, measured, rate


@dataclass(frozen=True)
class Change:
    """An entry that both runs ranked."""

    case: str
    entry: str
    old_rate: float
    new_rate: float
    # The new rate over the old.
    ratio: statistics.Estimate

    @property
    def verdict(self) -> str:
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
        if all(math.isnan(change.ratio.high) for change in self.changes) and not self.broken:
            raise XbenchError(
                "--fail-if-slower needs intervals, and no entry has two rounds in both runs. Repeat them with "
                f"--rounds {statistics.LEAST_ROUNDS} or more."
            )
        return [change for change in self.changes if change.is_slower(percent)]

    @property
    def broken(self) -> list[Unmatched]:
        return [each for each in self.unmatched if each.broke]


def compare(old: Run, new: Run) -> Comparison:
    """Match entries by name, in cases of the same name, settings and data."""
    before, after = ({case.name: case for case in run.manifest.plan} for run in (old, new))
    found = Comparison(differences=list(_differences(_facts(old.manifest), _facts(new.manifest))))
    pairs: list[tuple[str, Measured, Measured]] = []
    for name in before | after:
        if obstacle := _obstacle(old.manifest, before.get(name), new.manifest, after.get(name)):
            found.unmatched.append(Unmatched(name, "", obstacle))
            continue
        ours, theirs = _entries(old, before[name]), _entries(new, after[name])
        found.differences.extend(_differences(_conditions(name, ours), _conditions(name, theirs), shared_only=True))
        for entry in ours | theirs:
            was, now = (side[entry].outcome[0] if entry in side else "absent" for side in (ours, theirs))
            if was == now == "ok":
                pairs.append((name, ours[entry], theirs[entry]))
            elif was != now:
                found.unmatched.append(Unmatched(name, entry, f"was {was}, is {now}", was == "ok" and now in FAULTS))
    for name, earlier, later in pairs:
        old_rates, new_rates = (list(each.by_round(rate).values()) for each in (earlier, later))
        # Any one entry can fail a check, so the intervals are corrected for all of them.
        ratio = statistics.unpaired_ratio(new_rates, old_rates, len(pairs))
        rates = statistics.mean(old_rates).value, statistics.mean(new_rates).value
        found.changes.append(Change(name, earlier.entry.name, *rates, ratio))
    return found


def _obstacle(old: Manifest, before: Case | None, new: Manifest, after: Case | None) -> str:
    if not (before and after):
        return f"only in the {'old' if before else 'new'} run"
    if changed := list(_differences(before.settings, after.settings, shared_only=True)):
        return "; ".join(f"{each.what} was {each.old}, is {each.new}" for each in changed)
    ours, theirs = old.datasets.get(before.name), new.datasets.get(after.name)
    if ours and theirs and (ours.records, ours.digest) != (theirs.records, theirs.digest):
        return "its data differs"
    return ""


def _entries(run: Run, case: Case) -> dict[str, Measured]:
    return {each.entry.name: each for each in measured(case, run.lines) if not each.entry.control_of}


def _conditions(case: str, entries: Mapping[str, Measured]) -> dict[str, object]:
    trial = next((trial for each in entries.values() for trial in each.timed), None)
    return {f"{case}: method": trial.method, f"{case}: ran on": trial.machine} if trial else {}


def _facts(manifest: Manifest) -> dict[str, object]:
    facts: dict[str, object] = {"rounds": manifest.rounds, "seconds": manifest.seconds, **manifest.versions}
    for machine in manifest.machines:
        own = {key: value for key, value in asdict(machine).items() if key not in ("name", "variables")}
        name = "machine" if machine.name == "local" else machine.name
        facts |= {f"{name}: {key}": value for key, value in (own | machine.variables).items()}
    for backend in manifest.backends:
        facts |= {f"{backend.key}: {library}": version for library, version in backend.versions.items()}
    return facts


def _differences(
    old: Mapping[str, object], new: Mapping[str, object], shared_only: bool = False
) -> Iterator[Difference]:
    for what in {**old, **new}:
        if old.get(what) != new.get(what) and (not shared_only or (what in old and what in new)):
            yield Difference(what, str(old.get(what, "none")), str(new.get(what, "none")))
