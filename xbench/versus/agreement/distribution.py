"""Step 4: the same distribution. No classifier may tell the loaders apart better than it tells one from itself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy import stats

from xbench.core.words import counted, number
from xbench.loaders.reading import Ending, Epoch
from xbench.versus.agreement import classifier, features, lengths, matching, starts
from xbench.versus.agreement.classifier import Score, Side
from xbench.versus.agreement.features import Feature
from xbench.versus.agreement.loader import Loader, in_step
from xbench.versus.agreement.outcome import Outcome, quoted
from xbench.versus.agreement.pair import Pair
from xbench.versus.agreement.values import Stacker, Values

# Fewer records of either loader than this show too little.
_LEAST_RECORDS = 100
# A score with less than these chances, by records and by batches, shows a difference. The last pair raises a doubt.
_DIFFERENT = (3e-5, 2e-3)
_DOUBTFUL = (2e-3, 1e-2)
# A loader's own readings explain a score if they reach this share of it.
_EXPLAINING = 0.5


def judge(pair: Pair) -> Outcome:
    stacker, samples, controls = _sampled(pair)
    is_same_stretch = _is_same_stretch(pair)
    counts = [len(sample.places) for sample in samples]
    if min(counts) < _LEAST_RECORDS:
        detail = f"their records can't be matched, and {counted(min(counts), 'record')} can't show a distribution"
        return Outcome("unproven", f"{detail}. Compare them on more data, or without what is random")

    sides = [_side(pair, sample, controls) for sample in samples]
    found, flip = _best_score(pair, *sides)
    are_fair = is_same_stretch or all(map(starts.is_fair, pair.sides))
    extent = f"{counts[1]:,} of its records and {counts[0]:,} of the reference's"

    if _is_beyond(found, _DOUBTFUL):
        detail, example = _contrast(pair, sides[0], sides[1], flip)
        if not are_fair or any(_explains(pair, side, stacker, found, is_same_stretch) for side in pair.sides):
            doubt = f"{detail}, but what was read of a loader is no fair sample of it, as when data is sorted"
            return Outcome("unproven", f"{doubt}. {starts.REMEDY}", example)
        if _is_beyond(found, _DIFFERENT):
            return Outcome("different", f"{detail}, going by {extent}", example)
        return Outcome(
            "unproven", f"perhaps {detail}, but {extent} are too few to be sure. Give them more data", example
        )
    if not lengths.are_known(pair) and not all(map(starts.is_drawn_anew, pair.sides)):
        doubt = f"{extent} look alike, but they are from the start alone, and nothing shows how the epochs go on"
        return Outcome("unproven", f"{doubt}. {starts.REMEDY_IF_UNKNOWN_LENGTH}")
    return Outcome("distribution", f"a classifier can't tell {extent} apart")


def _sampled(pair: Pair) -> tuple[Stacker, list[Values], dict[Loader, Values]]:
    """Return a sample of each first epoch, and of each loader's further reading if it has one."""
    controls = {side: epoch for side in pair.sides if (epoch := control_of(pair, side))}
    epochs = [side.first for side in pair.sides]
    stacker = Stacker([*epochs, *controls.values()], pair.matcher)
    stop = min(epoch.records for epoch in epochs) if _is_same_stretch(pair) else math.inf
    samples = [stacker.values(epoch, stop=stop) for epoch in epochs]
    return stacker, samples, {side: stacker.values(epoch) for side, epoch in controls.items()}


def _is_same_stretch(pair: Pair) -> bool:
    """Loaders that go in step have the same records in a like stretch, even of sorted data."""
    return bool(pair.leaves_in_step) and not pair.have_shown_all


def _side(pair: Pair, sample: Values, controls: Mapping[Loader, Values]) -> Side:
    figures = features.of_records(sample) | _copies(pair, sample)
    for loader, control in controls.items():
        figures |= _of_neighbours(pair, loader, sample, control)
    return Side(sample, figures)


def may_be_alike(pair: Pair) -> bool:
    """Tell whether nothing shows two distributions. With too few records for a classifier, each figure is tested."""
    _, samples, _ = _sampled(pair)
    if min(len(sample.places) for sample in samples) >= _LEAST_RECORDS:
        return judge(pair).agreement == "distribution"
    ours, theirs = (Side(sample, features.of_records(sample)) for sample in samples)
    count = len(ours.values.places)
    columns = classifier.rounded(ours, theirs, pair.matcher.tolerance).values()
    chances = [stats.ks_2samp(column[:count], column[count:]).pvalue for column in columns]
    return all(chance * len(chances) >= _DIFFERENT[0] for chance in chances)


def would_show_mixed_up(pair: Pair, names: Sequence[str]) -> bool:
    """Give these leaves to other records in one loader's sample, and tell whether that would keep it from passing."""
    _, samples, controls = _sampled(pair)
    for kept, changed in permutations(samples):
        order = np.random.default_rng(0).permutation(len(changed.places))
        mixed = replace(changed, leaves=changed.leaves | {name: changed.leaves[name][order] for name in names})
        found = classifier.score(_side(pair, kept, controls), _side(pair, mixed, controls), pair.matcher.tolerance)
        if _is_beyond(found, _DOUBTFUL):
            return True
    return False


def of_second_epochs(pair: Pair) -> Outcome | None:
    """Look for a difference that comes only after first epochs that match, as when a cache is changed in place."""
    ours, theirs = (side.plain.second for side in pair.sides)
    count = min(ours.records, theirs.records)
    if count < _LEAST_RECORDS:
        return None
    if pair.have_shown_all and not any(side.changes_by_epoch(pair.names) for side in pair.sides):
        return None
    if matching.same_in_place(*(pair.matcher.records(epoch, pair.names) for epoch in (ours, theirs))).all():
        return None
    # Epochs that sample a few shards each may be unlike by chance. A steady leaf or a like order rules that out.
    are_whole = ours.is_complete and theirs.is_complete and any(pair.steady.values())
    if not are_whole and not in_step(ours, theirs, pair.matcher):
        return None
    stacker = Stacker([ours, theirs], pair.matcher)
    samples = [stacker.values(epoch, stop=count) for epoch in (ours, theirs)]
    if min(len(sample.places) for sample in samples) < _LEAST_RECORDS:
        return None
    one, other = (Side(sample, features.of_records(sample)) for sample in samples)
    if not _is_beyond(classifier.score(one, other, pair.matcher.tolerance), _DIFFERENT):
        return None
    detail, example = _contrast(pair, one, other)
    return Outcome("different", f"their first epochs match, but in the second {detail}", example)


def _best_score(pair: Pair, ours: Side, theirs: Side) -> tuple[Score, Feature | None]:
    """Return the score that shows the most, with its figure if it rests on one alone."""
    scores: dict[Feature | None, Score] = {None: classifier.score(ours, theirs, pair.matcher.tolerance)}
    # A missing flip moves one figure a little, which a classifier would need many records to find among the others.
    for feature in ours.features:
        if feature.title in features.FLIP_TITLES:
            scores[feature] = classifier.score_alone(ours, theirs, feature)

    def strength(key: Feature | None) -> tuple[bool, bool, float]:
        return _is_beyond(scores[key], _DIFFERENT), _is_beyond(scores[key], _DOUBTFUL), scores[key].auc

    best = max(scores, key=strength)
    return scores[best], best


def _is_beyond(found: Score, chances: tuple[float, float]) -> bool:
    return found.p_records < chances[0] and found.p_batches < chances[1]


def control_of(pair: Pair, side: Loader) -> Epoch | None:
    """Pick a further reading of a loader that is as unlike its first as the other loader's should be."""
    second = side.plain.second
    if not pair.have_shown_all:
        are_fair = all(map(starts.is_drawn_anew, pair.sides))
        is_same_stretch = bool(pair.leaves_in_step) and side.keeps_its_order
        if side.has_shown_all or not (are_fair or is_same_stretch):
            return None
        return second
    random = [name for name in pair.names if name not in pair.steady[side]]
    if not random:
        return None
    if second.records and all(side.changes_by_epoch([*pair.steady[side], name]) for name in random):
        return second
    return side.seeded.first


def _of_neighbours(pair: Pair, loader: Loader, sample: Values, control: Values) -> features.Features:
    if not len(control.places):
        return {}
    # A leaf that only this loader keeps steady would be nearer to its own control, as a fixed seed allows.
    if loader.has_shown_all:
        own = set(pair.steady[loader]) - set(pair.fixed)
    else:
        own = set(loader.repeating) - set(pair.leaves_in_step)
    names = [name for name in pair.matcher.by_variety if name not in own]
    figures = features.of_neighbours(sample, control, names, pair.matcher.tolerance)
    return {replace(feature, control=pair.title(loader)): column for feature, column in figures.items()}


def _copies(pair: Pair, sample: Values) -> features.Features:
    """Count each record's copies among equally many, unless the loaders are known to come round to the same records."""
    if pair.fixed == pair.names and any(side.first.ending is Ending.CYCLES for side in pair.sides):
        return {}
    count = min(side.first.records for side in pair.sides)
    ids = pair.matcher.records(sample.epoch, pair.names).ids
    # Each stretch of that length is counted by itself.
    stretches = (np.arange(len(ids)) // count).astype(np.uint64)
    is_repeat = matching.copy_numbers(ids + stretches) > 0
    return {Feature("", "how often a record comes again"): is_repeat[sample.places]}


def _explains(pair: Pair, loader: Loader, stacker: Stacker, found: Score, is_same_stretch: bool) -> bool:
    """Tell whether a loader differs nearly as much from itself: in its next epoch, or between early and late."""
    first, second = loader.plain.epochs
    contests = []
    if second.records:
        contests.append((stacker.values(first, stop=second.records), stacker.values(second, stop=first.records)))
    if not loader.has_shown_all and not is_same_stretch:
        contests.append(
            (stacker.values(first, stop=first.records / 2), stacker.values(first, start=first.records // 2))
        )
    for samples in contests:
        if min(len(sample.places) for sample in samples) < _LEAST_RECORDS:
            continue
        one, other = (Side(sample, features.of_records(sample)) for sample in samples)
        own = classifier.score(one, other, pair.matcher.tolerance)
        if _is_beyond(own, _DOUBTFUL) and own.auc - 0.5 > _EXPLAINING * (found.auc - 0.5):
            return True
    return False


def _contrast(pair: Pair, ours: Side, theirs: Side, flip: Feature | None = None) -> tuple[str, str | None]:
    """Name the figure that differs most by itself, and give an example of it. That is `flip`, if one showed it."""
    if flip:
        return f"{quoted(flip.leaf)} has another distribution, most of all in {flip.title}", None
    count = len(ours.values.places)
    columns = classifier.rounded(ours, theirs, pair.matcher.tolerance)
    tests = {each: stats.ks_2samp(column[:count], column[count:], method="asymp") for each, column in columns.items()}
    feature = max(tests, key=lambda each: _plainness(each) * tests[each].statistic)
    if tests[feature].pvalue * len(tests) > _DOUBTFUL[0]:
        return "a classifier can tell its records from the reference's, though by no single figure", None
    subject = quoted(feature.leaf) if feature.leaf in pair.names else "its stream"
    detail = f"{subject} has another distribution, most of all in {feature.title}"
    if _are_channels_reversed(ours, theirs, feature):
        detail = f"{subject} has another balance of its first and last channels, as when BGR is taken for RGB"
    limit = tests[feature].statistic_location
    shares = [np.mean(part <= limit) for part in (columns[feature][count:], columns[feature][:count])]
    example = f"That figure is {number(limit)} or less in {shares[0]:.0%} of its records"
    return detail, f"{example}, and in {shares[1]:.0%} of the reference's."


def _plainness(feature: Feature) -> float:
    """A figure of the record itself is easier to act on than one about its neighbours, and a shift is the plainest."""
    if feature.control:
        return 0.7
    return 1.05 if feature.title.endswith(features.SHIFTED) else 1


def _are_channels_reversed(ours: Side, theirs: Side, feature: Feature) -> bool:
    """Tell whether the first and last of three channels have moved apart, and the middle one has stayed."""
    leaves = [side.values.leaves.get(feature.leaf, np.zeros(0)) for side in (ours, theirs)]
    if leaves[0].ndim != 4 or leaves[0].shape[1] != 3:
        return False
    first, middle, last = np.nanmean(leaves[0], axis=(0, 2, 3)) - np.nanmean(leaves[1], axis=(0, 2, 3))
    have_moved_apart = first * last < 0
    has_middle_stayed = min(abs(first), abs(last)) > 3 * abs(middle)
    return bool(have_moved_apart and has_middle_stayed and "channel" in feature.title)
