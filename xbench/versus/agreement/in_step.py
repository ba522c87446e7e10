"""Step 2: under the same seeds, a refactoring gives the same stream, augmentation and all."""

import numpy as np

from xbench.core.words import counted
from xbench.loaders.reading import Epoch
from xbench.versus.agreement import example, lengths, matching, starts
from xbench.versus.agreement.loader import in_step
from xbench.versus.agreement.outcome import Outcome, all_quoted, quoted
from xbench.versus.agreement.pair import Pair


def judge(pair: Pair) -> Outcome | None:
    """Compare the loaders place by place. Return None if they don't go in step."""
    if not pair.have_shown_all:
        outcome = _judge(pair, pair.ours.first, pair.theirs.first, "")
        if outcome:
            return outcome
    return _judge(pair, pair.ours.seeded.first, pair.theirs.seeded.first, "under the same seeds, ")


def _judge(pair: Pair, ours: Epoch, theirs: Epoch, condition: str) -> Outcome | None:
    same = matching.same_in_place(pair.matcher.records(ours, pair.names), pair.matcher.records(theirs, pair.names))
    if not same.all():
        return None if pair.have_shown_all else _difference(pair, ours, theirs, condition)
    records = counted(len(same), "record")
    if ours.is_complete and theirs.is_complete:
        gap = abs(ours.records - theirs.records)
        shorter = pair.ours if ours.records < theirs.records else pair.theirs
        if gap > shorter.plain.most_dropped:
            return None
        return Outcome("records", f"{condition}{records} match in step")
    detail = f"{condition}the first {records} match in step, which is all that were read"
    if lengths.are_known(pair):
        return Outcome("records", f"{detail} of {pair.ours.plain.length:,}, and the epochs are equally long")
    if all(map(starts.is_drawn_anew, pair.sides)):
        return Outcome("records", f"{detail}, and the epochs' lengths could not be compared")
    return Outcome("unproven", f"{detail}, but nothing shows how they go on. {starts.REMEDY_IF_UNKNOWN_LENGTH}")


def _difference(pair: Pair, ours: Epoch, theirs: Epoch, condition: str) -> Outcome | None:
    """Look for a leaf that differs at places where other leaves show the records to be the same, and is not random."""
    agreeing = in_step(ours, theirs, pair.matcher)
    if not agreeing:
        return None
    keys = [pair.matcher.records(epoch, agreeing) for epoch in (ours, theirs)]
    is_same_record = matching.same_in_place(*keys)
    for name in pair.names:
        is_same = matching.same_in_place(pair.matcher.records(ours, [name]), pair.matcher.records(theirs, [name]))
        places = np.flatnonzero(is_same_record & ~is_same)
        is_label = keys[0].are_distinct and keys[1].are_distinct and pair.matcher.is_label(name)
        repeats_itself = is_same_record.all() and all(starts.repeats_in_place(side, name) for side in pair.sides)
        if len(places) and (is_label or repeats_itself):
            others = [each for each in agreeing if each != name]
            where = f"where {all_quoted(others)} agrees" if others else "though the rest go in step"
            detail = (
                f"{condition}{quoted(name)} differs in {len(places):,} of the first {len(is_same):,} records, {where}"
            )
            return example.different(pair, detail, name, example.Partners(ours, theirs, places, places))
    return None
