"""Key-value stores, which TensorFlow reaches through Python."""

import threading
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from xbench import DbWorkload
from xbench.formats.batching import shuffled
from xbench.formats.stores import Pair, batch_spans, columns, open_store, spans
from xbench_tensorflow.base import RECORD_SETTINGS, as_written, backend, plain

SIGNATURE = (tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.string))


def arrays(records: Iterator[Pair], work: DbWorkload) -> Iterator[tuple[NDArray[np.object_], ...]]:
    for keys, values in columns(records, work.batch_size):
        # NumPy's own string type would strip trailing NULs.
        yield np.array(keys, dtype=object), np.array(values, dtype=object)


@backend.pipeline("db", supports=RECORD_SETTINGS)
def generator(work: DbWorkload) -> tf.data.Dataset:
    """`from_generator` over a cursor, a batch at a time."""
    (span,) = spans(work)
    store = open_store(work)
    return tf.data.Dataset.from_generator(
        lambda: arrays(shuffled(span.read(store, work.epochs), work), work), output_signature=SIGNATURE
    ).prefetch(tf.data.AUTOTUNE)


@backend.pipeline("db", supports=["workers", *RECORD_SETTINGS], label="tuned")
def key_ranges(work: DbWorkload) -> tf.data.Dataset:
    """A parallel `map` over ranges of keys, each one batch long."""
    ranges = batch_spans(work)
    store, one_at_a_time = open_store(work), threading.Lock()

    def read(index: int) -> tuple[NDArray[np.object_], ...]:
        # Cursors that move at once pass the GIL back and forth at every record.
        with one_at_a_time:
            return next(arrays(ranges[index].read(store), work))

    def fetch(index: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tuple(tf.ensure_shape(column, [None]) for column in tf.numpy_function(read, [index], [tf.string] * 2))

    indices = tf.data.Dataset.range(len(ranges)).repeat(work.epochs)
    batches = indices.map(plain(fetch), num_parallel_calls=work.workers, deterministic=work.deterministic)
    if work.shuffle:
        batches = batches.unbatch().shuffle(work.shuffle, seed=work.seed).batch(work.batch_size)
    return as_written(batches.prefetch(2))
