"""CSV decoding."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import torch
from torch.utils.data import DataLoader

from xbench import CsvWorkload
from xbench.formats import csv, csv_arrow, prefetch
from xbench.formats.batching import shuffled
from xbench.formats.csv_arrow import Chunk
from xbench_torch.base import (
    RECORD_SETTINGS,
    WORKER_SETTINGS,
    Shares,
    Threaded,
    backend,
    prefetch_factor,
    ready_made,
    ready_made_in_workers,
)


def rows(work: CsvWorkload, worker: int, workers: int) -> Iterator[list[str]]:
    return shuffled(csv.rows(work, worker, workers), work, worker)


def collate(work: CsvWorkload, batch: list[list[str]]) -> tuple[torch.Tensor, list[list[str]]]:
    """One tensor for the batch. The default collation would need one for each row."""
    numbers, texts = csv.decode(batch, work)
    return torch.from_numpy(numbers), texts


def to_tensor(batch: Sequence[Any]) -> tuple[torch.Tensor, list[pa.Array]]:
    numbers, texts = batch
    return torch.from_numpy(numbers), texts


def parcels(work: CsvWorkload, worker: int, workers: int, *, batches: int) -> Iterator[Chunk]:
    """A worker's rows, up to `batches` batches at a time."""
    size = batches * work.batch_size
    for chunk in csv_arrow.chunks_of(work, worker, workers):
        for start in range(0, len(chunk), size):
            # Pickling a slice of an Arrow array sends the whole array; joining copies the slice out.
            yield csv_arrow.join([chunk.cut(start, start + size)])


class Batches:
    """Cuts a loader's chunks into batches, so that one trip through the loader carries many."""

    def __init__(self, loader: DataLoader[Chunk], size: int) -> None:
        self.loader = loader
        self.size = size

    def __iter__(self) -> Iterator[tuple[torch.Tensor, list[pa.Array]]]:
        for chunk in self.loader:
            yield from map(to_tensor, chunk.batches(self.size))


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def csv_module(work: CsvWorkload) -> DataLoader[Any]:
    """A row at a time through the `csv` module, collated into one tensor."""
    return DataLoader(Shares(rows, work), work.batch_size, collate_fn=partial(collate, work))


@backend.pipeline("csv", supports=WORKER_SETTINGS)
def csv_module_workers(work: CsvWorkload) -> DataLoader[Any]:
    """The `csv` module in worker processes, each on its own range of bytes."""
    return DataLoader(
        Shares(rows, work),
        work.batch_size,
        collate_fn=partial(collate, work),
        num_workers=work.workers,
        persistent_workers=True,
        prefetch_factor=prefetch_factor(work),
    )


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="tuned", standard=False)
def arrow(work: CsvWorkload) -> Batches:
    """A block at a time through pyarrow's vectorised parser."""
    loader = ready_made(Shares(csv_arrow.chunks_of, work))
    return Batches(loader, work.batch_size)


@backend.pipeline("csv", supports=WORKER_SETTINGS, label="tuned", standard=False)
def arrow_workers(work: CsvWorkload) -> Batches:
    """pyarrow's parser in worker processes, each on its own range of bytes."""
    batches_ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    # With two parcels, a worker fills one while the other waits.
    parcels_ahead = min(2, batches_ahead)
    read = partial(parcels, batches=batches_ahead // parcels_ahead)
    loader = ready_made_in_workers(Shares(read, work), work, parcels_ahead)
    return Batches(loader, work.batch_size)


@backend.pipeline("csv", supports=WORKER_SETTINGS, label="tuned")
def arrow_threads(work: CsvWorkload) -> DataLoader[Any]:
    """pyarrow's parser in threads, which it leaves free of the GIL."""
    dataset = Threaded(csv_arrow.batches_from_threads, work)
    return DataLoader(dataset, batch_size=None, collate_fn=to_tensor)
