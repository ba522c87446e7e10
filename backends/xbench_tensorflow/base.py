"""The tensorflow backend, and the pieces that its pipelines share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import tensorflow as tf

import xbench

RECORD_SETTINGS = ["prefetch", "epochs", "shuffle", "deterministic", "ranks"]
WORKER_SETTINGS = ["workers", *RECORD_SETTINGS]

Function = TypeVar("Function", bound=Callable[..., Any])


def plain(function: Function) -> Function:
    """Exempt a helper with no control flow on tensors from AutoGraph, which would add 0.3 s to the first batch."""
    return cast(Function, tf.autograph.experimental.do_not_convert(function))


def as_written(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turn off the autotuner and the graph rewrites, which only add time to a pipeline that is tuned by hand."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)


def _successor(number: tf.Tensor) -> tf.Tensor:
    """Add one. This is not a lambda, since AutoGraph would parse this whole file to find a lambda's source."""
    return number + 1


def start() -> None:
    """Bring up the runtime, the tracer and the graph optimiser."""
    for _ in tf.data.Dataset.range(2).map(_successor).batch(2):
        pass


def drain(dataset: tf.data.Dataset, batches: int) -> tf.data.Iterator:
    """Consume `batches` batches inside the runtime, so that only the last crosses into Python.

    The iterator is returned so that its teardown is not timed.
    """
    iterator = iter(dataset.take(batches).skip(batches - 1))
    next(iterator)
    return iterator


backend = xbench.Backend(
    "tensorflow",
    caveat="TensorFlow has no working op for LMDB, LevelDB, minidb, tar, ArrayRecord or Parquet, "
    "so it reads these through Python.",
    start=start,
    drain=drain,
)
