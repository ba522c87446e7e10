"""Pipelines that decode Parquet files."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import grain
import numpy as np
import pandas  # noqa: F401  ParquetIterDataset would load it at the first batch of every trial.
import pyarrow as pa
import pyarrow.parquet as pq
from grain.experimental import (
    FlatMapIterDataset,
    FlatMapTransform,
    InterleaveIterDataset,
    ParquetIterDataset,
    RepeatIterDataset,
    ThreadPrefetchIterDataset,
    WindowShuffleIterDataset,
)

import xbench
from xbench import ParquetWorkload
from xbench.formats import parquet, parquet_batches
from xbench.formats.parquet_batches import Batch
from xbench_grain.base import BLOCK_SETTINGS, RECORD_SETTINGS, backend

_STOCK_PREFETCH = 2


def require_suitable_columns(path: str, work: ParquetWorkload) -> None:
    """Raise `Unsupported` unless `ParquetIterDataset` can deliver exactly the columns that were asked for."""
    with parquet.open_file(path) as file:
        schema = file.schema_arrow
        footer = file.metadata
    if len(schema) > len(work.fields):
        raise xbench.Unsupported("ParquetIterDataset reads every column, and only some of these are to be read")
    for name, stored in zip(schema.names, schema.types, strict=True):
        item_type = getattr(stored, "value_type", stored)
        if pa.types.is_time(item_type):
            raise xbench.Unsupported("ParquetIterDataset gives times of day as Python objects, not integers")
        if pa.types.is_dictionary(stored) and may_lack_values(footer, name):
            raise xbench.Unsupported("ParquetIterDataset makes up a value where a dictionary column lacks one")


def may_lack_values(footer: pq.FileMetaData, name: str) -> bool:
    """Return False only if the file's statistics show that the column has no missing value."""
    index = [column.path for column in footer.schema].index(name)
    for group in range(footer.num_row_groups):
        statistics = footer.row_group(group).column(index).statistics
        if statistics is None or statistics.null_count != 0:
            return True
    return False


def require_exact(integers: Any) -> None:
    """Raise `Unsupported` if integers came as floats that are too large to be exact."""
    if integers is None or integers.dtype.kind != "f":
        return
    if (np.abs(integers) >= 2**53).any():
        raise xbench.Unsupported("ParquetIterDataset rounds 64-bit integers to floats where some are missing")


def collate(work: ParquetWorkload, rows: Sequence[dict[str, Any]]) -> Batch:
    """Turn rows into columns. Grain's own stacking would refuse lists of unequal length, and strip trailing NULs."""
    batch: Batch = {}
    for field in work.fields:
        column: Any = [row[field.name] for row in rows]
        if not field.is_list and field.type not in ("text", "bytes"):
            column = np.array(column)
        if field.type == "int" and field.is_list:
            for integers in column:
                require_exact(integers)
        elif field.type == "int":
            require_exact(column)
        batch[field.name] = column
    return batch


def own_rows(work: ParquetWorkload) -> grain.IterDataset:
    """Return this rank's rows. Ranks shard by file, or by row where there are fewer files than ranks."""
    if len(work.files) >= work.ranks:
        return ParquetIterDataset(work.files[work.rank :: work.ranks])
    numbered = ParquetIterDataset(work.files).map_with_index(lambda index, row: (index, row))
    return numbered.filter(lambda pair: pair[0] % work.ranks == work.rank).map(lambda pair: pair[1])


@backend.pipeline("parquet", supports=RECORD_SETTINGS)
def parquet_dataset(work: ParquetWorkload) -> grain.IterDataset:
    """Read a row at a time with Grain's `ParquetIterDataset`, then batch and prefetch.

    Guide: Grain's tutorial "Reading Apache Parquet files".
    """
    for path in work.files:
        require_suitable_columns(path, work)
    rows = RepeatIterDataset(own_rows(work), work.epochs)
    if work.shuffle:
        rows = WindowShuffleIterDataset(rows, window_size=work.shuffle, seed=work.seed)
    batches = rows.batch(work.batch_size, batch_fn=partial(collate, work))
    return ThreadPrefetchIterDataset(batches, prefetch_buffer_size=work.prefetch or _STOCK_PREFETCH)


class Share(grain.IterDataset):  # type: ignore[misc]
    """A source of one worker's row groups, in large blocks of whole batches."""

    def __init__(self, work: ParquetWorkload, worker: int) -> None:
        super().__init__()
        self.read = partial(parquet_batches.large_blocks, work, worker, work.workers)

    def __iter__(self) -> "ShareIterator":
        return ShareIterator(self.read)


class ShareIterator(grain.DatasetIterator):  # type: ignore[misc]
    """The iterator of a `Share`. It restores a checkpoint, shuffle buffer and all, by reading up to it again."""

    def __init__(self, read: Callable[[], Iterator[pa.RecordBatch]]) -> None:
        super().__init__()
        self.read = read
        self.taken = 0
        self.blocks = read()

    def __next__(self) -> pa.RecordBatch:
        block = next(self.blocks)
        self.taken += 1
        return block

    def get_state(self) -> dict[str, int]:
        return {"taken": self.taken}

    def set_state(self, state: dict[str, int]) -> None:
        self.taken = state["taken"]
        self.blocks = islice(self.read(), self.taken, None)


def blocks(work: ParquetWorkload, at_once: int) -> grain.IterDataset:
    """Interleave the workers' shares, reading so many at once, each on a thread of Grain's."""
    shares = [Share(work, worker) for worker in range(work.workers)]
    return InterleaveIterDataset(shares, cycle_length=at_once, iter_buffer_size=2)


class Cut(FlatMapTransform):  # type: ignore[misc]
    """The step that turns a block into its batches."""

    def __init__(self, cut: Callable[[Any], list[Batch]]) -> None:
        self.cut = cut

    def flat_map(self, element: Any) -> list[Batch]:
        return self.cut(element)


@backend.pipeline("parquet", supports=BLOCK_SETTINGS, label="tuned")
def row_groups(work: ParquetWorkload) -> grain.IterDataset:
    """Decode large blocks on the threads of an interleave, each from its own row groups, and cut them into batches."""
    decoded = blocks(work, at_once=work.workers)
    return FlatMapIterDataset(decoded, Cut(partial(parquet_batches.cut, size=work.batch_size)))


@backend.pipeline("parquet", supports=BLOCK_SETTINGS, label="tuned")
def row_groups_processes(work: ParquetWorkload) -> grain.IterDataset:
    """Decode large blocks in the worker processes of `mp_prefetch`, and cut them into batches."""
    # Grain moves NumPy arrays through shared memory, and anything else through a pipe.
    messages = blocks(work, at_once=1).map(parquet_batches.to_message).map(partial(np.frombuffer, dtype=np.uint8))
    options = grain.MultiprocessingOptions(work.workers, per_worker_buffer_size=2)
    decoded = messages.mp_prefetch(options)
    return FlatMapIterDataset(decoded, Cut(parquet_batches.MessageCutter(work)))
