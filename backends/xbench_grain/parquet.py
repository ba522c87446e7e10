"""Pipelines that decode Parquet files."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import grain
import numpy as np
import pandas  # noqa: F401  ParquetIterDataset would load it at the first batch of every trial.
import pyarrow as pa
import pyarrow.parquet as pq
from grain.experimental import (
    FlatMapIterDataset,
    FlatMapTransform,
    ParquetIterDataset,
    RepeatIterDataset,
    ThreadPrefetchIterDataset,
    WindowShuffleIterDataset,
)

import xbench
from xbench import ParquetWorkload
from xbench.formats import parquet, parquet_batches
from xbench.formats.parquet_batches import Batch
from xbench_grain.base import BLOCK_SETTINGS, RECORD_SETTINGS, backend, on_this_thread

_STOCK_PREFETCH = 2


def require_suitable_columns(work: ParquetWorkload) -> None:
    """Raise `Unsupported` unless `ParquetIterDataset` can deliver exactly the columns that were asked for."""
    with parquet.open_file(work.files[0]) as file:
        schema = file.schema_arrow
    if len(schema) > len(work.fields):
        raise xbench.Unsupported("ParquetIterDataset reads every column, and only some of these are to be read")
    for name, stored in zip(schema.names, schema.types, strict=True):
        item_type = getattr(stored, "value_type", stored)
        if pa.types.is_time(item_type):
            raise xbench.Unsupported("ParquetIterDataset gives times of day as Python objects, not integers")
        if pa.types.is_dictionary(stored) and any(may_lack_values(path, name) for path in work.files):
            raise xbench.Unsupported("ParquetIterDataset makes up a value where a dictionary column lacks one")


def may_lack_values(path: str, name: str) -> bool:
    """Return False only if the file's statistics show that the column has no missing value."""
    footer = pq.read_metadata(path)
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
    require_suitable_columns(work)
    rows = RepeatIterDataset(own_rows(work), work.epochs)
    if work.shuffle:
        rows = WindowShuffleIterDataset(rows, window_size=work.shuffle, seed=work.seed)
    batches = rows.batch(work.batch_size, batch_fn=partial(collate, work))
    return ThreadPrefetchIterDataset(batches, prefetch_buffer_size=work.prefetch or _STOCK_PREFETCH)


def runs_of_groups(work: ParquetWorkload) -> list[list[parquet.RowRange]]:
    """Join this rank's row groups into runs that each fill a batch and a shuffle buffer, where they are smaller."""
    least_rows = max(work.batch_size, work.shuffle)
    runs: list[list[parquet.RowRange]] = []
    rows = least_rows
    for group in parquet.own_groups(work):
        if rows >= least_rows:
            runs.append([])
            rows = 0
        runs[-1].append(group)
        rows += group.stop - group.start
    return runs


def blocks(work: ParquetWorkload) -> grain.MapDataset:
    """Return this rank's decoded row groups for every epoch. A shuffle permutes them, and the rows in each."""
    runs = grain.MapDataset.source(runs_of_groups(work))
    if work.shuffle and len(runs):
        runs = runs.shuffle(seed=work.seed)
    read = partial(parquet_batches.read_whole, schema=parquet.plain_schema(work), shuffle=work.shuffle > 0)
    return runs.repeat(work.epochs).random_map(read, seed=work.seed)


class Cut(FlatMapTransform):  # type: ignore[misc]
    """The step that turns a block into its batches."""

    def __init__(self, cut: Callable[[Any], list[Batch]]) -> None:
        self.cut = cut

    def flat_map(self, element: Any) -> list[Batch]:
        return self.cut(element)


@backend.pipeline("parquet", supports=BLOCK_SETTINGS, label="tuned")
def row_groups(work: ParquetWorkload) -> grain.IterDataset:
    """Decode whole row groups on Grain's threads, and cut them into batches."""
    options = grain.ReadOptions(num_threads=work.workers, prefetch_buffer_size=2 * work.workers)
    decoded = blocks(work).to_iter_dataset(options)
    return FlatMapIterDataset(decoded, Cut(partial(parquet_batches.cut, size=work.batch_size)))


@backend.pipeline("parquet", supports=BLOCK_SETTINGS, label="tuned")
def row_groups_processes(work: ParquetWorkload) -> grain.IterDataset:
    """Decode whole row groups in the worker processes of `mp_prefetch`, and cut them into batches."""
    # Grain moves NumPy arrays through shared memory, and anything else through a pipe.
    messages = blocks(work).map(parquet_batches.to_message).map(partial(np.frombuffer, dtype=np.uint8))
    options = grain.MultiprocessingOptions(work.workers, per_worker_buffer_size=2)
    decoded = messages.to_iter_dataset(on_this_thread()).mp_prefetch(options)
    return FlatMapIterDataset(decoded, Cut(parquet_batches.MessageCutter(work)))
