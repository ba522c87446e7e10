"""Parquet decoding. TensorFlow has no op for it, so pyarrow reads."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow as tf

from xbench import ParquetWorkload
from xbench.formats import arrow_columns, parquet, parquet_batches, prefetch
from xbench.formats.parquet_batches import Chunk
from xbench_tensorflow.base import RECORD_SETTINGS, WORKER_SETTINGS, as_written, backend, plain


def tensor_type(column_type: pa.DataType) -> tf.DType:
    dtype = arrow_columns.dtype_of(column_type)
    if dtype is None:
        return tf.string
    return tf.as_dtype(dtype)


def column_spec(column_type: pa.DataType) -> tf.TypeSpec:
    if pa.types.is_list(column_type):
        return tf.RaggedTensorSpec([None, None], tensor_type(column_type.value_type), row_splits_dtype=tf.int32)
    return tf.TensorSpec([None], tensor_type(column_type))


def to_column(column: pa.Array) -> Any:
    if pa.types.is_list(column.type):
        items = tf.constant(arrow_columns.to_numpy(column.flatten()), tensor_type(column.type.value_type))
        return tf.RaggedTensor.from_row_splits(items, row_splits(column), validate=False)
    return arrow_columns.to_numpy(column)


def row_splits(lists: pa.Array) -> Any:
    splits = np.zeros(len(lists) + 1, np.int32)
    np.cumsum(arrow_columns.list_lengths(lists), out=splits[1:])
    return splits


@backend.pipeline("parquet", supports=RECORD_SETTINGS)
def generator(work: ParquetWorkload) -> tf.data.Dataset:
    """`from_generator` over pyarrow's `iter_batches`."""
    signature = {name: column_spec(column_type) for name, column_type in parquet.plain_types(work).items()}

    def batches() -> Iterator[dict[str, Any]]:
        for chunk in parquet_batches.a_batch_at_a_time(work):
            yield {name: to_column(column) for name, column in chunk.columns.items()}

    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return dataset.prefetch(work.prefetch or tf.data.AUTOTUNE)


def to_buffers(column: pa.Array, shape: tuple[int, ...]) -> list[Any]:
    """A column as the few arrays that Arrow keeps it in, so that no Python object is made for a value."""
    if pa.types.is_list(column.type):
        return [np.int32(shape[-1]), row_splits(column), *to_buffers(column.flatten(), (-1,))]
    if arrow_columns.dtype_of(column.type) is not None:
        return [arrow_columns.to_numpy(column).reshape(shape)]
    offsets = arrow_columns.offsets(column)
    characters = bytes(column.buffers()[2][: offsets[-1]])
    return [np.array(characters, object), offsets[:-1].reshape(shape), offsets[1:].reshape(shape)]


def buffer_specs(column_type: pa.DataType, shape: list[None]) -> list[tf.TensorSpec]:
    if pa.types.is_list(column_type):
        items = buffer_specs(column_type.value_type, [None])
        return [tf.TensorSpec([], tf.int32), tf.TensorSpec([None], tf.int32), *items]
    if arrow_columns.dtype_of(column_type) is not None:
        return [tf.TensorSpec(shape, tensor_type(column_type))]
    return [tf.TensorSpec([], tf.string), tf.TensorSpec(shape, tf.int32), tf.TensorSpec(shape, tf.int32)]


@plain
def from_buffers(buffers: Iterator[tf.Tensor], column_type: pa.DataType) -> Any:
    """The reverse of `to_buffers`, in the graph."""
    if pa.types.is_list(column_type):
        batch_size, splits = islice(buffers, 2)
        lists = tf.RaggedTensor.from_row_splits(from_buffers(buffers, column_type.value_type), splits, validate=False)
        return tf.RaggedTensor.from_uniform_row_length(lists, batch_size, validate=False)
    if arrow_columns.dtype_of(column_type) is not None:
        return next(buffers)
    characters, starts, ends = islice(buffers, 3)
    return tf.strings.substr(characters, starts, tf.raw_ops.Sub(x=ends, y=starts))


class Blocks:
    """Each worker's blocks, brought into the graph as stacks of batches. Step 0 starts a pass."""

    def __init__(self, work: ParquetWorkload) -> None:
        self.work = work
        self.types = parquet.plain_types(work)
        self.readers: dict[int, Iterator[Chunk]] = {}
        self.chunks: dict[int, Chunk | None] = {}

    def advance(self, worker: int, step: int) -> bool:
        if step == 0:
            self.readers[worker] = parquet_batches.in_blocks(self.work, worker, self.work.workers)
        self.chunks[worker] = next(self.readers[worker], None)
        return self.chunks[worker] is not None

    def buffers(self, worker: int) -> list[Any]:
        chunk = self.chunks.pop(worker)
        assert chunk
        shape = (-1, min(len(chunk), self.work.batch_size))
        return [buffer for column in chunk.columns.values() for buffer in to_buffers(column, shape)]

    @plain
    def stacks(self, worker: tf.Tensor) -> dict[str, Any]:
        specs = []
        for column_type in self.types.values():
            specs += buffer_specs(column_type, [None, None])
        tensors = tf.nest.flatten(tf.numpy_function(self.buffers, [worker], [spec.dtype for spec in specs]))
        for tensor, spec in zip(tensors, specs, strict=True):
            tensor.set_shape(spec.shape)
        remaining = iter(tensors)
        return {name: from_buffers(remaining, column_type) for name, column_type in self.types.items()}

    @plain
    def batches(self, worker: tf.Tensor) -> tf.data.Dataset:
        @plain
        def has_more(step: tf.Tensor) -> tf.Tensor:
            return tf.ensure_shape(tf.numpy_function(self.advance, [worker, step], tf.bool), [])

        steps = tf.data.Dataset.range(2**62).take_while(has_more)
        return steps.map(plain(lambda _: self.stacks(worker))).unbatch()


@backend.pipeline("parquet", supports=WORKER_SETTINGS, label="tuned")
def blocks(work: ParquetWorkload) -> tf.data.Dataset:
    """Large blocks cross from pyarrow as raw buffers, in a parallel `interleave`; the graph cuts them into batches."""
    batches_of = Blocks(work).batches
    return as_written(
        tf.data.Dataset.range(work.workers)
        .interleave(batches_of, work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic)
        .prefetch(prefetch.tuned(work))
    )
