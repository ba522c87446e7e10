"""Parquet decoding. TensorFlow has no op for it, so pyarrow reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow as tf

from xbench import ParquetWorkload
from xbench.formats import arrow_columns, parquet, parquet_batches, prefetch
from xbench.formats.parquet_batches import Chunk
from xbench_tensorflow.base import RECORD_SETTINGS, WORKER_SETTINGS, as_written, backend, plain


def tensor_type(column_type: pa.DataType) -> tf.DType:
    return tf.as_dtype(arrow_columns.dtype_of(column_type) or tf.string)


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


def to_buffers(column: pa.Array) -> list[Any]:
    """A column as the few arrays that Arrow keeps it in, so that no Python object is made for a value."""
    if pa.types.is_list(column.type):
        return [row_splits(column), *to_buffers(column.flatten())]
    if arrow_columns.dtype_of(column.type) is not None:
        return [arrow_columns.to_numpy(column)]
    offsets = arrow_columns.offsets(column)
    characters = column.buffers()[2] or b""
    return [offsets - offsets[0], bytes(characters[offsets[0] : offsets[-1]])]


def buffer_types(column_type: pa.DataType) -> list[tf.DType]:
    if pa.types.is_list(column_type):
        return [tf.int32, *buffer_types(column_type.value_type)]
    if arrow_columns.dtype_of(column_type) is not None:
        return [tensor_type(column_type)]
    return [tf.int32, tf.string]


@plain
def from_buffers(buffers: Iterator[tf.Tensor], column_type: pa.DataType) -> Any:
    """The reverse of `to_buffers`, in the graph."""
    first = tf.ensure_shape(next(buffers), [None])
    if pa.types.is_list(column_type):
        return tf.RaggedTensor.from_row_splits(from_buffers(buffers, column_type.value_type), first, validate=False)
    if arrow_columns.dtype_of(column_type) is not None:
        return first
    starts = first[:-1]
    return tf.strings.substr(tf.ensure_shape(next(buffers), []), starts, first[1:] - starts)


@plain
def stacked(column: Any, batch_size: tf.Tensor) -> Any:
    """With a new first axis, along which its batches lie."""
    if isinstance(column, tf.RaggedTensor):
        return tf.RaggedTensor.from_uniform_row_length(column, batch_size, validate=False)
    return tf.reshape(column, [-1, batch_size])


@backend.pipeline("parquet", supports=WORKER_SETTINGS, label="tuned")
def blocks(work: ParquetWorkload) -> tf.data.Dataset:
    """Large blocks cross from pyarrow as raw buffers, in a parallel `interleave`; the graph cuts them into batches."""
    types = parquet.plain_types(work)
    dtypes = [tf.int32]
    for column_type in types.values():
        dtypes += buffer_types(column_type)
    readers: list[Iterator[Chunk]] = []

    def start_pass() -> Iterator[int]:
        readers[:] = parquet_batches.in_blocks(work, work.workers)
        yield from range(len(readers))

    def read(index: int) -> Iterator[tuple[Any, ...]]:
        for chunk in readers[index]:
            buffers = [min(len(chunk), work.batch_size)]
            for column in chunk.columns.values():
                buffers += to_buffers(column)
            yield tuple(buffers)

    @plain
    def to_stacks(batch_size: tf.Tensor, *buffers: tf.Tensor) -> dict[str, Any]:
        batch_size = tf.ensure_shape(batch_size, [])
        remaining = iter(buffers)
        return {name: stacked(from_buffers(remaining, types[name]), batch_size) for name in types}

    @plain
    def batches_of(index: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_generator(read, tuple(dtypes), args=[index]).map(to_stacks).unbatch()

    return as_written(
        tf.data.Dataset.from_generator(start_pass, output_signature=tf.TensorSpec([], tf.int64))
        .interleave(batches_of, work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic)
        .prefetch(prefetch.tuned(work))
    )
