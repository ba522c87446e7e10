"""What one trial of an entry is asked to do."""

import math
from dataclasses import dataclass, field, replace

from xbench.results.model import Case, Pilot
from xbench.site.contender import Contender
from xbench.site.storage import Storage, kind_for
from xbench.site.turns import Pace
from xbench.trial.goals import Goal
from xbench.trial.timing import LONGEST_FIRST_BURST_S

# Generated data is repeated, through `epochs`, for a pass that would take its proof this long. A proof is the slower.
_LONG_PASS_S = 60
_MOST_EPOCHS = 100_000
_SLACK = 2


@dataclass(frozen=True)
class Schedule:
    goal: Goal
    # Each rank's records in one of the case's passes.
    shares: list[int]
    # The trial's passes are this many times as long as the case's.
    repeats: int = 1
    # The data is read from this kind of storage.
    storage: type[Storage] = Storage
    # This says how long the trial will probably take.
    pace: Pace = field(default_factory=Pace)
    # The data's files are read in the order that this seed gives them.
    file_order: str | None = None
    # A sample of so many records is read in place of the data.
    sample_records: int | None = None
    # Afterwards, so many batches are consumed inside the framework's own runtime.
    drain: int = 0
    # Last, the training step is run alone for this long.
    replay_s: float = 0


def schedule(case: Case, contender: Contender, seconds: float, limit_s: float, evicts: bool) -> Schedule:
    """Plan a stretch where the data is alike throughout, and otherwise whole passes, each for `limit_s` at most."""
    proof = contender.proof
    storage = kind_for(case, evicts)
    if proof.repeatable and case.stands_for_a_long_epoch and not storage.forgets:
        wanted = math.ceil(_LONG_PASS_S * max(1, seconds) / (proof.untimed_pass_s or 1))
        repeats = max(1, min(wanted, _MOST_EPOCHS // case.epochs))
        return Schedule(Goal(seconds), contender.shares, repeats)

    # The leading part of such a pass would hold only its first epoch, where the later ones may come from memory.
    if case.epochs > 1 and (storage.forgets or not proof.repeatable):
        limit_s = math.inf
    goal = Goal(seconds, in_whole_passes=True, limit_s=max(limit_s, seconds), skips_first_pass=not storage.forgets)
    # A second pass could gain from whatever the entry itself has kept of the first.
    if case.is_slow:
        goal = replace(goal, seconds=0)
    return Schedule(goal, contender.shares, storage=storage)


def after_pilot(planned: Schedule, pilot: Pilot, seed: str) -> Schedule:
    """Fit a schedule to what its entry's pilot showed. `seed` is the round's."""
    goal = planned.goal
    if pilot.pass_s is None:
        planned = replace(planned, pace=Pace(max(goal.seconds, pilot.timed_s)))
        if pilot.sample_records:
            return replace(planned, goal=replace(goal, reads_a_sample=True), sample_records=pilot.sample_records)
        if goal.in_whole_passes:
            # Only the leading part of a pass is timed, so each round's comes from other files.
            return replace(planned, file_order=seed)
        # A slow start is followed by as long a warm-up, and the pass must outlast both that and the stretch.
        longer = planned.repeats * math.ceil(pilot.start_s / LONGEST_FIRST_BURST_S)
        return replace(planned, repeats=max(planned.repeats, min(longer, _MOST_EPOCHS)))

    passes = max(1, math.ceil(goal.seconds / pilot.pass_s))
    if pilot.skips_first_pass:
        passes += 1
    # A pass that fitted the limit in the pilot is not to be cut off in a slower round.
    goal = replace(goal, skips_first_pass=pilot.skips_first_pass, limit_s=_SLACK * goal.limit_s)
    return replace(planned, goal=goal, pace=Pace(goal.seconds, passes, pilot.pass_s))
