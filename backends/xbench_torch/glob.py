"""Pipelines that list files."""

import glob
import os
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader, Dataset, IterableDataset

from xbench import GlobWorkload
from xbench.formats import tree
from xbench_torch.base import backend


class Names(Dataset[str]):
    """A map-style dataset of the names that match the pattern."""

    def __init__(self, work: GlobWorkload) -> None:
        pattern = os.path.join(glob.escape(work.root), work.pattern)
        self.names = glob.glob(pattern, recursive=True)
        if work.matches_folders:
            self.names = list(filter(os.path.isfile, self.names))

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> str:
        return self.names[index]


class WalkedNames(IterableDataset[str]):
    """A dataset that walks the tree."""

    def __init__(self, work: GlobWorkload) -> None:
        self.work = work

    def __iter__(self) -> Iterator[str]:
        return tree.scan(self.work.root, self.work.pattern)


@backend.pipeline("glob", label="plain")
def full_glob(work: GlobWorkload) -> DataLoader[Any]:
    """List everything with `glob.glob` while building a map-style dataset."""
    return DataLoader(Names(work), work.batch_size)


@backend.pipeline("glob", label="tuned")
def lazy_glob(work: GlobWorkload) -> DataLoader[Any]:
    """Walk the tree as names are wanted, in an iterable dataset."""
    return DataLoader(WalkedNames(work), work.batch_size)
