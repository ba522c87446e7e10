"""Pipelines that decode Parquet files."""

import glob
import tempfile
from functools import partial
from typing import Any

import datasets
import pyarrow as pa
import scipy.sparse  # noqa: F401  The first stream of every trial would load it.
from datasets.distributed import split_dataset_by_node
from torch.utils.data import DataLoader

from xbench import ParquetWorkload
from xbench.formats import parquet, parquet_batches
from xbench_dataloader.blocks import Parcel, pickled
from xbench_dataloader.options import as_tensor, in_block_workers, in_workers, pins
from xbench_datasets.base import BLOCK_SETTINGS, WORKER_SETTINGS, StreamLoader, backend, repeated_and_shuffled


def load(work: ParquetWorkload, **options: Any) -> datasets.IterableDataset:
    """Open the files as a stream. Its features are the plain types, so dates and times come as integers."""
    schema = parquet.plain_schema(work)
    return datasets.load_dataset(
        "parquet",
        data_files=[glob.escape(file) for file in work.files],
        split="train",
        streaming=True,
        columns=schema.names,
        features=datasets.Features.from_arrow_schema(schema),
        # Even a stream leaves a lock file in the cache folder.
        cache_dir=tempfile.gettempdir(),
        **options,
    )


def has_large_groups(work: ParquetWorkload) -> bool:
    """Tell whether a row group holds a batch. `reshard` opens the file anew for each group, which is slow otherwise."""
    groups = parquet.row_groups(work.files)
    return sum(group.stop for group in groups) >= work.batch_size * len(groups)


def tables(stream: datasets.IterableDataset, rows: int, work: ParquetWorkload) -> datasets.IterableDataset:
    """Return this rank's rows, repeated and shuffled, in Arrow tables. The torch format would round values."""
    if stream.num_shards < work.ranks * work.workers and has_large_groups(work):
        stream = stream.reshard()
    if stream.num_shards < work.ranks:
        stream = split_dataset_by_node(stream, work.rank, work.ranks)
    elif work.ranks > 1:
        stream = stream.shard(work.ranks, work.rank, contiguous=False)
    return repeated_and_shuffled(stream, work).with_format("arrow").batch(rows)


def to_message(table: pa.Table, schema: pa.Schema) -> pa.Buffer:
    """Serialise a result of `batch`, which is one row with a list for each column."""
    columns = [column.chunk(0).flatten() for column in table.columns]
    block = pa.RecordBatch.from_arrays(columns, table.column_names)
    return parquet_batches.to_message(parquet_batches.in_plain_types(block, schema))


@backend.pipeline("parquet", supports=WORKER_SETTINGS)
def streaming(work: ParquetWorkload) -> DataLoader[Any]:
    """Stream an Arrow table for each batch, in a DataLoader's worker processes.

    Guide: "Use with PyTorch" and "Use with PyArrow" in the documentation of `datasets`.
    """
    cut = parquet_batches.MessageCutter(work, partial(as_tensor, pinned=pins(work)))
    batches = tables(load(work), work.batch_size, work)
    return StreamLoader(batches, work, cut, collate_fn=partial(to_message, schema=cut.schema), **in_workers(work))


@backend.pipeline("parquet", supports=BLOCK_SETTINGS, label="tuned")
def blocks_workers(work: ParquetWorkload) -> DataLoader[Any]:
    """Stream large Arrow tables in a DataLoader's worker processes, which hand them over in shared memory."""
    with parquet.open_file(work.files[0]) as file:
        rows = parquet.block_rows(file, parquet.names_of(work), work.batch_size, work.decoded_bytes)
    cut = parquet_batches.MessageCutter(work, partial(as_tensor, pinned=pins(work)))

    def to_parcel(table: pa.Table) -> Parcel:
        return Parcel.of([pickled(to_message(table, cut.schema))])

    blocks = tables(load(work, batch_size=rows), rows, work)
    return StreamLoader(blocks, work, cut, collate_fn=to_parcel, **in_block_workers(work))
