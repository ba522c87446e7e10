"""CSV decoding."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

import xbench
from xbench import CsvWorkload
from xbench.formats.csv import positions
from xbench_tensorflow.base import RECORD_SETTINGS, as_written, backend, plain
from xbench_tensorflow.files import compression, in_parallel, in_sequence, own_files
from xbench_tensorflow.glob import escape


def defaults(work: CsvWorkload) -> list[tf.Tensor]:
    """What stands for a missing cell in each column. It also tells TensorFlow the column's type."""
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
    """A tensor for each column, as (numbers, texts)."""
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


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def per_line(work: CsvWorkload) -> tf.data.Dataset:
    """`TextLineDataset`, with `decode_csv` on each line."""
    require_lines(work)
    rows = in_sequence(work, open_lines).map(lambda line: decode(line, work))
    return rows.batch(work.batch_size).prefetch(tf.data.AUTOTUNE)


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def fused(work: CsvWorkload) -> tf.data.Dataset:
    """`CsvDataset`, which reads and decodes in one op."""
    batches = in_sequence(work, open_fused).batch(work.batch_size)
    return batches.map(lambda *fields: arrange(fields, work)).prefetch(tf.data.AUTOTUNE)


@backend.pipeline("csv", supports=["workers", *RECORD_SETTINGS], label="tuned")
def batch_decode(work: CsvWorkload) -> tf.data.Dataset:
    """Batch the lines, then decode several batches at once."""
    require_lines(work)
    return as_written(
        in_parallel(work, open_lines)
        .map(lambda lines: decode(lines, work), num_parallel_calls=work.workers, deterministic=work.deterministic)
        .prefetch(2)
    )


@backend.pipeline("csv", supports=["workers", "epochs", "shuffle", "deterministic"])
def make_csv(work: CsvWorkload) -> tf.data.Dataset:
    """The all-in-one `make_csv_dataset`, told the column types."""
    names = [str(index) for index in range(len(work.columns))]
    return tf.data.experimental.make_csv_dataset(
        [escape(file) for file in work.files],
        work.batch_size,
        column_names=names,
        column_defaults=defaults(work),
        field_delim=work.delimiter,
        na_value=work.na,
        header=work.header,
        num_epochs=work.epochs,
        shuffle=work.shuffle > 0,
        shuffle_buffer_size=work.shuffle,
        shuffle_seed=work.seed,
        num_parallel_reads=min(work.workers, len(work.files)),
        sloppy=not work.deterministic,
        compression_type=compression(work),
    ).map(lambda fields: arrange([fields[name] for name in names], work))


@backend.pipeline("csv", supports=["parser_calls", *RECORD_SETTINGS], label="classic")
def flat_map_batch_decode(work: CsvWorkload) -> tf.data.Dataset:
    """`flat_map` over the files, batch, then decode."""
    require_lines(work)
    batches = in_sequence(work, open_lines).batch(work.batch_size)
    return batches.map(lambda lines: decode(lines, work), num_parallel_calls=work.parser_calls).prefetch(1)


@backend.pipeline("csv", supports=["workers", "parser_calls", *RECORD_SETTINGS], label="classic")
def interleave_map_and_batch(work: CsvWorkload) -> tf.data.Dataset:
    """Parallel interleave, fused shuffle-and-repeat, and fused map-and-batch."""
    require_lines(work)
    names, read = own_files(dataclasses.replace(work, epochs=1), open_lines)
    lines = names.interleave(read, work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic)
    if work.shuffle:
        lines = lines.apply(tf.data.experimental.shuffle_and_repeat(work.shuffle, work.epochs, work.seed))
    else:
        lines = lines.repeat(work.epochs)
    decode_and_batch = tf.data.experimental.map_and_batch(
        lambda line: decode(line, work), work.batch_size, num_parallel_calls=work.parser_calls
    )
    return lines.apply(decode_and_batch).prefetch(1)
