"""The bridge that brings batches from readers in Python into tf.data.

A call into Python costs more than parsing a batch of short rows does, so each call brings a stack of batches.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from xbench import CsvWorkload
from xbench.formats import prefetch
from xbench_tensorflow.base import as_written, plain

STACK_BYTES = 2**20
STACK_BATCHES = 256

# These are the columns of a batch, or of a stack of batches.
Arrays = Sequence[NDArray[Any]]


def strings(cells: Sequence[bytes]) -> NDArray[np.object_]:
    # NumPy's own string type would strip trailing NULs.
    return np.fromiter(cells, object, len(cells))


def size_in_bytes(column: NDArray[Any]) -> int:
    if column.dtype == object:
        return sum(map(len, column))
    return column.nbytes


def stack(batches: Sequence[Arrays]) -> Arrays:
    return [np.stack(pieces) for pieces in zip(*batches, strict=True)]


def stacks(batches: Iterable[Arrays], work: CsvWorkload) -> Iterator[Arrays]:
    """Stack one reader's batches along a new first axis, in ever larger stacks. Only its last batch may be short."""
    most_batches = STACK_BATCHES
    if work.prefetch:
        most_batches = min(most_batches, prefetch.per_worker(work.prefetch, work.workers))
    # The first batch goes alone, so that it comes soon.
    wanted = 1
    gathered: list[Arrays] = []
    gathered_bytes = 0
    for batch in batches:
        if gathered and len(batch[0]) < work.batch_size:
            yield stack(gathered)
            gathered = []
        gathered.append(batch)
        gathered_bytes += sum(map(size_in_bytes, batch))
        if gathered_bytes >= STACK_BYTES or len(gathered) == wanted:
            yield stack(gathered)
            wanted = min(2 * wanted, most_batches)
            gathered = []
            gathered_bytes = 0
    if gathered:
        yield stack(gathered)


def from_readers(
    open_readers: Callable[[], Sequence[Iterable[Arrays]]], signature: Any, work: CsvWorkload
) -> tf.data.Dataset:
    """Interleave `work.workers` readers in parallel, opening them anew for each pass.

    `signature` describes a batch. A reader yields each batch flattened, as a list of arrays.
    """
    # Each reader has a key of its own, so that two iterators of the dataset share none.
    readers: dict[int, Iterable[Arrays]] = {}
    keys = count()
    stack_signature = tf.nest.map_structure(lambda spec: tf.TensorSpec([None, *spec.shape], spec.dtype), signature)

    def start_pass() -> Iterator[int]:
        for reader in open_readers():
            key = next(keys)
            readers[key] = reader
            yield key

    def read(key: int) -> Iterator[Any]:
        for arrays in stacks(readers.pop(key), work):
            yield tf.nest.pack_sequence_as(signature, arrays)

    @plain
    def batches_of(key: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_generator(read, args=[key], output_signature=stack_signature).unbatch()

    return as_written(
        tf.data.Dataset.from_generator(start_pass, output_signature=tf.TensorSpec([], tf.int64))
        .interleave(batches_of, work.workers, num_parallel_calls=work.workers, deterministic=work.deterministic)
        .prefetch(prefetch.tuned(work))
    )
