"""Pipelines that stream records from shards."""

import math
from typing import Any

import tensorflow as tf

from xbench import StreamWorkload
from xbench.formats import prefetch
from xbench_tensorflow.base import WORKER_SETTINGS, as_written, backend, plain
from xbench_tensorflow.files import compression, in_parallel, interleaved


@plain
def open_shard(file: tf.Tensor | str, work: StreamWorkload) -> tf.data.Dataset:
    if work.format == "text":
        return tf.data.TextLineDataset(file, compression(work))
    if work.format == "fixed":
        return tf.data.FixedLengthRecordDataset(file, work.record_bytes, compression_type=compression(work))
    return tf.data.TFRecordDataset(file, compression(work))


def feature_spec(work: StreamWorkload) -> dict[str, tf.io.FixedLenFeature]:
    spec = {}
    for feature in work.features:
        if feature.type == "bytes":
            spec[feature.name] = tf.io.FixedLenFeature([], tf.string, default_value="")
        elif feature.type == "float":
            missing = [math.nan] * feature.length
            spec[feature.name] = tf.io.FixedLenFeature([feature.length], tf.float32, default_value=missing)
        else:
            spec[feature.name] = tf.io.FixedLenFeature([feature.length], tf.int64)
    return spec


@plain
def arrange(parsed: dict[str, tf.Tensor], work: StreamWorkload) -> Any:
    """Gather parsed features into a batch, `(numbers, texts)`."""
    numbers = [tf.cast(parsed[feature.name], tf.float32) for feature in work.features if feature.type != "bytes"]
    texts = tuple(parsed[feature.name] for feature in work.features if feature.type == "bytes")
    if numbers:
        return tf.concat(numbers, axis=1), texts
    return tf.zeros([tf.size(texts[0]), 0]), texts


@plain
def parse(records: tf.Tensor, work: StreamWorkload) -> Any:
    parsed = tf.io.parse_example(records, feature_spec(work))
    return arrange(parsed, work)


@backend.pipeline("stream", supports=WORKER_SETTINGS)
def parallel_reads(work: StreamWorkload) -> tf.data.Dataset:
    """Interleave the shards, batch, parse in a parallel `map`, and prefetch.

    Guide: "Better performance with the tf.data API".
    """
    batches = interleaved(work, open_shard).batch(work.batch_size)
    if work.format == "example":
        batches = batches.map(
            lambda records: parse(records, work), num_parallel_calls=tf.data.AUTOTUNE, deterministic=work.deterministic
        )
    return batches.prefetch(work.prefetch or tf.data.AUTOTUNE)


@backend.pipeline("stream", supports=WORKER_SETTINGS, label="tuned")
def interleave(work: StreamWorkload) -> tf.data.Dataset:
    """Read several shards at once, batching inside each, and parse batches in parallel."""
    batches = in_parallel(work, open_shard)
    if work.format == "example":
        batches = batches.map(
            lambda records: parse(records, work), num_parallel_calls=work.workers, deterministic=work.deterministic
        )
    return as_written(batches.prefetch(prefetch.tuned(work)))
