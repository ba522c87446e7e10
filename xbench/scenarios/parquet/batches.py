"""A batch is a mapping from each field's name to its column."""

from collections import OrderedDict
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xbench.core.batches import Batches, Malformed, as_bytes
from xbench.core.records import Hashes
from xbench.core.workloads.parquet import Field, ParquetWorkload, Ragged
from xbench.scenarios.parquet.hashing import Values, hash_columns

# Only exact types pass, here and below, since a subclass could put off its work until it is read.
_MAPPINGS = (dict, OrderedDict)
_LISTS = (list, tuple)
_FLOATS = {float, np.float16, np.float32, np.float64}
_INTEGERS = {int, bool, np.bool_, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
_TIMES = {np.datetime64, np.timedelta64}
_NUMBERS = {NoneType, *_FLOATS, *_INTEGERS, *_TIMES}


class ParquetBatches(Batches[ParquetWorkload]):
    def count(self, batch: Any) -> int:
        column = batch[self.work.fields[0].name]
        # A ragged tensor has no len().
        if hasattr(column, "row_splits"):
            return len(column.row_splits) - 1
        return len(column)

    def hashes(self, batch: Any) -> Hashes:
        self._check_names(batch)
        columns = {}
        for field in self.work.fields:
            try:
                values = self._values(batch[field.name], field)
                columns[field] = Values(_of_type(values.items, field), values.lengths)
            except Malformed as problem:
                raise Malformed(f"column {field.name!r}: {problem}") from None
        if len(set(map(len, columns.values()))) > 1:
            raise Malformed("a batch's columns differ in length")
        return hash_columns(columns)

    def _check_names(self, batch: Any) -> None:
        if type(batch) in _MAPPINGS:
            names = set(batch)
        elif _is_arrow(batch) and hasattr(batch, "column_names"):
            names = set(batch.column_names)
        else:
            raise Malformed(f"a batch must be a dict of columns, or an Arrow table, not a {type(batch).__qualname__}")
        for field in self.work.fields:
            if field.name not in names:
                raise Malformed(f"a batch lacks the column {field.name!r}")
            names.remove(field.name)
        if names:
            raise Malformed(f"a batch has the column {min(map(repr, names))}; read only those of work.fields")

    def _values(self, column: Any, field: Field) -> Values:
        if _is_arrow(column) and hasattr(column, "null_count"):
            return self._arrow_values(column, field)
        if not field.is_list:
            return Values(self._items(column))
        is_ragged_tensor = type(column).__module__.startswith("tensorflow") and hasattr(column, "row_splits")
        if is_ragged_tensor or type(column) is Ragged:
            return Values(self._items(column.values), np.diff(self._items(column.row_splits)))
        matrix = self.array(column)
        if matrix is not None and matrix.ndim == 2:
            return Values(matrix.ravel(), np.full(len(matrix), matrix.shape[1]))
        return self._joined(self._items(column))

    def _arrow_values(self, column: Any, field: Field) -> Values:
        # A trial whose pipeline has no use for pyarrow must not be charged for loading it.
        from xbench.scenarios.parquet import arrow

        self.containers["Arrow arrays"] = None
        found = arrow.field_of(field.name, column.type)
        if found is None or found.is_list != field.is_list:
            raise Malformed(f"it can't have the Arrow type {column.type}")
        return arrow.values_of(column)

    def _items(self, container: Any) -> NDArray[Any]:
        if type(container) in _LISTS:
            self.containers["Python lists"] = None
            return np.fromiter(container, object, len(container))
        array = self.array(container)
        if array is None:
            raise Malformed(f"expected a tensor, a NumPy or Arrow array, or a list, not a {type(container).__name__}")
        if array.ndim != 1:
            raise Malformed(f"expected one dimension, not the shape {list(array.shape)}")
        return array

    def _joined(self, rows: NDArray[Any]) -> Values:
        """Join a list column that came as a list or an array for each record."""
        lengths = np.zeros(len(rows), np.int64)
        pieces = []
        for index, row in enumerate(rows):
            if row is None:
                continue
            piece = self._items(row)
            lengths[index] = len(piece)
            if len(piece):
                pieces.append(piece)
        if len({piece.dtype for piece in pieces}) == 1:
            return Values(np.concatenate(pieces), lengths)
        # NumPy would join integers and floats as floats.
        return Values(np.fromiter(chain.from_iterable(pieces), object), lengths)


def _is_arrow(container: Any) -> bool:
    return type(container).__module__.startswith("pyarrow")


def _of_type(items: NDArray[Any], field: Field) -> NDArray[Any]:
    """Convert a column's items to the form that `Values` holds for the field's type, or raise `Malformed`."""
    if field.type in ("text", "bytes"):
        return np.fromiter(as_bytes(items.tolist(), missing=b""), object, len(items))
    if items.dtype == object:
        items = _unboxed(items, field)
    if items.dtype.kind in "Mm" and field.type == "int":
        return np.where(np.isnat(items), 0, items.astype(np.int64))
    if items.dtype.kind not in "biuf":
        raise Malformed(f"its values must be of the type {field.type}, not {items.dtype}")
    if items.dtype.kind == "f" and field.type != "float":
        return _whole(items)
    return items


def _unboxed(items: NDArray[Any], field: Field) -> NDArray[Any]:
    """Convert an array of Python numbers and None to a numeric array, without rounding an integer."""
    kinds = set(map(type, items))
    if not kinds <= _NUMBERS:
        found = min(kind.__qualname__ for kind in kinds - _NUMBERS)
        raise Malformed(f"its values must be of the type {field.type}, not {found}")
    if field.type == "float":
        return items.astype(np.float64)
    if kinds & _TIMES:
        return np.array(items.tolist())
    if NoneType in kinds:
        items = np.where(np.equal(items, np.array(None)), 0, items)
    if kinds & _FLOATS:
        # The floats are converted apart, since NumPy would make floats of the integers too.
        is_float = np.array([type(item) in _FLOATS for item in items])
        items = items.copy()
        items[is_float] = _whole(items[is_float].astype(np.float64))
    try:
        return items.astype(np.int64)
    except OverflowError:
        return np.array([int(item) % 2**64 for item in items], np.uint64)


def _whole(numbers: NDArray[Any]) -> NDArray[np.int64]:
    """Convert integers that came as floats, as NumPy and pandas give them when one is missing.

    A value that was rounded on the way gets another hash, so the proof catches it.
    """
    numbers = np.where(np.isnan(numbers), 0, numbers)
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(np.int64)
    if (whole != numbers).any():
        raise Malformed("its values must be whole numbers, and floats can't hold all of 64 bits")
    return whole


BATCHES = ParquetBatches
