"""Shuffling and batching records in plain Python."""

import random
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from xbench.scenarios.workload import RecordWorkload

Record = TypeVar("Record")

_ANCHORS = 32
_anchors: deque[object] = deque(maxlen=_ANCHORS)


def batched(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    source = iter(records)
    while batch := list(islice(source, size)):
        anchor(batch)
        yield batch


def group_sizes(batch_size: int) -> Iterator[int]:
    """One batch, so that it comes soon, and then twice as many each time, up to a few hundred records."""
    size = batch_size
    while True:
        yield size
        if size < 256:
            size *= 2


def growing(records: Iterable[Record], batch_size: int) -> Iterator[list[Record]]:
    """In groups of `group_sizes`, for a framework that charges for each hand-over."""
    source = iter(records)
    for size in group_sizes(batch_size):
        group = list(islice(source, size))
        if not group:
            return
        yield group


def anchor(records: Sequence[object]) -> None:
    """Keep a batch's last record alive for a while, at the top of the heap.

    Otherwise glibc may return each freed batch to the kernel, and reading the next into fresh pages takes up to four
    times as long. Whether it does is an accident of the heap's layout.
    """
    # So the records that are kept never add up to more than one batch.
    if len(records) >= _ANCHORS:
        _anchors.append(records[-1])


def shuffled(records: Iterable[Record], work: RecordWorkload, worker: int = 0) -> Iterator[Record]:
    """Through a shuffle buffer of `work.shuffle` records, as tf.data's; unchanged where there is none."""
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
