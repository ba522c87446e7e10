"""Pipelines that read key-value stores.

Each process opens the store for itself, on first use, since neither LMDB nor LevelDB survives a fork.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

from torch.utils.data import DataLoader, Dataset, IterableDataset, Sampler

from xbench import DbWorkload
from xbench.formats.batching import repeated, reseeded, shuffled
from xbench.formats.stores import Pair, Store, columns, open_store, spans
from xbench_dataloader.options import in_tuned_workers, unchanged
from xbench_torch.base import RECORD_SETTINGS, WORKER_SETTINGS, backend


class Records(Dataset[Pair]):
    """A map-style dataset that looks each record up in the store."""

    def __init__(self, work: DbWorkload) -> None:
        self.work = work
        with closing(open_store(work)) as store:
            self.positions = list(store.positions())

    @cached_property
    def store(self) -> Store:
        return open_store(self.work)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: int) -> Pair:
        return self.store.get(self.positions[index])

    def __getitems__(self, indices: list[int]) -> list[Pair]:
        """Fetch a whole batch at once. The loader prefers this to `__getitem__`."""
        return self.store.get_many([self.positions[index] for index in indices])


class ExactSampler(Sampler[int]):
    """A sampler of this rank's indices. `DistributedSampler` would repeat some, to make the ranks equal."""

    def __init__(self, records: int, work: DbWorkload) -> None:
        self.indices = range(work.rank, records, work.ranks)
        self.work = work
        self.rng = random.Random(work.seed)

    def __iter__(self) -> Iterator[int]:
        return repeated(self.one_epoch, self.work.epochs)

    def one_epoch(self) -> Sequence[int]:
        if self.work.shuffle:
            return self.rng.sample(self.indices, len(self.indices))
        return self.indices


class Scan(IterableDataset[Any]):
    """A dataset that reads this rank's range of keys with one cursor, a batch at a time."""

    def __init__(self, work: DbWorkload) -> None:
        self.work = work
        (self.span,) = spans(work)

    @cached_property
    def store(self) -> Store:
        return open_store(self.work)

    def __iter__(self) -> Iterator[Any]:
        self.work = reseeded(self.work)
        records = self.span.read(self.store, self.work.epochs)
        return columns(shuffled(records, self.work), self.work.batch_size)


@backend.pipeline("db", supports=RECORD_SETTINGS, label="plain")
def map_style(work: DbWorkload) -> DataLoader[Any]:
    """Look records up through a map-style dataset over a list of the keys."""
    records = Records(work)
    return DataLoader(records, work.batch_size, sampler=ExactSampler(len(records), work))


@backend.pipeline("db", supports=WORKER_SETTINGS, label="tuned")
def map_style_workers(work: DbWorkload) -> DataLoader[Any]:
    """Look records up through a map-style dataset, in worker processes, which read ahead and wait side by side."""
    records = Records(work)
    return DataLoader(records, work.batch_size, sampler=ExactSampler(len(records), work), **in_tuned_workers(work))


@backend.pipeline("db", supports=RECORD_SETTINGS, label="tuned")
def iterable(work: DbWorkload) -> DataLoader[Any]:
    """Scan the store with one cursor, in an iterable dataset."""
    return DataLoader(Scan(work), batch_size=None, collate_fn=unchanged)
