"""Reading a rank's files, for the csv and stream pipelines."""

from collections.abc import Callable
from typing import TypeVar

import tensorflow as tf

from xbench import CsvWorkload, StreamWorkload
from xbench.formats.shards import Part, divide
from xbench_tensorflow.base import plain

Work = TypeVar("Work", CsvWorkload, StreamWorkload)
Opener = Callable[[tf.Tensor, Work], tf.data.Dataset]


def compression(work: CsvWorkload | StreamWorkload) -> str:
    if work.compression:
        return "GZIP"
    return ""


def own_files(work: Work, open_file: Opener[Work]) -> tuple[tf.data.Dataset, Callable[[tf.Tensor], tf.data.Dataset]]:
    """This rank's file names, and how to read one. Ranks shard by file, or by record where files are too few."""
    parts = divide([Part(path) for path in work.files], work.rank, work.ranks)
    names = tf.data.Dataset.from_tensor_slices([part.path for part in parts] * work.epochs)
    if parts[0].step == 1:
        return names, lambda name: open_file(name, work)
    return names, lambda name: open_file(name, work).shard(parts[0].step, parts[0].first)


@plain
def shuffled(records: tf.data.Dataset, work: CsvWorkload | StreamWorkload) -> tf.data.Dataset:
    if work.shuffle:
        return records.shuffle(work.shuffle, seed=work.seed)
    return records


def in_sequence(work: Work, open_file: Opener[Work]) -> tf.data.Dataset:
    """Records, from one file after another."""
    names, read = own_files(work, open_file)
    return shuffled(names.flat_map(read), work)


def in_parallel(work: Work, open_file: Opener[Work]) -> tf.data.Dataset:
    """Batches, from several files at once. Batching inside each reader spares a hand-over for every record."""
    names, read = own_files(work, open_file)
    return names.interleave(
        lambda name: shuffled(read(name), work).batch(work.batch_size),
        cycle_length=work.workers,
        num_parallel_calls=work.workers,
        deterministic=work.deterministic,
    )
