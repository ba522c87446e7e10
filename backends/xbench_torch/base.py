"""The torch backend, and the dataset that its loaders share."""

from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

import xbench
from xbench.formats.batching import reseeded
from xbench_dataloader.options import Work, start

RECORD_SETTINGS = ["epochs", "shuffle", "deterministic", "ranks"]
# Workers that hand over blocks can't count their look-ahead in batches, so those pipelines leave out "prefetch".
BLOCK_SETTINGS = ["workers", *RECORD_SETTINGS]
WORKER_SETTINGS = ["prefetch", *BLOCK_SETTINGS]

backend = xbench.Backend("torch", start=start)


class Shares(IterableDataset[Any]):
    """A dataset in which each worker iterates its own share of the data, `read(work, worker, workers)`."""

    def __init__(self, read: Callable[..., Iterator[Any]], work: Work) -> None:
        self.read = read
        self.work = work

    def __iter__(self) -> Iterator[Any]:
        self.work = reseeded(self.work)
        worker = get_worker_info()
        if worker is None:
            return self.read(self.work, 0, 1)
        return self.read(self.work, worker.id, worker.num_workers)
