"""Helpers that repeat, shuffle and batch records in plain Python."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TypeVar

from xbench.core.workloads.base import RecordWorkload

Record = TypeVar("Record")
Work = TypeVar("Work", bound=RecordWorkload)


def repeated(read_epoch: Callable[[], Iterable[Record]], epochs: int) -> Iterator[Record]:
    """Chain `epochs` epochs, reading each anew when its turn comes. An empty epoch ends the chain at once."""
    if epochs == 1:
        return iter(read_epoch())

    def runs() -> Iterator[Iterable[Record]]:
        for _ in range(epochs):
            records = iter(read_epoch())
            first = list(islice(records, 1))
            if not first:
                return
            yield first
            yield records

    # Chaining runs no Python for each record, as `yield from` would.
    return chain.from_iterable(runs())


def batched(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    source = iter(records)
    while batch := list(islice(source, size)):
        yield batch


def reseeded(work: Work) -> Work:
    """Return the workload for a loader's next pass. With the same seed, every pass would be shuffled alike."""
    return replace(work, seed=work.seed + 1)


def shuffled(records: Iterable[Record], work: RecordWorkload, worker: int = 0) -> Iterator[Record]:
    """Pass the records through a shuffle buffer of `work.shuffle` records, as tf.data does, if there is one."""
    if not work.shuffle:
        return iter(records)
    rng = random.Random(f"{work.seed} {work.rank} {worker}")
    return _through_buffer(iter(records), work.shuffle, rng)


def _through_buffer(records: Iterator[Record], size: int, rng: random.Random) -> Iterator[Record]:
    buffer = list(islice(records, size))
    draw = rng.random
    for record in records:
        slot = int(draw() * size)
        yield buffer[slot]
        buffer[slot] = record
    rng.shuffle(buffer)
    yield from buffer
