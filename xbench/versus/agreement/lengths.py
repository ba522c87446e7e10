"""Step 1, continued: the epochs' lengths, by count or by len()."""

import math
import statistics

from xbench.core.words import counted
from xbench.versus.agreement import starts
from xbench.versus.agreement.loader import Loader
from xbench.versus.agreement.outcome import Outcome
from xbench.versus.agreement.pair import Pair

# A length that varies by chance may differ by this many times its root, or times the differences that were seen.
_CHANCE_SPREADS = 5
# Loaders whose tokens differ by less than this share hold about as many.
_SAME_TOKENS = 0.02


def judge(pair: Pair) -> Outcome | None:
    """Return None if the first epochs are equally long, or if nothing shows that they are not."""
    ours, theirs = map(_length, pair.sides)
    if ours is None or theirs is None:
        return _of_batches(pair) or _overrun(pair)
    if _are_alike(pair, ours, theirs):
        return None
    our_len, their_len = map(_len_as_records, pair.sides)
    if our_len and _are_alike(pair, our_len, theirs):
        return None
    if their_len and _are_alike(pair, ours, their_len):
        return None
    difference = _difference(pair, ours, theirs)
    if our_len and their_len and _are_alike(pair, our_len, their_len):
        remedy = "If it counts records, have it count batches"
        return Outcome("unproven", f"{difference}, supposing that len() counts batches. {remedy}")
    return Outcome("different", difference + _hint(pair, ours, theirs))


def _of_batches(pair: Pair) -> Outcome | None:
    """Compare the len() of loaders with uneven batches, by the records that their batches have held so far."""
    ours, theirs = (side.plain.length for side in pair.sides)
    if ours is None or theirs is None:
        return None
    if abs(ours - theirs) <= _CHANCE_SPREADS * math.hypot(*map(_error_of_length, pair.sides)):
        return None
    detail = f"by len(), its epoch has about {counted(theirs, 'record')}, and the reference's about {ours:,}"
    return Outcome("unproven", f"{detail}, if their uneven batches go on as they began. {starts.REMEDY}")


def _error_of_length(loader: Loader) -> float:
    """Return the standard error of a length that is len() times the mean batch, and at least one batch."""
    found = loader.plain
    sizes = found.first.batch_sizes
    if found.first.is_complete or not found.batches:
        return max(sizes)
    return max(sizes) + found.batches * statistics.pstdev(sizes) / math.sqrt(len(sizes))


def _overrun(pair: Pair) -> Outcome | None:
    """Doubt a loader that went on past the other's end. It may repeat its data, or have more."""
    for side in pair.sides:
        other = pair.other(side)
        end = _length(other)
        if end is None or side.has_shown_all or side.plain.says_it_is_endless:
            continue
        read = side.first.records
        counts = (read, end) if side is pair.ours else (end, read)
        if read > end and not _are_alike(pair, *counts):
            detail = f"{pair.title(side)} goes on past the {end:,} records of {pair.title(other)}"
            return Outcome("unproven", f"{detail}, and may have more data. Have it stop after one epoch")
    return None


def of_second_epochs(pair: Pair) -> Outcome | None:
    """Look for a loader whose length changes far more than by chance, while the other's stays."""
    if not all(epoch.is_complete for side in pair.sides for epoch in side.plain.epochs):
        return None
    for side in pair.sides:
        first, second = side.plain.epochs
        other = pair.other(side)
        has_changed = abs(second.records - first.records) > _CHANCE_SPREADS * math.sqrt(first.records)
        if has_changed and not _spread(other):
            detail = f"only {pair.title(side)} has {counted(second.records, 'record')} in its second epoch"
            return Outcome("different", f"{detail}, after {first.records:,} in its first")
    return None


def are_known(pair: Pair) -> bool:
    return None not in map(_length, pair.sides)


def _length(loader: Loader) -> int | None:
    """Return the records in an epoch, taking len() for its batches. That says little if they are uneven."""
    found = loader.plain
    if found.first.is_complete or found.length is None:
        return found.length
    if len(set(found.first.batch_sizes)) > 1:
        return found.dataset_records or None
    return found.length


def _len_as_records(loader: Loader) -> int | None:
    """Return the len() of a long epoch, unless something shows that it does not count records."""
    found = loader.plain
    if found.first.is_complete or found.batches is None or found.batches < found.first.records:
        return None
    if found.dataset_records not in (None, found.batches):
        return None
    return found.batches


def _difference(pair: Pair, ours: int, theirs: int) -> str:
    counts = f"its epoch has {counted(theirs, 'record')}, and the reference's {ours:,}"
    return counts if pair.are_complete else f"by len(), {counts}"


def _hint(pair: Pair, ours: int, theirs: int) -> str:
    our_tokens, their_tokens = pair.ours.first.tokens, pair.theirs.first.tokens
    token_gap = abs(our_tokens.tokens - their_tokens.tokens)
    if pair.are_complete and our_tokens.is_text and token_gap < _SAME_TOKENS * our_tokens.tokens:
        return ", though they hold about as many tokens"
    ratio = max(ours, theirs) / min(ours, theirs)
    if ratio > 1.5 and abs(ratio - round(ratio)) < 0.1:
        return "; is a shard lost, or does each worker read all the data?"
    return ""


def _are_alike(pair: Pair, ours: int, theirs: int) -> bool:
    """Tell whether a last batch, or lengths that vary by chance, can explain two numbers of records."""
    shorter, longer = pair.sides if ours < theirs else pair.sides[::-1]
    gap = abs(ours - theirs) - shorter.plain.most_dropped
    if not longer.first.is_complete:
        gap -= longer.plain.batch_size - 1
    if gap <= 0:
        return True
    spread = max(map(_spread, pair.sides))
    return spread > 0 and gap <= _CHANCE_SPREADS * max(spread, math.sqrt(max(ours, theirs)))


def _spread(loader: Loader) -> int:
    """Return how much the lengths of a loader's own epochs differ."""
    if not loader.first.is_complete:
        return 0
    counts = [epoch.records for epoch in (*loader.plain.epochs, loader.seeded.first) if epoch.is_complete]
    return max(counts) - min(counts)
