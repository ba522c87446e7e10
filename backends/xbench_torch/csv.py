"""CSV decoding."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import torch
from torch.utils.data import DataLoader

from xbench import CsvWorkload
from xbench.formats import csv
from xbench.formats.batching import shuffled
from xbench.formats.csv_arrow import Chunk, Parser, join, whole_batches
from xbench_torch.base import RECORD_SETTINGS, Shares, backend, ready_made


def samples(work: CsvWorkload, worker: int, workers: int) -> Iterator[tuple[torch.Tensor, list[str]]]:
    numeric, textual = csv.positions(work, "number"), csv.positions(work, "text")
    for row in shuffled(csv.rows(work, worker, workers), work, worker):
        yield torch.tensor(csv.numbers_of(row, numeric, work.na)), [row[index] for index in textual]


def chunks(work: CsvWorkload, worker: int, workers: int) -> Iterator[Chunk]:
    return whole_batches(map(Parser(work), csv.blocks(work, worker, workers)), work, worker)


def chunks_to_send(work: CsvWorkload, worker: int, workers: int) -> Iterator[Chunk]:
    # Pickling a slice of an Arrow array sends the whole array; joining copies the slice out.
    return (join([chunk]) if len(chunk) == work.batch_size else chunk for chunk in chunks(work, worker, workers))


class Batches:
    """Cuts a loader's chunks into batches, so that one trip from a worker carries many."""

    def __init__(self, loader: DataLoader[Chunk], size: int) -> None:
        self.loader, self.size = loader, size

    def __iter__(self) -> Iterator[tuple[torch.Tensor, list[pa.Array]]]:
        for chunk in self.loader:
            for numbers, texts in chunk.batches(self.size):
                yield torch.from_numpy(numbers), texts


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def csv_module(work: CsvWorkload) -> DataLoader[Any]:
    """A row at a time through the `csv` module, collated by the loader."""
    return DataLoader(Shares(samples, work), work.batch_size)


@backend.pipeline("csv", supports=["workers", *RECORD_SETTINGS])
def csv_module_workers(work: CsvWorkload) -> DataLoader[Any]:
    """The `csv` module in worker processes, each on its own range of bytes."""
    return DataLoader(Shares(samples, work), work.batch_size, num_workers=work.workers, persistent_workers=True)


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="tuned")
def arrow(work: CsvWorkload) -> Batches:
    """A block at a time through pyarrow's vectorised parser."""
    return Batches(ready_made(Shares(chunks, work)), work.batch_size)


@backend.pipeline("csv", supports=["workers", *RECORD_SETTINGS], label="tuned")
def arrow_workers(work: CsvWorkload) -> Batches:
    """pyarrow's parser in worker processes, each on its own range of bytes."""
    return Batches(ready_made(Shares(chunks_to_send, work), work.workers, work.deterministic), work.batch_size)
