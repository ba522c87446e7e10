"""Pipelines that decode CSV files."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import tensorflow as tf

import xbench
from xbench import CsvWorkload
from xbench.formats import csv_arrow, prefetch
from xbench.formats.batching import reseeded
from xbench.formats.csv import positions
from xbench_tensorflow.base import RECORD_SETTINGS, WORKER_SETTINGS, as_written, backend, plain
from xbench_tensorflow.bridge import Arrays, from_readers, strings
from xbench_tensorflow.files import OwnFiles, compression, in_parallel, in_sequence


def defaults(work: CsvWorkload) -> list[tf.Tensor]:
    """Return the value of a missing cell in each column. It also tells TensorFlow the column's type."""
    missing = {"number": tf.constant([math.nan]), "text": tf.constant([""])}
    return [missing[column.type] for column in work.columns]


@plain
def open_lines(file: tf.Tensor, work: CsvWorkload) -> tf.data.Dataset:
    lines = tf.data.TextLineDataset(file, compression(work))
    if work.header:
        return lines.skip(1)
    return lines


@plain
def open_fused(file: tf.Tensor, work: CsvWorkload) -> tf.data.Dataset:
    return tf.data.experimental.CsvDataset(
        file, defaults(work), compression(work), header=work.header, field_delim=work.delimiter, na_value=work.na
    )


@plain
def arrange(fields: Sequence[tf.Tensor], work: CsvWorkload) -> Any:
    """Gather the columns' tensors into a batch, `(numbers, texts)`."""
    numbers = [fields[index] for index in positions(work, "number")]
    texts = tuple(fields[index] for index in positions(work, "text"))
    if numbers:
        return tf.stack(numbers, axis=-1), texts
    no_columns = tf.concat([tf.shape(texts[0]), [0]], axis=0)
    return tf.zeros(no_columns), texts


@plain
def decode(lines: tf.Tensor, work: CsvWorkload) -> Any:
    fields = tf.io.decode_csv(lines, defaults(work), field_delim=work.delimiter, na_value=work.na)
    return arrange(fields, work)


def require_lines(work: CsvWorkload) -> None:
    if work.multiline:
        raise xbench.Unsupported("reads line by line, and this table has line breaks inside quoted cells")


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="classic")
def per_line(work: CsvWorkload) -> tf.data.Dataset:
    """Read with `TextLineDataset`, and call `decode_csv` on each line."""
    require_lines(work)
    return (
        in_sequence(work, open_lines)
        .map(lambda line: decode(line, work))
        .batch(work.batch_size)
        .prefetch(work.prefetch or tf.data.AUTOTUNE)
    )


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def batch_then_map(work: CsvWorkload) -> tf.data.Dataset:
    """Batch the lines, decode them in a parallel `map`, and prefetch.

    Guide: "Better performance with the tf.data API", on vectorising and parallelising a `map`.
    """
    require_lines(work)
    return (
        in_sequence(work, open_lines)
        .batch(work.batch_size)
        .map(lambda lines: decode(lines, work), num_parallel_calls=tf.data.AUTOTUNE, deterministic=work.deterministic)
        .prefetch(work.prefetch or tf.data.AUTOTUNE)
    )


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="classic")
def fused(work: CsvWorkload) -> tf.data.Dataset:
    """Read and decode in one op, with `CsvDataset`."""
    return (
        in_sequence(work, open_fused)
        .batch(work.batch_size)
        .map(lambda *fields: arrange(fields, work))
        .prefetch(work.prefetch or tf.data.AUTOTUNE)
    )


@backend.pipeline("csv", supports=WORKER_SETTINGS, label="tuned")
def batch_decode(work: CsvWorkload) -> tf.data.Dataset:
    """Batch the lines of several files at once, then decode several batches at once."""
    require_lines(work)
    return as_written(
        in_parallel(work, open_lines)
        .map(lambda lines: decode(lines, work), num_parallel_calls=work.workers, deterministic=work.deterministic)
        .prefetch(prefetch.tuned(work))
    )


def as_arrays(chunks: Iterator[csv_arrow.Chunk], work: CsvWorkload) -> Iterator[Arrays]:
    for chunk in chunks:
        for numbers, texts in chunk.batches(work.batch_size):
            # Arrow's `to_numpy` would import pandas.
            cells = [strings(column.view(pa.binary()).to_pylist()) for column in texts]
            yield [numbers, *cells]


@backend.pipeline("csv", supports=WORKER_SETTINGS, label="tuned")
def arrow(work: CsvWorkload) -> tf.data.Dataset:
    """Parse with pyarrow in each thread of a parallel `interleave`."""
    numbers = tf.TensorSpec([None, len(positions(work, "number"))], tf.float32)
    texts = tuple(tf.TensorSpec([None], tf.string) for _ in positions(work, "text"))

    def open_parsers() -> list[Iterator[Arrays]]:
        nonlocal work
        work = reseeded(work)
        return [as_arrays(chunks, work) for chunks in csv_arrow.chunks_for_threads(work)]

    return from_readers(open_parsers, (numbers, texts), work)


@backend.pipeline("csv", supports=["parser_calls", *RECORD_SETTINGS], label="classic")
def flat_map_batch_decode(work: CsvWorkload) -> tf.data.Dataset:
    """Read the files one after another with `flat_map`, batch, then decode."""
    require_lines(work)
    return (
        in_sequence(work, open_lines)
        .batch(work.batch_size)
        .map(lambda lines: decode(lines, work), num_parallel_calls=work.parser_calls)
        .prefetch(work.prefetch or 1)
    )


@backend.pipeline("csv", supports=["workers", "parser_calls", *RECORD_SETTINGS], label="classic")
def interleave_map_and_batch(work: CsvWorkload) -> tf.data.Dataset:
    """Interleave the files in parallel, then use the fused `shuffle_and_repeat` and `map_and_batch`."""
    require_lines(work)
    files = OwnFiles(work, open_lines)
    lines = files.names.interleave(
        files.read, cycle_length=work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic
    )
    if work.shuffle:
        lines = lines.apply(tf.data.experimental.shuffle_and_repeat(work.shuffle, work.epochs, work.seed))
    else:
        lines = lines.repeat(work.epochs)
    decode_and_batch = tf.data.experimental.map_and_batch(
        lambda line: decode(line, work), work.batch_size, num_parallel_calls=work.parser_calls
    )
    return lines.apply(decode_and_batch).prefetch(work.prefetch or 1)
