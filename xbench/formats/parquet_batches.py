"""Batches of columns from Parquet files, decoded by pyarrow. A block is a record batch of any length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from xbench.core.workloads.parquet import ParquetWorkload, Ragged
from xbench.formats import parquet, prefetch
from xbench.formats.arrow_columns import as_type, dtype_of, row_splits, to_numpy
from xbench.formats.batching import repeated
from xbench.formats.threads import from_threads

# A batch holds numbers and booleans as arrays, lists of them as `Ragged` arrays, and text and bytes as Arrow arrays.
Batch = dict[str, Any]


def in_plain_types(block: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if block.schema.equals(schema):
        return block
    columns = [as_type(block[field.name], field.type) for field in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def whole_batches(blocks: Iterable[pa.RecordBatch], work: ParquetWorkload, worker: int) -> Iterator[pa.RecordBatch]:
    """Regroup blocks so that each holds a whole number of batches, but for a last one that is a short batch.

    A shuffle works in bulk: the buffer fills to twice `work.shuffle`, and lets out all but about that many rows.
    """
    rng = np.random.default_rng([work.seed, work.rank, worker]) if work.shuffle else None
    held: list[pa.RecordBatch] = []
    rows = 0
    for block in blocks:
        held.append(block)
        rows += len(block)
        ready = (rows - work.shuffle) // work.batch_size * work.batch_size
        if ready < max(1, work.shuffle):
            continue
        pool = _pooled(held, rng)
        yield pool[:ready]
        rows -= ready
        held = [pool[ready:]] if rows else []
    if rows:
        pool = _pooled(held, rng)
        ready = rows - rows % work.batch_size
        yield from filter(len, [pool[:ready], pool[ready:]])


def _pooled(blocks: Sequence[pa.RecordBatch], rng: np.random.Generator | None) -> pa.RecordBatch:
    """Join blocks into one, and permute its rows if there is an `rng`."""
    pool = blocks[0]
    if len(blocks) > 1:
        pool = pa.concat_batches(blocks)
    if rng is None:
        return pool
    # `pa.array` would import pandas.
    order = pa.py_buffer(rng.permutation(len(pool)))
    return pool.take(pa.Array.from_buffers(pa.int64(), len(pool), [None, order]))


def cut(block: pa.RecordBatch, size: int, convert: Callable[[Any], Any] = np.asarray) -> list[Batch]:
    """Cut a block into batches. `convert` turns a NumPy array into the framework's own kind."""
    names = block.schema.names
    columns = [_cut_column(column, size, convert) for column in block.columns]
    return [dict(zip(names, pieces, strict=True)) for pieces in zip(*columns, strict=True)]


def _cut_column(column: pa.Array, size: int, convert: Callable[[Any], Any]) -> list[Any]:
    starts = range(0, len(column), size)
    stored = column.type
    if dtype_of(stored) is not None:
        numbers = convert(to_numpy(column))
        return [numbers[start : start + size] for start in starts]
    if not pa.types.is_list(stored) or dtype_of(stored.value_type) is None:
        return [column.slice(start, size) for start in starts]
    values = convert(to_numpy(column.flatten()))
    splits = row_splits(column)
    pieces = []
    for start in starts:
        own = splits[start : start + size + 1]
        pieces.append(Ragged(values[own[0] : own[-1]], convert(own - own[0])))
    return pieces


def to_message(block: pa.RecordBatch) -> pa.Buffer:
    """Serialise a block for another process. A pickled slice would bring along all that it was sliced from."""
    return block.serialize()


class MessageCutter:
    """A function that cuts the result of `to_message` into batches, without copying it."""

    def __init__(self, work: ParquetWorkload, convert: Callable[[Any], Any] = np.asarray) -> None:
        self.schema = parquet.plain_schema(work)
        self.size = work.batch_size
        self.convert = convert

    def __call__(self, message: Any) -> list[Batch]:
        block = pa.ipc.read_record_batch(pa.py_buffer(message), self.schema)
        return cut(block, self.size, self.convert)


def small_blocks(work: ParquetWorkload, worker: int = 0, workers: int = 1) -> Iterator[pa.RecordBatch]:
    """Read one worker's rows a batch at a time. Without a shuffle, each file may end in a short batch."""
    schema = parquet.plain_schema(work)
    parts = parquet.parts_of(work, workers)[worker::workers]

    def read_epoch() -> Iterator[pa.RecordBatch]:
        for file, part in parquet.opened(parts):
            stored = parquet.read(file, part, schema.names, work.batch_size)
            blocks = (in_plain_types(block, schema) for block in stored)
            if work.shuffle:
                yield from blocks
            else:
                # To fill a file's last batch from the next file would mean a copy of every batch after it.
                yield from whole_batches(blocks, work, worker)

    blocks = repeated(read_epoch, work.epochs)
    if not work.shuffle:
        yield from blocks
        return
    for block in whole_batches(blocks, work, worker):
        for start in range(0, len(block), work.batch_size):
            yield block.slice(start, work.batch_size)


def large_blocks(work: ParquetWorkload, worker: int = 0, workers: int = 1) -> Iterator[pa.RecordBatch]:
    """Read one worker's rows many batches at a time, regrouped by `whole_batches`."""
    schema = parquet.plain_schema(work)
    with parquet.open_file(work.files[0]) as first_file:
        rows = parquet.block_rows(first_file, schema.names, work.batch_size, work.decoded_bytes)
    parts = parquet.parts_of(work, workers)

    def read_epoch() -> Iterator[pa.RecordBatch]:
        for file, part in parquet.opened(parts[worker::workers]):
            for block in parquet.read(file, part, schema.names, rows):
                yield in_plain_types(block, schema)

    yield from whole_batches(repeated(read_epoch, work.epochs), work, worker)


def batches(work: ParquetWorkload, worker: int = 0, workers: int = 1) -> Iterator[Batch]:
    for block in large_blocks(work, worker, workers):
        yield from cut(block, work.batch_size)


def batches_from_threads(work: ParquetWorkload) -> Iterator[Batch]:
    """Decode batches in `work.workers` threads, each from its own row groups."""
    sources = [batches(work, thread, work.workers) for thread in range(work.workers)]
    ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    return from_threads(sources, work.deterministic, ahead)
