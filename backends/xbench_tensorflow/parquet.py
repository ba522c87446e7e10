"""Pipelines that decode Parquet files. TensorFlow has no op for Parquet, so pyarrow reads them."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import tensorflow as tf

from xbench import ParquetWorkload
from xbench.formats import arrow_columns, parquet, parquet_batches, prefetch
from xbench.formats.batching import reseeded
from xbench_tensorflow.base import RECORD_SETTINGS, WORKER_SETTINGS, as_written, backend, plain
from xbench_tensorflow.parquet_blocks import Blocks, tensor_type


def column_spec(column_type: pa.DataType) -> tf.TypeSpec:
    if pa.types.is_list(column_type):
        return tf.RaggedTensorSpec([None, None], tensor_type(column_type.value_type), row_splits_dtype=tf.int32)
    return tf.TensorSpec([None], tensor_type(column_type))


def to_column(column: pa.Array) -> Any:
    if pa.types.is_list(column.type):
        # Eager ops would otherwise be placed on a visible GPU.
        with tf.device("CPU"):
            items = tf.constant(arrow_columns.to_numpy(column.flatten()), tensor_type(column.type.value_type))
            return tf.RaggedTensor.from_row_splits(items, arrow_columns.row_splits(column), validate=False)
    return arrow_columns.to_numpy(column)


@backend.pipeline("parquet", supports=RECORD_SETTINGS, label="plain")
def generator(work: ParquetWorkload) -> tf.data.Dataset:
    """Feed `from_generator` from pyarrow's `iter_batches`."""
    signature = {field.name: column_spec(field.type) for field in parquet.plain_schema(work)}

    def batches() -> Iterator[dict[str, Any]]:
        nonlocal work
        work = reseeded(work)
        for block in parquet_batches.small_blocks(work):
            yield dict(zip(signature, map(to_column, block.columns), strict=True))

    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return dataset.prefetch(work.prefetch or tf.data.AUTOTUNE)


@backend.pipeline("parquet", supports=WORKER_SETTINGS, label="tuned")
def blocks(work: ParquetWorkload) -> tf.data.Dataset:
    """Bring large blocks from pyarrow as raw buffers, in a parallel `interleave`, and cut batches in the graph."""
    reader = Blocks(work)

    @plain
    def read(worker: tf.Tensor) -> tf.data.Dataset:
        keys = tf.data.Dataset.from_generator(reader.open, args=[worker], output_signature=tf.TensorSpec([], tf.int64))
        return keys.flat_map(reader.stacks).unbatch()

    workers = tf.data.Dataset.range(work.workers)
    batches = workers.interleave(read, work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic)
    return as_written(batches.prefetch(prefetch.tuned(work)))
