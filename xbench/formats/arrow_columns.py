"""Arrow columns, in the few plain types that every framework can take.

Arrow's own `to_numpy` would import pandas, and turns integers into floats if one is missing.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_TIMES = (types.is_date, types.is_time, types.is_timestamp, types.is_duration)
_LISTS = (types.is_list, types.is_large_list, types.is_fixed_size_list)
# The keys are the types' ids, since hashing a type is slow.
_DTYPES = {
    pa.from_numpy_dtype(name).id: np.dtype(name)
    for name in ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64")
}


def plain_type(stored: pa.DataType) -> pa.DataType | None:
    """Return the number, boolean, string or binary type that holds the same values, or a list of it, or else None."""
    if types.is_dictionary(stored):
        return _plain_item(stored.value_type)
    if not any(is_list(stored) for is_list in _LISTS):
        return _plain_item(stored)
    item = _plain_item(stored.value_type)
    if item is None:
        return None
    return pa.list_(item)


def _plain_item(stored: pa.DataType) -> pa.DataType | None:
    if stored.id in _DTYPES:
        return stored
    if stored in _TEXT or types.is_null(stored):
        return pa.string()
    if stored in _BYTES or types.is_fixed_size_binary(stored):
        return pa.binary()
    if types.is_float16(stored):
        return pa.float32()
    if any(is_time(stored) for is_time in _TIMES):
        return pa.type_for_alias(f"int{stored.bit_width}")
    return None


def as_type(column: pa.Array, plain: pa.DataType) -> pa.Array:
    if column.type == plain:
        return column
    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return column.cast(plain)


def dtype_of(plain: pa.DataType) -> np.dtype[Any] | None:
    """Return the NumPy type of a number or a boolean, and None for text, bytes and lists."""
    return _DTYPES.get(plain.id)


def to_numpy(column: pa.Array) -> NDArray[Any]:
    """Convert a column to NumPy. A missing value becomes NaN, 0, false or empty, and text becomes `bytes`."""
    dtype = dtype_of(column.type)
    missing: object = 0
    if dtype is None:
        values = np.fromiter(column.view(pa.binary()).to_pylist(), object, len(column))
        missing = b""
    elif dtype.kind == "b":
        values = _bits(column, 1)
    else:
        values = _view(column, dtype, len(column))
    if not column.null_count:
        return values
    if values.dtype.kind == "f":
        missing = np.nan
    return np.where(_bits(column, 0), values, np.array(missing, values.dtype))


def offsets(column: pa.Array) -> NDArray[np.int32]:
    """Return where each row of a string, binary or list column starts, and where the last one ends."""
    return _view(column, np.dtype(np.int32), len(column) + 1)


def list_lengths(column: pa.Array) -> NDArray[np.int32]:
    """Return how many items of `column.flatten()` belong to each row. A missing list has none."""
    return to_numpy(column.value_lengths())


def row_splits(column: pa.Array) -> NDArray[np.int32]:
    """Return where each row starts in `column.flatten()`, and where the last one ends."""
    splits = np.zeros(len(column) + 1, np.int32)
    np.cumsum(list_lengths(column), out=splits[1:])
    return splits


def _view(column: pa.Array, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    if not len(column):
        return np.zeros(count, dtype)
    return np.frombuffer(column.buffers()[1], dtype, count, column.offset * dtype.itemsize)


def _bits(column: pa.Array, buffer: int) -> NDArray[np.bool_]:
    """Unpack one of a column's bitmaps. Buffer 0 marks the values that are present, and buffer 1 holds booleans."""
    if not len(column):
        return np.zeros(0, bool)
    skipped_bytes, start = divmod(column.offset, 8)
    packed = np.frombuffer(column.buffers()[buffer], np.uint8, offset=skipped_bytes)
    return np.unpackbits(packed, count=start + len(column), bitorder="little")[start:].view(bool)
