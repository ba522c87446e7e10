"""Sharded streaming."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.utils.data import DataLoader

from xbench import StreamWorkload
from xbench.formats import example, shards
from xbench.formats.batching import batched, shuffled
from xbench_torch.base import RECORD_SETTINGS, Shares, backend, ready_made


def records(work: StreamWorkload, worker: int, workers: int) -> Iterator[bytes]:
    return shuffled(shards.records(shards.parts_of(work, worker, workers), work, in_blocks=False), work, worker)


def collate(work: StreamWorkload, batch: list[bytes]) -> Any:
    if work.format != "example":
        return batch
    numbers, texts = example.parse(batch, work.features)
    return torch.from_numpy(numbers), texts


def batches(work: StreamWorkload, worker: int, workers: int) -> Iterator[Any]:
    """Matrices stay NumPy arrays: a small one crosses between processes faster than a tensor does."""
    own = shards.records(shards.parts_of(work, worker, workers), work, in_blocks=True)
    raw = batched(shuffled(own, work, worker), work.batch_size)
    return (example.parse(batch, work.features) for batch in raw) if work.format == "example" else raw


@backend.pipeline("stream", supports=RECORD_SETTINGS)
def sequential(work: StreamWorkload) -> DataLoader[Any]:
    """A record at a time, from one shard after another."""
    return DataLoader(Shares(records, work), work.batch_size, collate_fn=partial(collate, work))


@backend.pipeline("stream", supports=["workers", *RECORD_SETTINGS])
def shard_workers(work: StreamWorkload) -> DataLoader[Any]:
    """A record at a time, with the shards divided among worker processes."""
    return DataLoader(
        Shares(records, work),
        work.batch_size,
        collate_fn=partial(collate, work),
        num_workers=work.workers,
        persistent_workers=True,
    )


@backend.pipeline("stream", supports=RECORD_SETTINGS, label="tuned")
def blocks(work: StreamWorkload) -> DataLoader[Any]:
    """Cut records from large blocks, and batch in the dataset."""
    return ready_made(Shares(batches, work))


@backend.pipeline("stream", supports=["workers", *RECORD_SETTINGS], label="tuned")
def blocks_workers(work: StreamWorkload) -> DataLoader[Any]:
    """Cut records from large blocks, in worker processes."""
    return ready_made(Shares(batches, work), work.workers, work.deterministic)
