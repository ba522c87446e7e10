"""Shuffling and batching records in plain Python."""

import random
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from xbench.workloads import RecordWorkload

Record = TypeVar("Record")


def batched(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    source = iter(records)
    while batch := list(islice(source, size)):
        yield batch


def shuffled(records: Iterable[Record], work: RecordWorkload, worker: int = 0) -> Iterator[Record]:
    """Through a shuffle buffer of `work.shuffle` records, as tf.data's; unchanged where there is none."""
    if not work.shuffle:
        return iter(records)
    return _through_buffer(iter(records), work.shuffle, random.Random(f"{work.seed} {work.rank} {worker}"))


def _through_buffer(records: Iterator[Record], size: int, chance: random.Random) -> Iterator[Record]:
    buffer = list(islice(records, size))
    draw = chance.random
    for record in records:
        slot = int(draw() * size)
        yield buffer[slot]
        buffer[slot] = record
    chance.shuffle(buffer)
    yield from buffer
