"""The backend itself, and the pieces that its loaders share."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, TensorDataset, get_worker_info

import xbench

RECORD_SETTINGS = ["epochs", "shuffle", "deterministic", "ranks"]


def start() -> None:
    """Load what a DataLoader loads on first use."""
    for _ in DataLoader(TensorDataset(torch.zeros(2)), batch_size=2):
        pass


backend = xbench.Backend("torch", start=start)


def this_worker() -> tuple[int, int]:
    """This worker's index, and the number of workers. A loader without any counts as one."""
    info = get_worker_info()
    if info is None:
        return 0, 1
    return info.id, info.num_workers


class Shares(IterableDataset[Any]):
    """Each worker iterates `read(work, worker, workers)`: its own share, where a plain dataset would repeat."""

    def __init__(self, read: Callable[..., Iterator[Any]], work: object) -> None:
        self.read = partial(read, work)

    def __iter__(self) -> Iterator[Any]:
        worker, workers = this_worker()
        return self.read(worker, workers)


def unchanged(batch: Any) -> Any:
    return batch


def ready_made(dataset: IterableDataset[Any], workers: int = 0, in_order: bool = True) -> DataLoader[Any]:
    """A loader for a dataset that makes its own batches. The default conversion would visit every record."""
    return DataLoader(
        dataset,
        batch_size=None,
        collate_fn=unchanged,
        num_workers=workers,
        persistent_workers=workers > 0,
        in_order=in_order,
    )
