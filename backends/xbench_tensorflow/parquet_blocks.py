"""The bridge that brings blocks of Parquet rows into tf.data as raw buffers."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow as tf

from xbench import ParquetWorkload
from xbench.formats import arrow_columns, parquet, parquet_batches
from xbench.formats.batching import reseeded
from xbench_tensorflow.base import plain


def tensor_type(column_type: pa.DataType) -> tf.DType:
    dtype = arrow_columns.dtype_of(column_type)
    if dtype is None:
        return tf.string
    return tf.as_dtype(dtype)


def to_buffers(column: pa.Array, shape: tuple[int, ...]) -> list[Any]:
    """Return the few arrays in which Arrow keeps a column, so that no Python object is made for each value."""
    if pa.types.is_list(column.type):
        return [np.int32(shape[-1]), arrow_columns.row_splits(column), *to_buffers(column.flatten(), (-1,))]
    if arrow_columns.dtype_of(column.type) is not None:
        return [arrow_columns.to_numpy(column).reshape(shape)]
    offsets = arrow_columns.offsets(column)
    characters = bytes(column.buffers()[2][: offsets[-1]])
    return [np.array(characters, object), offsets[:-1].reshape(shape), offsets[1:].reshape(shape)]


def buffer_specs(column_type: pa.DataType, shape: list[None]) -> list[tf.TensorSpec]:
    """Describe the arrays that `to_buffers` returns for a column of this type."""
    if pa.types.is_list(column_type):
        items = buffer_specs(column_type.value_type, [None])
        return [tf.TensorSpec([], tf.int32), tf.TensorSpec([None], tf.int32), *items]
    if arrow_columns.dtype_of(column_type) is not None:
        return [tf.TensorSpec(shape, tensor_type(column_type))]
    return [tf.TensorSpec([], tf.string), tf.TensorSpec(shape, tf.int32), tf.TensorSpec(shape, tf.int32)]


@plain
def from_buffers(buffers: Iterator[tf.Tensor], column_type: pa.DataType) -> Any:
    """Rebuild a column in the graph, from the arrays of `to_buffers`."""
    if pa.types.is_list(column_type):
        batch_size, splits = islice(buffers, 2)
        lists = tf.RaggedTensor.from_row_splits(from_buffers(buffers, column_type.value_type), splits, validate=False)
        return tf.RaggedTensor.from_uniform_row_length(lists, batch_size, validate=False)
    if arrow_columns.dtype_of(column_type) is not None:
        return next(buffers)
    characters, starts, ends = islice(buffers, 3)
    return tf.strings.substr(characters, starts, tf.raw_ops.Sub(x=ends, y=starts))


class Blocks:
    """A reader that brings each worker's blocks into the graph as stacks of batches."""

    def __init__(self, work: ParquetWorkload) -> None:
        self.work = work
        self.schema = parquet.plain_schema(work)
        # Each worker starts its passes by itself, and so has its own seed to advance.
        self.works = [work] * work.workers
        # Each reader has a key of its own, so that two iterators of the dataset share none.
        self.keys = count()
        self.readers: dict[int, Iterator[pa.RecordBatch]] = {}
        self.latest: dict[int, pa.RecordBatch | None] = {}

    def open(self, worker: int) -> Iterator[int]:
        """Start a worker's pass, and yield its reader's key. The reader is dropped when this generator ends."""
        self.works[worker] = reseeded(self.works[worker])
        key = next(self.keys)
        self.readers[key] = parquet_batches.large_blocks(self.works[worker], int(worker), self.work.workers)
        try:
            yield key
        finally:
            del self.readers[key]
            self.latest.pop(key, None)

    def advance(self, key: int) -> bool:
        """Decode a reader's next block, and return whether there was one."""
        self.latest[key] = next(self.readers[key], None)
        return self.latest[key] is not None

    def buffers(self, key: int) -> list[Any]:
        block = self.latest.pop(key)
        assert block is not None
        shape = (-1, min(len(block), self.work.batch_size))
        buffers = []
        for column in block.columns:
            buffers += to_buffers(column, shape)
        return buffers

    @plain
    def stack(self, key: tf.Tensor) -> dict[str, Any]:
        specs = []
        for column_type in self.schema.types:
            specs += buffer_specs(column_type, [None, None])
        dtypes = [spec.dtype for spec in specs]
        tensors = tf.nest.flatten(tf.numpy_function(self.buffers, [key], dtypes))
        for tensor, spec in zip(tensors, specs, strict=True):
            tensor.set_shape(spec.shape)
        remaining = iter(tensors)
        return {field.name: from_buffers(remaining, field.type) for field in self.schema}

    @plain
    def stacks(self, key: tf.Tensor) -> tf.data.Dataset:
        @plain
        def has_more(key: tf.Tensor) -> tf.Tensor:
            return tf.ensure_shape(tf.numpy_function(self.advance, [key], tf.bool), [])

        return tf.data.Dataset.from_tensors(key).repeat().take_while(has_more).map(self.stack)
