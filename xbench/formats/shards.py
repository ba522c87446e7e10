"""Shards of any stream format, and their division among ranks and workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import BinaryIO

from xbench.formats import fixed, text, tfrecord
from xbench.formats.files import open_to_read
from xbench.scenarios.stream.workload import StreamWorkload

WRITERS: dict[str, Callable[[BinaryIO, Iterable[bytes]], None]] = {
    "text": text.write,
    "tfrecord": tfrecord.write,
    "example": tfrecord.write,
    "fixed": fixed.write,
}


@dataclass(frozen=True)
class Part:
    """Every `step`-th record of a file, from record `first` on."""

    path: str
    first: int = 0
    step: int = 1


def divide(parts: Sequence[Part], index: int, count: int) -> list[Part]:
    """Share `index` of `count`: whole parts where there are enough, else alternate records of one."""
    if len(parts) >= count:
        return list(parts[index::count])
    turn, which = divmod(index, len(parts))
    sharers = len(range(which, count, len(parts)))
    part = parts[which]
    return [Part(part.path, part.first + part.step * turn, part.step * sharers)]


def parts_of(work: StreamWorkload, worker: int = 0, workers: int = 1) -> list[Part]:
    """What one worker of this rank reads."""
    parts = divide([Part(path) for path in work.files], work.rank, work.ranks)
    # Workers that share a file each read all of it, which pays only where parsing costs more than reading.
    return divide(parts, worker, workers) if work.format == "example" else parts[worker::workers]


def read_blocks(path: str, work: StreamWorkload) -> Iterator[list[bytes]]:
    """A shard's records, a block's worth at a time."""
    with open_to_read(path, work.compression) as file:
        if work.format == "fixed":
            yield from fixed.read(file, work.record_bytes)
        else:
            yield from text.read(file) if work.format == "text" else tfrecord.read(file)


def read_each(path: str, work: StreamWorkload) -> Iterator[bytes]:
    """A shard's records, with a read for each."""
    with open_to_read(path, work.compression) as file:
        if work.format == "fixed":
            yield from iter(lambda: file.read(work.record_bytes), b"")
        else:
            yield from (line.rstrip(b"\n") for line in file) if work.format == "text" else tfrecord.read_each(file)


def records(parts: Sequence[Part], work: StreamWorkload, *, in_blocks: bool) -> Iterator[bytes]:
    """The records of these parts, `work.epochs` times over."""

    def of(part: Part) -> Iterator[bytes]:
        whole = chain.from_iterable(read_blocks(part.path, work)) if in_blocks else read_each(part.path, work)
        return islice(whole, part.first, None, part.step) if part.step > 1 else whole

    return chain.from_iterable(map(of, list(parts) * work.epochs))
