"""Step 4, for targets. Wrong ones can have the right distribution, so they must be shown to go with like records."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import stats

from xbench.versus.agreement import distribution, features, overlap
from xbench.versus.agreement.outcome import Outcome, all_quoted, quoted
from xbench.versus.agreement.pair import Pair
from xbench.versus.agreement.values import Array, Stacker

# A result with less than the first chance shows a difference, and one with less than the second raises a doubt.
_DIFFERENT = 1e-6
_DOUBTFUL = 1e-3
# This many pairs of classes are tried as having been exchanged.
_MOST_SUSPECTS = 3
_REMEDY = "Add each record's id to the batches, pass --preset publish, or compare them on less data"

# This counts records by their own label and their nearest neighbour's.
Confusion = Counter[tuple[object, object]]


@dataclass(frozen=True)
class _Neighbours:
    """The leaves of some records, and of the most similar record to each in a further reading."""

    records: dict[str, Array]
    nearest: dict[str, Array]
    # The further reading is of the records' own loader.
    is_own: bool


def judge(pair: Pair) -> Outcome | None:
    """Return None if each label is shown to be paired alike in both loaders."""
    contents = [name for name in pair.matcher.by_variety if not pair.matcher.is_label(name)]
    labels = [name for name in pair.names if _is_in_question(pair, name)]
    if not contents or not labels:
        return None
    neighbours = _neighbours(pair, contents[0])
    doubt = None
    for name in labels:
        outcome = _judge(name, contents[0], neighbours)
        if outcome and outcome.agreement == "different":
            return outcome
        doubt = doubt or outcome
    return doubt


def of_targets(pair: Pair) -> Outcome | None:
    """Doubt the other targets, such as floats and masks, if the classifier would have passed them on any record."""
    contents = [name for name in pair.matcher.by_variety if not pair.matcher.is_label(name)]
    if not contents:
        return None
    content = max(contents, key=pair.matcher.width)
    # Two targets can be on the wrong record together, so neither vouches for the other.
    keys = [content, *filter(pair.matcher.is_label, pair.matcher.by_variety)]
    targets = [name for name in contents if name != content and not _is_tied(pair, name, keys)]
    groups = [[name] for name in targets]
    if len(targets) > 1:
        groups.append(targets)
    for names in groups:
        if not distribution.would_show_mixed_up(pair, names):
            doubt = f"nothing shows that the loaders pair {all_quoted(names)} with the same {quoted(content)}"
            return Outcome("unproven", f"{doubt}. {_REMEDY}. If it is drawn at random, leave it out with --ignore")
    return None


def _is_tied(pair: Pair, name: str, keys: list[str]) -> bool:
    """Tell whether a leaf is constant, or the order or the records that both gave show it to agree."""
    if name in pair.leaves_in_step or any(records.distinct == 1 for records in pair.records([name])):
        return True
    return overlap.confirms(pair, name, keys)


def _is_in_question(pair: Pair, name: str) -> bool:
    """Tell whether a leaf holds classes that are not yet shown to agree."""
    if not pair.matcher.is_label(name) or any(records.are_distinct for records in pair.records([name])):
        return False
    return not _is_tied(pair, name, pair.matcher.by_variety)


def _neighbours(pair: Pair, content: str) -> list[_Neighbours]:
    controls = {side: epoch for side in pair.sides if (epoch := distribution.control_of(pair, side))}
    stacker = Stacker([pair.ours.first, pair.theirs.first, *controls.values()], pair.matcher)
    # Equally many records of each loader keep a larger further reading from favouring its own.
    kept = [len(side.first.samples[content].places) for side in pair.sides]
    stacker.most_records = min(stacker.most_records, *kept)
    samples = {side: stacker.values(side.first).leaves for side in pair.sides}
    found = []
    for owner, epoch in controls.items():
        control = stacker.values(epoch).leaves
        if not len(control[content]) or control[content].dtype == object:
            continue
        for side, leaves in samples.items():
            nearest = features.most_similar(leaves[content], control[content])
            found.append(_Neighbours(leaves, {name: leaf[nearest] for name, leaf in control.items()}, side is owner))
    return found


def _judge(name: str, content: str, neighbours: list[_Neighbours]) -> Outcome | None:
    own: Confusion = Counter()
    across: Confusion = Counter()
    for each in neighbours:
        confusion = own if each.is_own else across
        confusion.update(zip(each.records[name].flat, each.nearest[name].flat, strict=True))

    chance = min(_chance_of_fewer(own, _hits(own), _hits(across)), _chance_of_exchange(own, across))
    detail = f"{quoted(name)} is paired differently with {quoted(content)}, going by the most similar records"
    if chance < _DIFFERENT:
        return Outcome("different", detail)
    if chance < _DOUBTFUL:
        return Outcome("unproven", f"perhaps {detail}, but they are too few to be sure. {_REMEDY}")
    if _chance_of_fewer(own, _hits(own), _hits_if_scrambled(own)) < _DIFFERENT:
        return None
    doubt = (
        f"too few records came twice, or look alike, to show that {quoted(name)} goes with the same {quoted(content)}"
    )
    return Outcome("unproven", f"{doubt} in both. {_REMEDY}")


def _hits(confusion: Confusion) -> int:
    return sum(count for (label, nearest), count in confusion.items() if label == nearest)


def _hits_if_scrambled(confusion: Confusion) -> int:
    labels: Counter[object] = Counter()
    nearest: Counter[object] = Counter()
    for (one, other), count in confusion.items():
        labels[one] += count
        nearest[other] += count
    return sum(count * nearest[label] for label, count in labels.items()) // max(1, confusion.total())


def _chance_of_fewer(own: Confusion, hits: int, fewer: int) -> float:
    total = own.total()
    return _chance([[hits, total - hits], [fewer, total - fewer]])


def _chance_of_exchange(own: Confusion, across: Confusion) -> float:
    """Look for two classes that are taken for each other far more often between the loaders than within them."""
    excess = (across - own).most_common()
    suspects = [classes for classes, _ in excess if classes[0] != classes[1]][:_MOST_SUSPECTS]
    least = 1.0
    for one, other in suspects:
        table = []
        for confusion in own, across:
            table.append([confusion[one, one] + confusion[other, other], confusion[one, other] + confusion[other, one]])
        least = min(least, _chance(table))
    classes = len({label for label, _ in own + across})
    return least * max(1, math.comb(classes, 2))


def _chance(table: list[list[int]]) -> float:
    return float(stats.fisher_exact(np.array(table), alternative="greater").pvalue)
