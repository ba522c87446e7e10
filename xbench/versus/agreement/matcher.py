"""Decides how each leaf of some epochs is compared: exactly or within the tolerance, and with what padding left out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xbench.loaders.padding import Padding
from xbench.loaders.reading import Epoch, Reading
from xbench.loaders.records import combined
from xbench.loaders.sketch import PROJECTIONS, Sketch, Tolerance, common_kind
from xbench.versus.agreement import matching
from xbench.versus.agreement.matching import Records

# If each of n values is within the tolerance, a projection of them is within this many times the root of n.
_PROJECTION_MARGIN = 5
# The relative rounding error of each float, from the coarsest. The name of bfloat16 contains that of float16.
_ROUNDING = {"bfloat16": 2**-8, "float16": 2**-11, "float32": 2**-24}
_FLOAT64_ROUNDING = 2**-53
# Besides zero, this many of the values with the longest runs at each end are tried as a leaf's padding.
_MOST_PADDINGS = 2
_CHANCE_MATCHES = 0.1


@dataclass(frozen=True)
class Rule:
    """How one leaf is compared."""

    is_exact: bool
    # One projection is enough for a leaf that has one value for each record.
    projections: int
    # The points of two matching records lie no further apart than this.
    radius: float
    # It is None if the leaf has one shape throughout, or a shape for each record.
    padding: Padding | None = None
    # Each record has its own shape, and so its size counts.
    is_ragged: bool = False


class Matcher:
    """Turns epochs into records that can be matched. It is made from two loaders' readings, or from one."""

    def __init__(self, readings: Sequence[Reading], tolerance: Tolerance) -> None:
        self.readings = readings
        self.tolerance = tolerance
        self.names = list(readings[0].leaves)
        self._records: dict[tuple[Epoch, tuple[str, ...]], Records] = {}
        self.rules = {name: self._rule(name, anchors=[]) for name in self.names}
        # A mask may match by itself with the wrong padding, but not together with the leaf that tells records apart.
        anchor, *others = self.by_variety
        self.rules |= {name: self._rule(name, [anchor]) for name in others if self.rules[name].padding}
        self._records.clear()

    def records(self, epoch: Epoch, names: Sequence[str]) -> Records:
        """Return an epoch's records, made of the named leaves alone."""
        key = epoch, tuple(names)
        if key not in self._records:
            parts = [Records(np.zeros(epoch.records, np.uint64), np.zeros((epoch.records, 0), np.float32))]
            parts += [self._leaf(epoch.sketches[name], self.rules[name]) for name in names]
            self._records[key] = matching.joined(parts)
        return self._records[key]

    @cached_property
    def by_variety(self) -> list[str]:
        """List the leaves, from the one that tells most records apart."""
        firsts = [reading.first for reading in self.readings]
        variety = {name: max(self.records(epoch, [name]).distinct for epoch in firsts) for name in self.names}
        return sorted(self.names, key=lambda name: (-variety[name], not self.rules[name].is_exact, name))

    def is_label(self, name: str) -> bool:
        """Tell whether a leaf holds one whole number or one text for each record."""
        return self.rules[name].is_exact and self.width(name) == 1

    def width(self, name: str) -> int:
        """Count the values in a leaf's largest record."""
        return _width(self._sketches(name))

    def rounding(self, name: str) -> float:
        """Return the relative rounding error of the coarsest type that a loader has for a leaf."""
        for dtype, rounding in _ROUNDING.items():
            if any(dtype in reading.leaves[name].dtype for reading in self.readings):
                return rounding
        return _FLOAT64_ROUNDING

    def _sketches(self, name: str) -> list[Sketch]:
        return [epoch.sketches[name] for epoch in self._epochs]

    @cached_property
    def _epochs(self) -> list[Epoch]:
        return [epoch for reading in self.readings for epoch in reading.epochs if epoch.records]

    def _leaf(self, sketch: Sketch, rule: Rule) -> Records:
        hashes, points = sketch.without(rule.padding or Padding(), self.tolerance)
        if rule.is_exact:
            points = points[:, :0]
        else:
            hashes = np.zeros(len(sketch), np.uint64)
            points = points[:, : rule.projections] / rule.radius
        if rule.is_ragged:
            sizes = np.repeat([math.prod(shape) for shape, _ in sketch.shapes], [count for _, count in sketch.shapes])
            hashes = combined([hashes, sizes])
        return Records(hashes, points)

    def _rule(self, name: str, anchors: list[str]) -> Rule:
        sketches = self._sketches(name)
        kind = common_kind(sketches)
        # A large --atol is meant for pixels, and must not let labels be off by one.
        is_exact = kind == "text" or (kind == "whole" and (self.tolerance.atol < 1 or _width(sketches) == 1))
        rule = Rule(is_exact, 1 if _width(sketches) == 1 else PROJECTIONS, self._radius(name))
        sizes = {math.prod(shape) for sketch in sketches for shape in sketch.distinct_shapes}
        if kind == "text" or len(sizes) == 1:
            return rule
        if all(_is_ragged(epoch, name) for epoch in self._epochs):
            return replace(rule, is_ragged=True)
        rules = [replace(rule, padding=padding) for padding in self._paddings(name)]
        return max(rules, key=lambda each: (self._matches(name, each, anchors), self._matches(name, each, [])))

    def _radius(self, name: str) -> float:
        width = self.width(name)
        radius = 1.0 if width == 1 else _PROJECTION_MARGIN * math.sqrt(width)
        if self.tolerance.rtol:
            return radius * max(1, 2 * self.rounding(name) / self.tolerance.rtol)
        return radius

    def _paddings(self, name: str) -> list[Padding]:
        """List what a leaf may be padded with, from the likeliest."""
        edges = self._edges(name)
        by_cells = sorted(edges, key=lambda padding: (-edges[padding], padding))
        found = []
        for is_leading in self._pads_at_the_start, not self._pads_at_the_start:
            found += [padding for padding in by_cells if padding.is_leading == is_leading][:_MOST_PADDINGS]
            found.append(Padding(0, is_leading))
        return list(dict.fromkeys(found))

    def _edges(self, name: str) -> Counter[Padding]:
        edges: Counter[Padding] = Counter()
        for sketch in self._sketches(name):
            edges.update(sketch.edges)
        return edges

    @cached_property
    def _pads_at_the_start(self) -> bool:
        """Go by the leaf whose runs are most plainly at one end, as those of token ids are."""
        leanings = [0.0]
        for name in self.names:
            edges = self._edges(name)
            leading = sum(cells for padding, cells in edges.items() if padding.is_leading)
            leanings.append((2 * leading - edges.total()) / (edges.total() + 1))
        return max(leanings, key=abs) > 0

    def _matches(self, name: str, rule: Rule, anchors: list[str]) -> int:
        """Count the records that a rule would let match. The true padding is the one that lets the most."""
        epochs = [reading.first for reading in self.readings]
        if len(epochs) == 1:
            epochs.append(self._epochs[-1])
        ours, theirs = (self._leaf(epoch.sketches[name], rule) for epoch in epochs)
        assert rule.padding
        # A mask of nothing but ones, whatever its width, would match any other if ones were its padding.
        if len(self.readings) > 1 and rule.padding.value > 0 and ours.distinct == theirs.distinct == 1:
            return -1
        ours = matching.joined([ours, self.records(epochs[0], anchors)])
        theirs = matching.joined([theirs, self.records(epochs[1], anchors)])
        matched = len(ours) - len(matching.unmatched(ours, theirs)[0])
        # A few may match by chance. Then the likeliest padding is taken, as it is under augmentation.
        return matched if matched > _CHANCE_MATCHES * min(len(ours), len(theirs)) else 0


def _width(sketches: Sequence[Sketch]) -> int:
    return max(math.prod(shape) for sketch in sketches for shape in sketch.distinct_shapes)


def _is_ragged(epoch: Epoch, name: str) -> bool:
    return len(epoch.sketches[name].shapes) > len(epoch.batch_sizes)
