"""A DataLoader whose workers hand over many batches at a time."""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from xbench_dataloader.options import shared_bytes, unchanged

# Passing shared memory to another process has a fixed cost, so a worker gathers blocks up to one of these limits.
PARCEL_BYTES = 2**21
PARCEL_BLOCKS = 16
_ALIGNMENT = 64


def pickled(block: Any) -> list[memoryview]:
    """Return a block's pickle, and then the memory of its NumPy and Arrow arrays, which is not copied."""
    buffers: list[pickle.PickleBuffer] = []
    header = pickle.dumps(block, protocol=5, buffer_callback=buffers.append)
    return [memoryview(header), *(buffer.raw() for buffer in buffers)]


@dataclass(frozen=True)
class Parcel:
    """Pickled blocks in one piece of shared memory. A tensor for each column would need a piece of its own."""

    memory: torch.Tensor
    # Each block has the places of its parts here, in the order that `pickled` gave.
    places: list[list[slice]]

    @classmethod
    def of(cls, blocks: Sequence[list[memoryview]]) -> "Parcel":
        room = sum(len(part) + _ALIGNMENT for parts in blocks for part in parts)
        parcel = cls(shared_bytes(room), [])
        memory = parcel.memory.numpy().data
        start = 0
        for parts in blocks:
            places = []
            for part in parts:
                places.append(slice(start, start + len(part)))
                memory[places[-1]] = part.cast("B")
                start += math.ceil(len(part) / _ALIGNMENT) * _ALIGNMENT
            parcel.places.append(places)
        return parcel

    def blocks(self) -> Iterator[Any]:
        memory = self.memory.numpy().data
        for places in self.places:
            header, *buffers = [memory[place] for place in places]
            yield pickle.loads(header, buffers=buffers)


def parcels(blocks: Iterable[Any]) -> Iterator[Parcel]:
    """Gather a worker's blocks into parcels. The first block goes alone, so that the first batch comes soon."""
    gathered = []
    size = PARCEL_BYTES
    for block in blocks:
        gathered.append(pickled(block))
        size += sum(map(len, gathered[-1]))
        if size >= PARCEL_BYTES or len(gathered) == PARCEL_BLOCKS:
            yield Parcel.of(gathered)
            gathered = []
            size = 0
    if gathered:
        yield Parcel.of(gathered)


class BlockLoader(DataLoader[Any]):
    """A DataLoader that fetches blocks of one or more batches, or parcels of them, and yields each `cut(block)`."""

    def __init__(self, dataset: Any, cut: Callable[[Any], Iterable[Any]], **options: Any) -> None:
        defaults: dict[str, Any] = {"batch_size": None, "collate_fn": unchanged}
        super().__init__(dataset, **defaults | options)
        self.cut = cut

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        for fetched in super().__iter__():
            blocks = [fetched]
            if isinstance(fetched, Parcel):
                blocks = list(fetched.blocks())
            for block in blocks:
                yield from self.cut(block)
