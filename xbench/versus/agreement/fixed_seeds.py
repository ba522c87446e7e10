"""Records that never change, and differ between two loaders, may be one augmentation under two fixed seeds."""

import math
from itertools import permutations

import numpy as np

from xbench.loaders.reading import Epoch
from xbench.versus.agreement import distribution, features, matching, pairing, same_records
from xbench.versus.agreement.outcome import Outcome, all_quoted
from xbench.versus.agreement.pair import Pair
from xbench.versus.agreement.values import Array, Stacker

# Two draws of an augmentation differ in over the first share of records. A random flip differs in under the second.
_LEAST_CHANGED = 0.1
_NEARLY_ALL = 0.9
# A change of less than this share of the values' spread is taken for an error of rounding, or of a constant.
_LEAST_CHANGE = 0.05
# A record whose sorted values are this near to another's has the same values in other places.
_REARRANGED = 1e-3
# A leaf is large if it has this share of the values of the largest.
_LARGE = 0.5
_MOST_RECORDS = 200


def reconsidered(pair: Pair, outcome: Outcome) -> Outcome:
    """Turn a difference in the steady leaves into a doubt, if other random draws would explain all of it."""
    if outcome.agreement != "different":
        return outcome
    drawn = [name for name in pair.fixed if _may_be_drawn(pair, name)]
    # Augmentation changes a record's largest part. A change to its targets alone is a fault.
    sizes = {name: math.prod(facts.shape) for name, facts in pair.ours.plain.leaves.items()}
    if not drawn or max(sizes[name] for name in drawn) < _LARGE * max(sizes.values()):
        return outcome
    rest = [name for name in pair.fixed if name not in drawn]
    if rest and same_records.judge(pair, rest).agreement == "different":
        return outcome
    if not distribution.may_be_alike(pair):
        return outcome
    labels = pairing.judge(pair)
    if labels and labels.agreement == "different":
        return outcome
    doubt = f"{outcome.detail}, but only as augmentation of {all_quoted(drawn)} under two fixed seeds would"
    return Outcome("unproven", f"{doubt}. Give both the same seed, or none", outcome.example)


def _may_be_drawn(pair: Pair, name: str) -> bool:
    ours, theirs = pair.records([name])
    if pair.matcher.is_label(name) or pair.ours.first.sketches[name].kind == "text":
        return False
    if not (ours.are_distinct and theirs.are_distinct):
        return False
    return all(_is_changed(pair, name, *epochs) for epochs in permutations([pair.ours.first, pair.theirs.first]))


def _is_changed(pair: Pair, name: str, epoch: Epoch, other: Epoch) -> bool:
    """Tell whether many of an epoch's records are unlike any of the other's, and not all by one rearrangement."""
    records = pair.matcher.records(epoch, [name])
    is_absent = matching.find(records[records.firsts], pair.matcher.records(other, [name])) < 0
    places = np.intersect1d(records.firsts[is_absent], epoch.samples[name].places)[:_MOST_RECORDS]
    if is_absent.mean() < _LEAST_CHANGED or not len(places):
        return False
    stacker = Stacker([epoch, other], pair.matcher)
    changed = _rows(stacker.leaf(epoch, name, places))
    candidates = _rows(stacker.values(other).leaves[name])
    if _change(changed, candidates) < _LEAST_CHANGE:
        return False
    return bool(is_absent.mean() < _NEARLY_ALL or _change(np.sort(changed), np.sort(candidates)) > _REARRANGED)


def _change(rows: Array, candidates: Array) -> float:
    """Return the usual distance from a record to its nearest candidate, as a share of the candidates' spread."""
    nearest, _ = features.nearest_of(rows, candidates)
    gaps = np.abs(rows - candidates[nearest]).mean(axis=1)
    return float(np.median(gaps) / (candidates.std(axis=0).mean() + 1e-30))


def _rows(leaf: Array) -> Array:
    return np.nan_to_num(leaf).reshape(len(leaf), -1)
