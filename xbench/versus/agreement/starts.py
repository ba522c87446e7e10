"""What the start of a long epoch can stand for."""

import numpy as np

from xbench.versus.agreement import matching
from xbench.versus.agreement.loader import Loader

REMEDY = "To read more, pass --preset publish, or compare them on less data"
REMEDY_IF_UNKNOWN_LENGTH = f"Give each a len(), or a shuffle with no fixed seed. {REMEDY}"
# With fewer records in common than this, two readings show nothing about their starts.
_LEAST_IN_COMMON = 20
# Two readings have the same start if they share this many times the records that fair samples would.
_TOO_MANY = 3


def is_drawn_anew(loader: Loader) -> bool:
    """Tell whether each epoch starts with other records. The start of sorted data, even through a buffer, does not."""
    if loader.has_shown_all:
        return True
    first, second = loader.plain.epochs
    if loader.keeps_its_order or not second.records:
        return False
    count = min(second.records, first.records // 2)
    key = loader.matcher.by_variety[:1]
    records = loader.records(first, key)
    later = loader.records(second, key)[:count]
    in_head = np.count_nonzero(matching.find(later, records[:count]) >= 0)
    by_chance = float(np.count_nonzero(matching.find(later, records[first.records - count :]) >= 0))
    if loader.plain.length and records.distinct == len(records):
        by_chance = count * count / loader.plain.length
    return bool(in_head < max(_LEAST_IN_COMMON, _TOO_MANY * by_chance))


def is_fair(loader: Loader) -> bool:
    """Tell whether what was read can stand for the epoch. Records that all have one label may be a sorted start."""
    if loader.has_shown_all:
        return True
    labels = filter(loader.matcher.is_label, loader.matcher.names)
    return is_drawn_anew(loader) and all(loader.records(loader.first, [name]).distinct > 1 for name in labels)


def repeats_in_place(loader: Loader, name: str) -> bool:
    """Tell whether a leaf has the same values at the same places in each epoch and process."""
    records = loader.records(loader.first, [name])
    for epoch in loader.plain.second, loader.seeded.first:
        if not epoch.records or not matching.same_in_place(records, loader.records(epoch, [name])).all():
            return False
    return True
