"""Pipelines that read key-value stores, which TensorFlow reaches through Python."""

import math
from collections.abc import Callable, Iterator

import tensorflow as tf

from xbench import DbWorkload
from xbench.formats import prefetch
from xbench.formats.batching import reseeded, shuffled
from xbench.formats.stores import Pair, columns, open_store, spans
from xbench_tensorflow.base import RECORD_SETTINGS, as_written, backend, plain
from xbench_tensorflow.bridge import Arrays, strings

SIGNATURE = (tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.string))


def arrays(records: Iterator[Pair], work: DbWorkload) -> Iterator[Arrays]:
    for keys, values in columns(records, work.batch_size):
        yield strings(keys), strings(values)


def as_op(read: Callable[[int], Arrays]) -> Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]:
    """Wrap a Python function from an index to a batch, so that `map` can call it."""

    @plain
    def fetch(index: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        keys, values = tf.numpy_function(read, [index], [tf.string, tf.string])
        return tf.ensure_shape(keys, [None]), tf.ensure_shape(values, [None])

    return fetch


@backend.pipeline("db", supports=RECORD_SETTINGS, label="plain")
def generator(work: DbWorkload) -> tf.data.Dataset:
    """Feed `from_generator` from a cursor, a batch at a time."""
    (span,) = spans(work)
    store = open_store(work)

    def read() -> Iterator[Arrays]:
        nonlocal work
        work = reseeded(work)
        records = span.read(store, work.epochs)
        return arrays(shuffled(records, work), work)

    batches = tf.data.Dataset.from_generator(read, output_signature=SIGNATURE)
    return batches.prefetch(work.prefetch or tf.data.AUTOTUNE)


@backend.pipeline("db", supports=RECORD_SETTINGS, label="tuned")
def cursor(work: DbWorkload) -> tf.data.Dataset:
    """Call one cursor through `numpy_function`, which costs less for each batch than `from_generator` does."""
    (span,) = spans(work)
    store = open_store(work)
    records_in_epoch = span.count
    if records_in_epoch is None:
        records_in_epoch = store.count()
    batches: Iterator[Arrays] = iter([])

    def read(index: int) -> Arrays:
        nonlocal batches, work
        if index == 0:
            work = reseeded(work)
            records = span.read(store, work.epochs)
            batches = arrays(shuffled(records, work), work)
        return next(batches)

    indices = tf.data.Dataset.range(math.ceil(records_in_epoch * work.epochs / work.batch_size))
    return as_written(indices.map(as_op(read)).prefetch(prefetch.tuned(work)))
