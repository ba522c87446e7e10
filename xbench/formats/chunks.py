"""Shuffling and batching rows in bulk, where a reader decodes many at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from xbench.scenarios.workload import RecordWorkload


class Rows(Protocol):
    """Any number of decoded rows."""

    def __len__(self) -> int: ...

    def cut(self, start: int, end: int) -> Self: ...

    def take(self, order: NDArray[np.int64]) -> Self: ...

    @classmethod
    def join(cls, chunks: Sequence[Self]) -> Self: ...


Chunk = TypeVar("Chunk", bound=Rows)


def whole_batches(chunks: Iterable[Chunk], work: RecordWorkload, worker: int = 0) -> Iterator[Chunk]:
    """Regroup chunks so that all but the last hold a whole number of batches, shuffling first if asked to."""
    if work.shuffle:
        chunks = _shuffled(chunks, work, worker)
    # The pieces of a batch that earlier chunks began.
    begun: list[Chunk] = []
    for chunk in chunks:
        start = 0
        if begun:
            start = work.batch_size - sum(map(len, begun))
            begun.append(chunk.cut(0, start))
            if len(chunk) < start:
                continue
            yield _join(begun)
            begun = []
        left_over = (len(chunk) - start) % work.batch_size
        end = len(chunk) - left_over
        if end > start:
            yield chunk.cut(start, end)
        if left_over:
            begun = [chunk.cut(end, len(chunk))]
    if begun:
        yield _join(begun)


def _shuffled(chunks: Iterable[Chunk], work: RecordWorkload, worker: int) -> Iterator[Chunk]:
    """A shuffle buffer that works in bulk: it fills to twice `work.shuffle`, and lets out all but that many rows."""
    rng = np.random.default_rng([work.seed, work.rank, worker])
    buffer: list[Chunk] = []
    rows = 0
    for chunk in chunks:
        buffer.append(chunk)
        rows += len(chunk)
        if rows >= 2 * work.shuffle:
            pool = _join(buffer)
            order = rng.permutation(rows)
            yield pool.take(order[work.shuffle :])
            buffer = [pool.take(order[: work.shuffle])]
            rows = work.shuffle
    if buffer:
        yield _join(buffer).take(rng.permutation(rows))


def _join(chunks: Sequence[Chunk]) -> Chunk:
    return type(chunks[0]).join(chunks)
