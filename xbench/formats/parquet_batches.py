"""Batches of columns from Parquet files, decoded by pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xbench.formats import parquet, prefetch
from xbench.formats.arrow_columns import as_type, dtype_of, to_numpy
from xbench.formats.batching import repeated
from xbench.formats.chunks import whole_batches
from xbench.formats.threads import from_threads
from xbench.scenarios.parquet.workload import ParquetWorkload

# Numbers and booleans as NumPy arrays; text, bytes and lists as Arrow arrays.
Batch = dict[str, Any]


@dataclass
class Chunk:
    """Any number of decoded rows, in plain types."""

    columns: dict[str, pa.Array]

    @classmethod
    def of(cls, block: pa.RecordBatch, types: dict[str, pa.DataType]) -> "Chunk":
        stored = dict(zip(block.schema.names, block.columns, strict=True))
        return cls({name: as_type(stored[name], plain) for name, plain in types.items()})

    @classmethod
    def join(cls, chunks: Sequence["Chunk"]) -> "Chunk":
        columns = {}
        for name in chunks[0].columns:
            columns[name] = pa.concat_arrays([chunk.columns[name] for chunk in chunks])
        return cls(columns)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def cut(self, start: int, end: int) -> "Chunk":
        if start == 0 and end >= len(self):
            return self
        return Chunk({name: column.slice(start, end - start) for name, column in self.columns.items()})

    def take(self, order: NDArray[np.int64]) -> "Chunk":
        # `pa.array` would import pandas.
        indices = pa.Array.from_buffers(pa.int64(), len(order), [None, pa.py_buffer(order)])
        return Chunk({name: pc.take(column, indices) for name, column in self.columns.items()})

    def as_batch(self) -> Batch:
        batch = dict(self.columns)
        for name, column in self.columns.items():
            if dtype_of(column.type) is not None:
                batch[name] = to_numpy(column)
        return batch


def cut(chunks: Iterable[Chunk], size: int) -> Iterator[Batch]:
    """Each chunk is converted once, and its batches are slices of that."""
    for chunk in chunks:
        columns = chunk.as_batch()
        for start in range(0, len(chunk), size):
            rows = slice(start, start + size)
            yield {name: column[rows] for name, column in columns.items()}


def a_batch_at_a_time(work: ParquetWorkload, worker: int = 0, workers: int = 1) -> Iterator[Chunk]:
    """One worker's rows, from `iter_batches(batch_size)`. Without a shuffle, each file may end in a short batch."""
    names = parquet.names_of(work)
    types = parquet.plain_types(work)
    parts = parquet.parts_of(work, workers)[worker::workers]

    def read_epoch() -> Iterator[Chunk]:
        for file, part in parquet.opened(parts):
            blocks = parquet.read(file, part, names, work.batch_size, use_threads=True)
            chunks = (Chunk.of(block, types) for block in blocks)
            # Filling a file's last batch from the next file would make a copy of every batch after it.
            yield from chunks if work.shuffle else whole_batches(chunks, work)

    chunks = repeated(read_epoch, work.epochs)
    if work.shuffle:
        chunks = whole_batches(chunks, work, worker)
    for chunk in chunks:
        for start in range(0, len(chunk), work.batch_size):
            yield chunk.cut(start, start + work.batch_size)


def in_blocks(work: ParquetWorkload, worker: int = 0, workers: int = 1) -> Iterator[Chunk]:
    """One worker's rows, decoded many batches at a time, in chunks of whole batches."""
    names = parquet.names_of(work)
    types = parquet.plain_types(work)
    parts = parquet.parts_of(work, workers)
    # Where row groups are too few to occupy the workers, Arrow's own threads divide the columns.
    use_threads = len(parts) < workers

    def read_epoch() -> Iterator[Chunk]:
        for file, part in parquet.opened(parts[worker::workers]):
            rows = parquet.block_rows(file, names, work.batch_size)
            for block in parquet.read(file, part, names, rows, use_threads=use_threads):
                yield Chunk.of(block, types)

    yield from whole_batches(repeated(read_epoch, work.epochs), work, worker)


def batches(work: ParquetWorkload, worker: int = 0, workers: int = 1) -> Iterator[Batch]:
    return cut(in_blocks(work, worker, workers), work.batch_size)


def batches_from_threads(work: ParquetWorkload) -> Iterator[Batch]:
    """Batches that `work.workers` threads have decoded, each from its own row groups."""
    sources = [batches(work, thread, work.workers) for thread in range(work.workers)]
    ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    return from_threads(sources, work.deterministic, ahead)
