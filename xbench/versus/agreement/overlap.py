"""Step 3 for loaders that show only some of their records, or have random leaves: what they share must agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from xbench.loaders.reading import Epoch
from xbench.loaders.sample import Places
from xbench.versus.agreement import example, lengths, matching, starts
from xbench.versus.agreement.loader import UNLIKELY, Loader
from xbench.versus.agreement.matcher import Matcher
from xbench.versus.agreement.outcome import Outcome, quoted
from xbench.versus.agreement.pair import Pair

# This many of the most varied leaves are each tried as the one by which a record is known.
_MOST_KEYS = 3
# A loader must have given this many records twice to show that a leaf is not random.
_LEAST_REPEATS = 5
# Fewer shared records than this could have the same labels by chance.
_LEAST_SHARED = 20
# Shares of records in common may differ by this factor, since no sample is perfectly fair.
_MOST_RATIO = 1.4


@dataclass(frozen=True)
class _Shared:
    """The places of the distinct records that two epochs share, going by one leaf."""

    one: Epoch
    other: Epoch
    places: Places
    other_places: Places

    def conflicts(self, name: str, matcher: Matcher) -> Places:
        """List the shared records that differ in another leaf."""
        ours = matcher.records(self.one, [name])[self.places]
        theirs = matcher.records(self.other, [name])[self.other_places]
        return np.flatnonzero(~matching.same_in_place(ours, theirs))


def _shared(one: Epoch, other: Epoch, key: str, matcher: Matcher) -> _Shared:
    wanted = matcher.records(other, [key])
    # Within one epoch, each later copy is held against the first.
    other_places = np.setdiff1d(np.arange(len(wanted)), wanted.firsts) if one is other else wanted.firsts
    places = matching.find(wanted[other_places], matcher.records(one, [key]))
    return _Shared(one, other, places[places >= 0], other_places[places >= 0])


def _own(loader: Loader, key: str) -> list[_Shared]:
    epochs = [*loader.plain.epochs, loader.seeded.first]
    return [_shared(loader.first, epoch, key, loader.matcher) for epoch in epochs if epoch.records]


def conflict(pair: Pair) -> Outcome | None:
    """Look for a leaf that follows from another on each side, but that differs between the sides."""
    doubt = None
    for key in pair.matcher.by_variety[:_MOST_KEYS]:
        across = _shared(pair.ours.first, pair.theirs.first, key, pair.matcher)
        own = {side: _own(side, key) for side in pair.sides}
        repeats = min(sum(len(each.places) for each in own[side]) for side in pair.sides)
        if repeats < _LEAST_REPEATS:
            continue
        for name in pair.names:
            conflicts = across.conflicts(name, pair.matcher)
            if name == key or not len(conflicts) or any(_is_random(name, own[side], side) for side in pair.sides):
                continue
            shared = len(across.places)
            detail = f"{quoted(name)} differs in {len(conflicts):,} of the {shared:,} records that share {quoted(key)}"
            table = np.array([[len(conflicts), shared - len(conflicts)], [0, repeats]])
            if stats.fisher_exact(table).pvalue < UNLIKELY:
                places = across.places[conflicts], across.other_places[conflicts]
                return example.different(pair, detail, name, example.Partners(across.one, across.other, *places))
            doubt = Outcome("unproven", f"{detail}, which is too few to tell from chance. {starts.REMEDY}")
    return doubt


def confirms(pair: Pair, name: str, keys: Sequence[str]) -> bool:
    """Tell whether the loaders share enough records, known by one of the keys, and agree on this leaf in them all."""
    for key in keys[:_MOST_KEYS]:
        across = _shared(pair.ours.first, pair.theirs.first, key, pair.matcher)
        if key != name and len(across.places) >= _LEAST_SHARED and not len(across.conflicts(name, pair.matcher)):
            return True
    return False


def _is_random(name: str, own: Sequence[_Shared], side: Loader) -> bool:
    return any(len(each.conflicts(name, side.matcher)) for each in own)


def other_population(pair: Pair) -> Outcome | None:
    """Fair samples of the same records share as many with each other as each does with a second of its own."""
    if pair.have_shown_all or not all(map(starts.is_drawn_anew, pair.sides)):
        return None
    for key in pair.matcher.by_variety[:_MOST_KEYS]:
        for side in pair.sides:
            other = pair.other(side)
            count = min(side.first.records, other.first.records)
            # The second process's records are a fresh draw only if its order is another.
            fresh = side.seeded.first
            if side.have_same_order(side.first, fresh):
                fresh = side.plain.second
            own = _found(fresh, side.first, count, key, pair.matcher)
            across = _found(fresh, other.first, count, key, pair.matcher)
            if own > _MOST_RATIO * across and stats.binomtest(across, own + across).pvalue < UNLIKELY**1.5:
                return _unlike(pair, side, key, own, across)
    return None


def _found(wanted: Epoch, among: Epoch, count: int, key: str, matcher: Matcher) -> int:
    records = matcher.records(wanted, [key])
    candidates = matcher.records(among, [key])[:count]
    places = matching.find(records[records.firsts], candidates)
    return int(np.sum(places >= 0))


def _unlike(pair: Pair, side: Loader, key: str, own: int, across: int) -> Outcome:
    detail = (
        f"going by {quoted(key)}, a sample of {pair.title(side)} shares {own:,} records with another of its own, "
        f"and {across:,} with as large a sample of {pair.title(pair.other(side))}"
    )
    if lengths.are_known(pair):
        rest = [name for name in pair.names if name != key]
        return example.different(pair, detail, key, example.partners(pair, key, rest))
    return Outcome("unproven", f"{detail}. Their shuffles may explain that. {starts.REMEDY}")
