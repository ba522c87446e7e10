"""Pipelines that stream records from shards."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.utils.data import DataLoader

from xbench import StreamWorkload
from xbench.formats import example, shards
from xbench.formats.batching import shuffled
from xbench_dataloader.blocks import BlockLoader, Parcel, parcels
from xbench_dataloader.options import as_tensor, in_block_workers, in_workers, pins
from xbench_torch.base import BLOCK_SETTINGS, RECORD_SETTINGS, WORKER_SETTINGS, Shares, backend


def records(work: StreamWorkload, worker: int, workers: int) -> Iterator[bytes]:
    parts = shards.parts_of(work, worker, workers)
    return shuffled(shards.records(parts, work, in_blocks=False), work, worker)


def collate(work: StreamWorkload, batch: list[bytes]) -> Any:
    if work.format != "example":
        return batch
    numbers, texts = example.parse(batch, work.features)
    return torch.from_numpy(numbers), texts


@backend.pipeline("stream", supports=WORKER_SETTINGS, label="plain")
def shard_workers(work: StreamWorkload) -> DataLoader[Any]:
    """Read a record at a time, with the shards divided among worker processes."""
    pinned = work.format == "example" and pins(work)
    dataset = Shares(records, work)
    return DataLoader(
        dataset, work.batch_size, collate_fn=partial(collate, work), pin_memory=pinned, **in_workers(work)
    )


def in_tensors(batch: Any, work: StreamWorkload) -> list[Any]:
    """Return a block's only batch, with its numbers as a tensor."""
    if work.format != "example":
        return [batch]
    numbers, texts = batch
    return [(as_tensor(numbers, pins(work)), texts)]


@backend.pipeline("stream", supports=RECORD_SETTINGS, label="tuned")
def blocks(work: StreamWorkload) -> DataLoader[Any]:
    """Cut records from large reads and batch them in the dataset, with no workers."""
    return BlockLoader(Shares(shards.batches, work), partial(in_tensors, work=work))


def batch_parcels(work: StreamWorkload, worker: int, workers: int) -> Iterator[Parcel]:
    return parcels(shards.batches(work, worker, workers))


@backend.pipeline("stream", supports=BLOCK_SETTINGS, label="tuned")
def blocks_workers(work: StreamWorkload) -> DataLoader[Any]:
    """Cut records from large reads in worker processes, which hand over several batches at once in shared memory."""
    return BlockLoader(Shares(batch_parcels, work), partial(in_tensors, work=work), **in_block_workers(work))
