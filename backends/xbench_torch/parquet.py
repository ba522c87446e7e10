"""Pipelines that decode Parquet files. Numbers and lists of them end as tensors, and text as Arrow arrays."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from torch.utils.data import DataLoader

from xbench import ParquetWorkload
from xbench.formats import parquet_batches
from xbench_dataloader.blocks import BlockLoader, Parcel, parcels
from xbench_dataloader.options import as_tensor, in_block_workers, in_workers, pins
from xbench_torch.base import BLOCK_SETTINGS, RECORD_SETTINGS, WORKER_SETTINGS, Shares, backend


def small_messages(work: ParquetWorkload, worker: int, workers: int) -> Iterator[pa.Buffer]:
    return map(parquet_batches.to_message, parquet_batches.small_blocks(work, worker, workers))


def large_parcels(work: ParquetWorkload, worker: int, workers: int) -> Iterator[Parcel]:
    return parcels(map(parquet_batches.to_message, parquet_batches.large_blocks(work, worker, workers)))


@backend.pipeline("parquet", supports=WORKER_SETTINGS, label="plain")
def iter_batches_workers(work: ParquetWorkload) -> DataLoader[Any]:
    """Run pyarrow's `iter_batches` in worker processes, each on its own row groups."""
    cut = parquet_batches.MessageCutter(work, partial(as_tensor, pinned=pins(work)))
    return BlockLoader(Shares(small_messages, work), cut, **in_workers(work))


@backend.pipeline("parquet", supports=RECORD_SETTINGS, label="tuned")
def blocks(work: ParquetWorkload) -> DataLoader[Any]:
    """Cut batches from large blocks, with no workers."""
    cut = partial(parquet_batches.cut, size=work.batch_size, convert=partial(as_tensor, pinned=pins(work)))
    return BlockLoader(Shares(parquet_batches.large_blocks, work), cut)


@backend.pipeline("parquet", supports=BLOCK_SETTINGS, label="tuned")
def blocks_workers(work: ParquetWorkload) -> DataLoader[Any]:
    """Decode large blocks in worker processes, which hand them over in shared memory."""
    cut = parquet_batches.MessageCutter(work, partial(as_tensor, pinned=pins(work)))
    return BlockLoader(Shares(large_parcels, work), cut, **in_block_workers(work))
