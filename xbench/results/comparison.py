"""The result of comparing two runs. A row has one outcome, and the counts and the exit status follow from those."""

import math
from dataclasses import dataclass
from enum import Enum

from xbench.results.differences import ChangedFact
from xbench.results.statistics import LEAST_ROUNDS, Estimate

# Between two runs, a machine's speed is taken to change by this factor at most. docs/compare.md gives the evidence.
MOST_DRIFT = 1.5


class EntryOutcome(Enum):
    """What became of an entry, worst first. JSON gives the names in lower case, and a reader sees the values."""

    BROKEN = "broken"
    TOO_SLOW = "too slow"
    SLOWER = "slower"
    SLOWER_ALLOWED = "slower but allowed"
    MAYBE_TOO_SLOW = "maybe too slow"
    FASTER = "faster"
    EQUIVALENT = "equivalent"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARED = "not compared"


class DataMatch(Enum):
    """What is known of the data that an entry delivered in the two runs. JSON gives the values."""

    SAME = "same"
    DIFFERENT = "different"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Rates:
    """An entry's throughput in both runs, in records a second."""

    old: float
    new: float
    # The new rate over the old.
    ratio: Estimate
    # The least fall that would have been caught, as a share of the old rate, or None if none would.
    detectable_fall: float | None
    # In either run, the part of an epoch that was timed can't stand for the rest.
    is_doubted: bool = False
    # The machine's new speed over its old. It is unknown where the case has no other entry whose code is unchanged.
    drift: float | None = None
    # It is shown to have changed only with the drift, or only without.
    may_be_drift: bool = False


@dataclass(frozen=True)
class ComparedEntry:
    """One entry of one case, compared between the runs."""

    case: str
    entry: str
    outcome: EntryOutcome
    # Each is an entry's status, or "absent".
    old_status: str
    new_status: str
    # An entry that both runs ranked has rates, and any other has the reason why not.
    rates: Rates | None
    reason: str
    # The names of the pipeline, helpers, files or step that were edited.
    changed_source: list[str]
    # This is None for an entry that has no rates.
    data: DataMatch | None


@dataclass(frozen=True)
class RunComparison:
    """All that `xbench compare` found."""

    rows: list[ComparedEntry]
    differences: list[ChangedFact]
    # The fall that --fail-if-slower allows, or None without that flag.
    percent: float | None
    old_is_unfinished: bool
    new_is_unfinished: bool
    # A run with a step did not record its digest, so an edit to it can't be seen.
    step_is_unknown: bool

    def having(self, *outcomes: EntryOutcome) -> list[ComparedEntry]:
        return [row for row in self.rows if row.outcome in outcomes]

    def with_data(self, data: DataMatch) -> list[ComparedEntry]:
        return [row for row in self.rows if row.data is data]

    @property
    def counts(self) -> dict[EntryOutcome, int]:
        return {outcome: len(self.having(outcome)) for outcome in EntryOutcome}

    @property
    def rates(self) -> list[Rates]:
        return [row.rates for row in self.rows if row.rates]

    @property
    def detectable_falls(self) -> list[float]:
        return [rates.detectable_fall for rates in self.rates if rates.detectable_fall is not None]

    @property
    def failures(self) -> list[ComparedEntry]:
        """Return the rows that fail --fail-if-slower."""
        if self.percent is None:
            return []
        return self.having(EntryOutcome.BROKEN, EntryOutcome.TOO_SLOW)

    @property
    def problem(self) -> str | None:
        """Say why the runs give no answer, or return None if they give one. A check must not pass without evidence."""
        if self.failures:
            return None
        if not (self.rates or self.having(EntryOutcome.BROKEN)):
            return (
                "The runs have no ranked entry in common, with the same settings and data. To repeat the old run, "
                "give its study.toml to --study, and --set the old value of any setting that changed."
            )
        if self.percent is None:
            return None
        if self.new_is_unfinished:
            return "--fail-if-slower needs all of the new run, which is unfinished. Go on with --resume."
        if any(rates.is_doubted for rates in self.rates):
            return (
                "--fail-if-slower can't judge an epoch whose timed part drifts or starts late. Raise --pass-seconds. "
                "Nor can it judge one that the storage emulator held back."
            )
        # Entries may also fall together for a cause that no run records, so such a fall never passes.
        if any(row.rates and row.rates.may_be_drift for row in self.having(EntryOutcome.MAYBE_TOO_SLOW)):
            return (
                "--fail-if-slower can't tell an entry's fall from a drift of the machine. Run both versions in the "
                "same rounds with xbench versus, or allow a larger fall."
            )
        if all(math.isnan(rates.ratio.high) for rates in self.rates):
            return (
                "--fail-if-slower needs intervals, and no entry has two rounds in both runs. Repeat them with "
                f"--rounds {LEAST_ROUNDS} or more."
            )
        return None

    @property
    def exit_status(self) -> int:
        if self.failures:
            return 1
        if self.problem:
            return 2
        return 0
