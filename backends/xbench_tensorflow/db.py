"""Key-value stores, which TensorFlow reaches through Python."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from xbench import DbWorkload
from xbench.formats.batching import shuffled
from xbench.formats.stores import Span, Store, columns, open_store, spans
from xbench_tensorflow.base import RECORD_SETTINGS, backend

SIGNATURE = (tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.string))


def arrays(store: Store, span: Span, work: DbWorkload, worker: int = 0) -> Iterator[tuple[NDArray[np.object_], ...]]:
    for keys, values in columns(shuffled(span.read(store, work.epochs), work, worker), work.batch_size):
        # NumPy's own string type would strip trailing NULs.
        yield np.array(keys, dtype=object), np.array(values, dtype=object)


@backend.pipeline("db", supports=RECORD_SETTINGS)
def generator(work: DbWorkload) -> tf.data.Dataset:
    """`from_generator` over a cursor, a batch at a time."""
    (span,) = spans(work)
    store = open_store(work)
    batches = tf.data.Dataset.from_generator(lambda: arrays(store, span, work), output_signature=SIGNATURE)
    return batches.prefetch(tf.data.AUTOTUNE)


@backend.pipeline("db", supports=["workers", *RECORD_SETTINGS], label="tuned")
def key_ranges(work: DbWorkload) -> tf.data.Dataset:
    """Interleave a generator for each range of keys."""
    ranges = spans(work, work.workers)
    store = open_store(work)

    def read(worker: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_generator(
            lambda index: arrays(store, ranges[index], work, int(index)), args=[worker], output_signature=SIGNATURE
        )

    return tf.data.Dataset.range(work.workers).interleave(
        read, cycle_length=work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic
    )
