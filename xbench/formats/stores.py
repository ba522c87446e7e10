"""Key-value stores of any format behind one interface, and their division among ranks and workers."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from types import ModuleType
from typing import Any, Protocol

from xbench.formats import leveldb, lmdb, minidb
from xbench.formats.batching import batched
from xbench.scenarios.db.workload import DbWorkload

# Each module has a `Store`, `write(path, batches, sub_db)` and `stage(path, folder)`.
FORMATS: dict[str, ModuleType] = {"lmdb": lmdb, "leveldb": leveldb, "minidb": minidb}

Pair = tuple[bytes, bytes]


class Store(Protocol):
    """Threads may each `scan` one store at once. Keys and values are copies."""

    def count(self) -> int: ...
    def scan(self, start: Any = None) -> Iterator[Pair]: ...
    def positions(self) -> Iterator[Any]: ...
    def get(self, position: Any) -> Pair: ...
    def close(self) -> None: ...


def open_store(work: DbWorkload) -> Store:
    store: Store = FORMATS[work.format].Store(work.path, work.sub_db)
    return store


@dataclass(frozen=True)
class Span:
    """`count` records from the position `start` on. None stands for the first record, and for all that follow."""

    start: Any = None
    count: int | None = None

    def read(self, store: Store, epochs: int = 1) -> Iterator[Pair]:
        if epochs > 1:
            return chain.from_iterable(self.read(store) for _ in range(epochs))
        records = store.scan(self.start)
        return records if self.count is None else islice(records, self.count)


def spans(work: DbWorkload, workers: int = 1) -> Sequence[Span]:
    """Equal key ranges, one for each worker of this rank. It reads keys alone, and leaves the store closed."""
    shares = workers * work.ranks
    if shares == 1:
        return [Span()]
    with closing(open_store(work)) as store:
        total = store.count()
        edges = [total * (work.rank * workers + worker) // shares for worker in range(workers + 1)]
        starts = {n: position for n, position in enumerate(islice(store.positions(), edges[-2] + 1)) if n in edges}
    return [Span(starts.get(first), end - first) for first, end in pairwise(edges)]


def batch_spans(work: DbWorkload) -> Sequence[Span]:
    """This rank's keys, in ranges of one batch."""
    with closing(open_store(work)) as store:
        total, size = store.count(), work.batch_size
        first, end = total * work.rank // work.ranks, total * (work.rank + 1) // work.ranks
        starts = islice(store.positions(), first, end, size)
        return [Span(start, min(size, end - at)) for at, start in zip(range(first, end, size), starts, strict=True)]


def columns(records: Iterator[Pair], size: int) -> Iterator[tuple[Sequence[bytes], Sequence[bytes]]]:
    """Batches as (keys, values)."""
    for batch in batched(records, size):
        keys, values = zip(*batch, strict=True)
        yield keys, values
