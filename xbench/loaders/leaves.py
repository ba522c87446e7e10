"""Finding the leaves of a nested batch: the tensors, arrays and lists that hold an item for each record."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from numbers import Number
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from xbench.core.batches import Malformed
from xbench.loaders.arrays import as_array, is_per_replica

Getter = Callable[[Any], Any]

# This many of the most common lengths of arrays, and as many of lists, are tried as a batch's number of records.
_MOST_GUESSES = 8
# A list may hold this many like fields, such as a triplet's three dicts. A longer list of like items holds records.
_MOST_LIKE_FIELDS = 4
_DEEPEST_NESTING = 32
# A row in a batch's table of boxes holds its image's index and four coordinates, and perhaps a class and a weight.
_TABLE_COLUMNS = range(5, 8)
_SMALL_BATCH = 8


@dataclass(frozen=True)
class Leaf:
    """The path from a batch to one of its parts."""

    # The path as Python would index it, as in "[0]['dense']". It is empty if the batch is itself the leaf.
    name: str = ""
    # The same path with positions in place of the field names of a named tuple or dataclass.
    position: str = ""
    getters: tuple[Getter, ...] = ()

    @property
    def is_whole_batch(self) -> bool:
        return not self.getters

    def of(self, batch: Any) -> Any:
        """Return this part of the batch."""
        for getter in self.getters:
            batch = getter(batch)
        return batch

    def then(self, step: "Leaf") -> "Leaf":
        """Return this path, extended by a step."""
        return Leaf(self.name + step.name, self.position + step.position, self.getters + step.getters)


@dataclass
class Layout:
    """The parts of a loader's batches."""

    leaves: list[Leaf] = field(default_factory=list)
    # Tables for the whole batch, in which each row begins with the index of its record, as YOLO's boxes do.
    tables: list[Leaf] = field(default_factory=list)
    # The parts that have no item for each record, such as a count of the batch's tokens.
    left_out: list[Leaf] = field(default_factory=list)
    ignored: list[Leaf] = field(default_factory=list)
    # The names of the lists that hold records which were not collated.
    uncollated: list[str] = field(default_factory=list)

    def without(self, is_ignored: Callable[[str], bool]) -> "Layout":
        """Set aside the parts whose names are to be ignored."""
        layout = Layout(uncollated=self.uncollated)
        for parts, kept in (self.leaves, layout.leaves), (self.tables, layout.tables), (self.left_out, layout.left_out):
            for part in parts:
                (layout.ignored if is_ignored(part.name) else kept).append(part)
        if not layout.leaves:
            raise Malformed("--ignore leaves nothing of a batch to compare")
        return layout

    def new_parts(self, batch: Any) -> set[str]:
        """Name the parts of a batch that this layout does not cover, since its own batch lacked them."""
        known = {part.name for part in self.leaves + self.tables + self.left_out + self.ignored}
        return set(_new_parts(batch, "", known, self.uncollated))


def _new_parts(node: Any, name: str, known: set[str], uncollated: list[str]) -> Iterator[str]:
    if node is None or name in known:
        return
    if name in uncollated:
        for record in node:
            yield from _new_parts(record, name, known, [])
        return
    steps = _steps(node)
    if not steps:
        yield name
    for step in steps:
        yield from _new_parts(step.of(node), name + step.name, known, uncollated)


class RecordCounter:
    """Counts the records in each of a loader's batches, along the leaf that comes first in its first batch."""

    def __init__(self) -> None:
        self._leaf: Leaf | None = None

    def __call__(self, batch: Any) -> int:
        if self._leaf is None:
            self._leaf = layout_of(batch).leaves[0]
        return length(self._leaf.of(batch))


def layout_of(batch: Any) -> Layout:
    """Find a batch's leaves, taking the number of records that fits the most parts. Raise `Malformed` if none fits."""
    _check_nesting(batch, [])
    if _is_uncollated(batch):
        return _layout_of_records(batch, Leaf())
    layouts = [_layout(batch, Leaf(), records) for records in _possible_sizes(batch)]
    best = min(layouts, key=lambda layout: (not layout.leaves, len(layout.left_out)), default=Layout())
    values = [part.of(batch) for part in best.left_out]
    unfit = [value for value in values if not isinstance(value, str) and _size(value) != 0]
    if best.leaves and len(best.leaves) + len(best.tables) > len(unfit):
        return best
    if not best.leaves:
        raise Malformed(
            f"a batch is a {type(batch).__qualname__} that holds no tensor, array or list of records; "
            "return one loader, and have it yield batches"
        )
    # The parts are not named, since a dict's keys may be records' ids.
    raise Malformed("the parts of a batch differ in length; does the loader batch?")


def length(value: Any) -> int:
    """Count the records in a leaf."""
    if is_per_replica(value):
        return sum(map(length, value.values))
    try:
        return len(value)
    except TypeError:
        # TensorFlow's ragged and sparse tensors have no len().
        return int(value.shape[0])


def rows_by_record(table: Any, records: int) -> list[Any] | None:
    """Split a batch's table into each record's rows, without their index. Return None if it has no such index."""
    rows = as_array(table)
    if rows.ndim != 2 or rows.dtype.kind not in "iuf":
        return None
    index = rows[:, 0]
    if not np.isin(index, np.arange(records)).all() or np.any(index[1:] < index[:-1]):
        return None
    return np.split(rows[:, 1:], np.searchsorted(index, np.arange(1, records)))


def _is_table(node: Any, records: int) -> bool:
    shape: Any = getattr(node, "shape", ())
    if len(shape) != 2 or shape[1] not in _TABLE_COLUMNS:
        return False
    parts = rows_by_record(node, records)
    if parts is None:
        return False
    if shape[0] != records:
        return True
    # A small batch may have as many boxes as images. Its table then shows only by sharing them out unevenly.
    return records <= _SMALL_BATCH and "float" in str(node.dtype) and 1 < max(map(len, parts)) < records


def _check_nesting(node: Any, ancestors: list[Any]) -> None:
    if any(node is ancestor for ancestor in ancestors):
        raise Malformed("a batch holds itself; take the reference to the batch out of it")
    if len(ancestors) > _DEEPEST_NESTING:
        raise Malformed(f"a batch is nested more than {_DEEPEST_NESTING} levels deep")
    for step in _steps(node):
        _check_nesting(step.of(node), [*ancestors, node])


def _steps(node: Any) -> list[Leaf]:
    """List a step to each part of a container. The list is empty for anything else."""
    if isinstance(node, Mapping):
        return [_by_key(key) for key in node]
    if dataclasses.is_dataclass(node):
        return _by_attribute([each.name for each in dataclasses.fields(node)])
    if hasattr(node, "_fields"):
        return _by_attribute(node._fields)
    if isinstance(node, list | tuple) and not _holds_values(node):
        return [_by_key(index) for index in range(len(node))]
    # Arrow's tables have `column_names`, and those of pandas and Polars have `columns`.
    for attribute in ("column_names", "columns"):
        if hasattr(node, attribute):
            return [_by_key(name) for name in getattr(node, attribute)]
    return _by_attribute(_attributes(node))


def _attributes(node: Any) -> list[str]:
    """Name the attributes of a plain class's instance, such as one that holds images and their masks."""
    is_value = isinstance(node, Enum | os.PathLike | Number | str) or _is_pillow_image(node)
    if is_value or _size(node) is not None or _is_number(node) or isinstance(node, type):
        return []
    names = [*getattr(node, "__dict__", ()), *getattr(node, "__slots__", ())]
    return [name for name in names if hasattr(node, name) and _is_data(name, getattr(node, name))]


def _is_data(name: str, value: Any) -> bool:
    """Tell whether an attribute is a part of the batch. A private array is, since a property may hand it out."""
    return not name.startswith("_") or hasattr(value, "shape")


def _by_key(key: object) -> Leaf:
    return Leaf(f"[{key!r}]", f"[{key!r}]", (itemgetter(key),))


def _by_attribute(names: list[str]) -> list[Leaf]:
    steps = []
    for index, name in enumerate(names):
        steps.append(Leaf(f"[{name!r}]", f"[{index}]", (attrgetter(name),)))
    return steps


def _holds_values(items: list[Any] | tuple[Any, ...]) -> bool:
    """Tell whether the items are a column of numbers, texts or images. A mix of text and numbers is one record."""
    present = [item for item in items if item is not None]
    if all(isinstance(item, str | bytes | os.PathLike) for item in present):
        return True
    return all(_is_number(item) or _is_pillow_image(item) for item in present)


def _is_pillow_image(value: Any) -> bool:
    return hasattr(value, "getbands")


def _is_number(value: Any) -> bool:
    if isinstance(value, Number | np.generic):
        return True
    return hasattr(value, "shape") and len(value.shape) == 0


def _size(node: Any) -> int | None:
    """Return the length of a list or an array, or None for anything that can't be a leaf."""
    is_array = hasattr(node, "shape") or hasattr(node, "null_count") or is_per_replica(node)
    if isinstance(node, list | tuple) or (is_array and not _is_number(node)):
        return length(node)
    return None


def _possible_sizes(batch: Any) -> list[int]:
    """List the likely numbers of records: the lengths of arrays, then of lists, which may hold an array a record."""
    leaf_sizes: Counter[int | None] = Counter()
    list_sizes: Counter[int | None] = Counter()
    # The list grows as it is walked.
    nodes = [batch]
    for node in nodes:
        steps = _steps(node)
        nodes += [step.of(node) for step in steps]
        if not steps:
            leaf_sizes[_size(node)] += 1
        elif isinstance(node, list | tuple):
            list_sizes[len(node)] += 1
    likeliest = leaf_sizes.most_common(_MOST_GUESSES) + list_sizes.most_common(_MOST_GUESSES)
    return [size for size, _ in likeliest if size]


def _layout(node: Any, here: Leaf, records: int) -> Layout:
    """Find the leaves of the part at `here`, supposing that the batch has this many records."""
    steps = _steps(node)
    if not steps:
        return _layout_of_part(node, here, records)

    as_fields = Layout()
    for step in steps:
        part = _layout(step.of(node), here.then(step), records)
        as_fields.leaves += part.leaves
        as_fields.tables += part.tables
        as_fields.left_out += part.left_out
        as_fields.uncollated += part.uncollated
    is_rows = _is_list_of_rows(node, here, records)
    if is_rows and len(node) != records:
        return Layout(left_out=[here])
    fits_as_fields = not is_rows and not as_fields.left_out and not as_fields.tables
    if not fits_as_fields and _may_be_records(node, here, records):
        return _layout_of_records(node, here)
    return as_fields


def _layout_of_part(node: Any, here: Leaf, records: int) -> Layout:
    if node is None:
        return Layout()
    if not here.is_whole_batch and _is_table(node, records):
        return Layout(tables=[here])
    if _size(node) == records:
        return Layout([here])
    return Layout(left_out=[here])


def _is_uncollated(batch: Any) -> bool:
    """Tell whether a batch is a list of rows or of like dicts, which would pass for fields if they were of one size."""
    if not isinstance(batch, list) or len(batch) <= _MOST_LIKE_FIELDS:
        return False
    if all(isinstance(item, Mapping) for item in batch):
        return all(item.keys() == batch[0].keys() for item in batch)
    return all(map(_is_row, batch))


def _is_list_of_rows(node: Any, here: Leaf, records: int) -> bool:
    """Tell whether a part is a list of plain lists of numbers or tokens, which are records' rows rather than fields."""
    if here.is_whole_batch or not isinstance(node, list) or not all(map(_is_row, node)):
        return False
    # Text has no tensor, so a few columns of it, such as pairs of sentences, stay lists when they are collated.
    may_be_columns = len(node) <= _MOST_LIKE_FIELDS and all(map(_is_text, node))
    return len(node) == records or not may_be_columns


def _is_row(item: Any) -> bool:
    return isinstance(item, list) and (all(map(_is_number, item)) or _is_text(item))


def _is_text(row: list[Any]) -> bool:
    return all(isinstance(item, str | bytes) for item in row)


def _may_be_records(node: Any, here: Leaf, records: int) -> bool:
    """Tell whether a list or tuple has an item for each record, all of one type and number of axes."""
    if type(node) not in (list, tuple) or len(node) != records:
        return False
    # A batch that is a tuple holds fields, as in (features, labels).
    if here.is_whole_batch and isinstance(node, tuple):
        return False
    types = {type(item) for item in node}
    axes = {len(getattr(item, "shape", ())) for item in node}
    return len(types) == 1 and len(axes) == 1


def _layout_of_records(items: Any, here: Leaf) -> Layout:
    """Make a leaf of each field of records that were not collated."""
    first = items[0]
    steps = _steps(first)
    is_ragged = isinstance(first, tuple) and len({len(item) for item in items}) > 1
    if isinstance(first, list) or is_ragged or not steps:
        return Layout([here])
    leaves = []
    for step in steps:
        step_in_each = dataclasses.replace(step, getters=(_from_each(step),))
        leaves += _layout_of_records(step_in_each.of(items), here.then(step_in_each)).leaves
    return Layout(leaves, uncollated=[here.name])


def _from_each(step: Leaf) -> Getter:
    return lambda items: [step.of(item) for item in items]
