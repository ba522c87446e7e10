"""Tells whether an entry's timing can carry a verdict.

The timed part of a pass must stand for the rest, and slow storage must be what it is said to be. docs/method.md and
docs/storage.md give the rules and their reasons.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean

from xbench.results import arrivals, statistics
from xbench.results.model import Case, Trial
from xbench.results.result import Result

# A change counts if it is surely past the first of these factors, or seems to be past the second.
_LEAST_CHANGE = 1.1
_LARGE_CHANGE = 1.25
# Any of about so many entries could seem to change by chance.
_COMPARISONS = 5
# A start is long if it takes this share of the pass, or of the timed part where the pass's length is unknown.
_LONG_START_OF_PASS = 1 / 10
_LONG_START_OF_PART = 1 / 5
_MOST_START_UP = 0.999
_LEAST_ARRIVALS = 5
# The emulator can use one core at most. Past this, a reader waits for its work as much as for the latency.
_MOST_EMULATOR_CORES = 0.5


class Cause(Enum):
    # The factor is the rate in the part's second half over that in its first.
    DRIFT = auto()
    # The factor is the start's share. It may have filled a buffer that the pass's end drains at no cost.
    LONG_START = auto()
    # The factor is a rival's time for its pass over what the same part of that pass foretells.
    LATER_CHANGE = auto()
    # The factor is the bytes by which its memory grew. That may be a cache, which would make later epochs faster.
    GROWTH = auto()
    # The factor is the cores that the emulator of slow storage used.
    EMULATOR = auto()
    # It has a copy of data on slow storage, from its build or an earlier trial. The factor is the bytes that its pass
    # read for a record, over a rival's.
    OWN_COPY = auto()


@dataclass(frozen=True)
class Doubt:
    """A reason why an entry gets no verdict."""

    result: Result
    cause: Cause
    factor: float
    rival: Result | None = None

    @property
    def is_of_storage(self) -> bool:
        """Tell whether the storage is the cause, and not the part of a pass that was timed."""
        return self.cause in (Cause.EMULATOR, Cause.OWN_COPY)


def doubt_about(result: Result, rivals: Sequence[Result] = ()) -> Doubt | None:
    return _about_storage(result, rivals) or _about_part(result, rivals)


def possible_correction(result: Result, case: Case) -> float:
    """Return the factor by which the true rate may differ from the measured one. A verdict must hold at both."""
    if result.pilot and result.pilot.hidden_imbalance:
        return 1 / result.pilot.hidden_imbalance
    # Generated records are few, and in a real epoch the start of a pass would count for nothing.
    if case.has_generated_records and result.timed[0].span in ("passes", "part"):
        one_batch = case.batch_size * case.ranks / (result.records or 1)
        start_up = (result.pass_start_s or 0) / result.pass_s - one_batch
        if start_up > statistics.MARGIN:
            return 1 / (1 - min(start_up, _MOST_START_UP))
    return 1


def _about_storage(result: Result, rivals: Sequence[Result]) -> Doubt | None:
    cores = result.mean("emulator_cores")
    if cores is None:
        return None
    if cores > _MOST_EMULATOR_CORES and not result.fills_the_bandwidth:
        return Doubt(result, Cause.EMULATOR, cores)
    if not _read_in_its_pass(result) and any(map(_read_in_its_pass, rivals)):
        return Doubt(result, Cause.OWN_COPY, 0)
    # A backend's pipeline has proven that it reads everything in each pass, but a user's loader has not.
    if result.proof.agreement is None:
        return None
    return _about_preloading(result, rivals)


def _about_preloading(result: Result, rivals: Sequence[Result]) -> Doubt | None:
    """Doubt a loader whose pass reads less than a rival's, if what its build read could account for that."""
    own = result.mean("read_bytes_per_record") or 0
    in_build = (result.mean("build_read_bytes") or 0) / (result.records or 1)
    for rival in rivals:
        theirs = rival.mean("read_bytes_per_record") or 0
        if min(theirs, own + in_build) > _LEAST_CHANGE * own:
            return Doubt(result, Cause.OWN_COPY, own / theirs)
    return None


def _read_in_its_pass(result: Result) -> bool:
    return bool(result.mean("read_bytes_per_record"))


def _about_part(result: Result, rivals: Sequence[Result]) -> Doubt | None:
    parts = [trial for trial in result.timed if trial.span == "part" and trial.arrivals]
    if not parts:
        return None
    drift = _change([arrivals.drift(trial.arrivals or []) for trial in parts])
    if drift:
        return Doubt(result, Cause.DRIFT, drift)
    if result.was_drawn:
        return None
    if result.proof.agreement and result.pilot and result.pilot.growth_bytes:
        return Doubt(result, Cause.GROWTH, result.pilot.growth_bytes)

    start_s = fmean(trial.arrivals[0][0] for trial in parts if trial.arrivals)
    if result.timed_share is None:
        share = start_s / fmean(trial.seconds or 0 for trial in parts)
        return Doubt(result, Cause.LONG_START, share) if share > _LONG_START_OF_PART else None
    if start_s > _LONG_START_OF_PASS * result.pass_s:
        return Doubt(result, Cause.LONG_START, start_s / result.pass_s)

    for rival in rivals:
        surprises = [_surprise(trial, result.timed_share) for trial in rival.timed]
        change = _change([surprise for surprise in surprises if surprise])
        if change and rival is not result:
            return Doubt(result, Cause.LATER_CHANGE, change, rival)
    return None


def _surprise(trial: Trial, share: float) -> float | None:
    """Return a trial's time for a pass over what its leading `share` foretells, or None if that can't be told."""
    if trial.is_endless or not (trial.span and trial.arrivals and trial.records):
        return None
    leading = [arrival for arrival in trial.arrivals if arrival[1] <= share * trial.records]
    if len(leading) < _LEAST_ARRIVALS:
        return None
    foretold_s = arrivals.pass_seconds("part", leading, trial.records)
    return arrivals.pass_seconds(trial.span, trial.arrivals, trial.records) / foretold_s


def _change(factors: Sequence[float]) -> float | None:
    """Return the mean of a factor that each round gave, or None if it is near enough to 1."""
    if not factors:
        return None
    change = statistics.mean(factors, _COMPARISONS)
    size = abs(math.log(change.value))
    is_sure = change.low > 1 or change.high < 1
    if size > math.log(_LARGE_CHANGE) or (is_sure and size > math.log(_LEAST_CHANGE)):
        return change.value
    return None
