"""The figures by which a classifier sees a record. None of them depends on its padding or its batch."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
from xxhash import xxh3_64_intdigest

from xbench.loaders.sketch import Tolerance
from xbench.versus.agreement import matching, packing
from xbench.versus.agreement.outcome import quoted
from xbench.versus.agreement.values import Array, Values

# A record with this many values or fewer is also seen value by value.
_MOST_RAW = 64
# An axis of this length or less holds channels or coordinates.
_SHORT_AXIS = 8
_MOST_PAIRS = 12
# Neighbours are looked for by this many leaves, and a phrase is this many tokens.
_MOST_SEARCHES = 2
_PHRASE = 4
# An image is searched for by the means of about this many squares along each side.
_SQUARES = 8
_MOST_SEARCHED = 256
# These are the axes along which an image, whose stack has four, may have been flipped.
_FLIPS = {4: [(2, "which way is up"), (3, "how often it is mirrored")]}
FLIP_TITLES = [title for flips in _FLIPS.values() for _, title in flips]
SHIFTED = "after a shift by one position"


@dataclass(frozen=True, order=True)
class Feature:
    leaf: str
    # This completes "they differ most in ...".
    title: str
    # This names the loader whose further reading the figure rests on, if it rests on one.
    control: str = ""


Features = dict[Feature, Array]


def of_records(values: Values) -> Features:
    """Describe each record's leaves, and how like leaves are related."""
    features: Features = {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for name, leaf in values.leaves.items():
            for title, column in _of_text(leaf) if leaf.dtype == object else _of_numbers(leaf):
                features[Feature(name, title)] = column
    rows = [name for name, leaf in sorted(values.leaves.items()) if leaf.ndim == 2 and leaf.dtype != object]
    alike = [names for names in combinations(rows, 2) if len({values.leaves[name].shape for name in names}) == 1]
    for one, other in alike[:_MOST_PAIRS]:
        first, second = values.leaves[one], values.leaves[other]
        features[Feature(other, f"how often it equals {quoted(one)}")] = np.sum(first == second, axis=1)
        shifted = np.sum(first[:, 1:] == second[:, :-1], axis=1) - np.sum(first[:, :-1] == second[:, 1:], axis=1)
        features[Feature(other, f"how often it equals {quoted(one)} {SHIFTED}")] = shifted
    return features


def _of_text(texts: Array) -> Iterator[tuple[str, Array]]:
    yield "its length", np.array([len(text) for text in texts])
    yield "its spaces", np.array([text.count(b" ") for text in texts])
    yield "its characters", np.array([sum(text) / max(1, len(text)) for text in texts])
    yield "which text it is", np.array([xxh3_64_intdigest(text) % 2**20 for text in texts])


def _of_numbers(leaf: Array) -> Iterator[tuple[str, Array]]:
    flat = leaf.reshape(len(leaf), -1)
    if flat.shape[1] == 1:
        yield "its value", flat[:, 0]
        return
    is_present = ~np.isnan(flat)
    every = np.arange(len(flat))
    yield "its size", is_present.sum(axis=1)
    yield "its mean", np.nanmean(flat, axis=1)
    yield "its spread", np.nanstd(flat, axis=1)
    yield "its least value", np.nanmin(flat, axis=1)
    yield "its greatest value", np.nanmax(flat, axis=1)
    yield "its first value", flat[every, is_present.argmax(axis=1)]
    yield "its last value", flat[every, -1 - is_present[:, ::-1].argmax(axis=1)]
    if flat.shape[1] <= _MOST_RAW:
        # Padding at the start is moved to the end, so that each value keeps its position.
        aligned = np.take_along_axis(flat, np.argsort(~is_present, axis=1, kind="stable"), axis=1)
        yield from ((f"its value at {index}", column) for index, column in enumerate(aligned.T))
    for axis in range(1, leaf.ndim):
        yield from _along(leaf, axis)


def _along(leaf: Array, axis: int) -> Iterator[tuple[str, Array]]:
    within = tuple(range(1, leaf.ndim))
    if leaf.shape[axis] > _SHORT_AXIS or leaf.ndim == 2:
        steps = np.diff(leaf, axis=axis)
        yield f"its slope along axis {axis - 1}", np.nanmean(steps, axis=within)
        yield f"its roughness along axis {axis - 1}", np.nanmean(np.abs(steps), axis=within)
    elif leaf.shape[axis] > 1:
        means = np.nanmean(leaf, axis=tuple(other for other in within if other != axis))
        noun = "channel" if axis == 1 else "column"
        yield from ((f"the mean of {noun} {index}", column) for index, column in enumerate(means.T))
        yield f"its first {noun} less its last", means[:, 0] - means[:, -1]


def of_neighbours(values: Values, control: Values, names: Sequence[str], tolerance: Tolerance) -> Features:
    """Describe each record's nearest one in a further reading, where other augmentation or another label shows."""
    features: Features = {}
    names = [name for name in names if values.leaves[name].dtype != object]
    ours = {name: np.nan_to_num(values.leaves[name]).reshape(len(values.places), -1) for name in names}
    theirs = {name: np.nan_to_num(control.leaves[name]).reshape(len(control.places), -1) for name in names}
    for name in islice(names, _MOST_SEARCHES):
        leaf = values.leaves[name]
        if leaf.ndim == 2 and leaf.shape[1] >= packing.LEAST_WIDTH and values.epoch.sketches[name].kind == "whole":
            features[Feature(name, "how many of its phrases a further reading has")] = _known(
                leaf, control.leaves[name]
            )
        elif ours[name].shape[1] > 1:
            candidates = _reduced(control.leaves[name])
            nearest, distances = nearest_of(_reduced(leaf), candidates)
            for axis, title in _FLIPS.get(leaf.ndim, []):
                _, if_flipped = nearest_of(_reduced(np.flip(leaf, axis)), candidates)
                features[Feature(name, title)] = (if_flipped - distances) / (if_flipped + distances + 1e-12)
            for other in names:
                title = "its distance from the most similar record of a further reading"
                if other != name:
                    title = f"how it is paired with {quoted(name)}"
                features[Feature(other, title)] = _distance(ours[other], theirs[other][nearest], tolerance)
    return features


def _known(rows: Array, control: Array) -> Array:
    """Return the share of each row's phrases that the control has."""
    known = matching.of_hashes(packing.phrases(np.nan_to_num(control), _PHRASE))
    # Every fourth phrase covers all the tokens.
    wanted = packing.phrases(np.nan_to_num(rows), _PHRASE)[:, ::_PHRASE]
    is_whole = ~np.isnan(rows[:, _PHRASE - 1 :] + rows[:, : 1 - _PHRASE])[:, ::_PHRASE]
    is_known = (matching.find(matching.of_hashes(wanted), known) >= 0).reshape(wanted.shape) & is_whole
    shares: Array = is_known.sum(axis=1) / is_whole.sum(axis=1).clip(1)
    return shares


def most_similar(leaf: Array, control: Array) -> Array:
    """Return the index of each record's most similar one in a further reading."""
    return nearest_of(_reduced(leaf), _reduced(control))[0]


def nearest_of(rows: Array, candidates: Array) -> tuple[Array, Array]:
    """Return the index of each record's nearest candidate, and its distance."""
    centre = candidates.mean(axis=0)
    rows, candidates = (rows - centre).astype(np.float32), (candidates - centre).astype(np.float32)
    closeness = rows @ candidates.T
    closeness -= np.square(candidates).sum(axis=1) / 2
    nearest = closeness.argmax(axis=1)
    return nearest, np.linalg.norm(rows - candidates[nearest], axis=1)


def _reduced(leaf: Array) -> Array:
    leaf = np.nan_to_num(leaf)
    for axis, _ in _FLIPS.get(leaf.ndim, []):
        starts = np.unique(np.linspace(0, leaf.shape[axis], _SQUARES, endpoint=False).round().astype(int))
        leaf = np.add.reduceat(leaf, starts[starts < leaf.shape[axis]], axis=axis)
    rows = leaf.reshape(len(leaf), -1)
    return rows[:, :: math.ceil(rows.shape[1] / _MOST_SEARCHED)]


def _distance(ours: Array, theirs: Array, tolerance: Tolerance) -> Array:
    excess = np.abs(ours - theirs) - tolerance.atol - tolerance.rtol * np.abs(theirs)
    distances: Array = np.sqrt(np.square(excess.clip(0)).mean(axis=1))
    return distances
