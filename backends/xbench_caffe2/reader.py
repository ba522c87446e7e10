"""Caffe2's DBReader."""

import threading
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from xbench.formats.stores import Pair, Store, columns


class Reader:
    """One cursor under one lock.

    A read advances `num_shards` records. At the end the cursor rewinds and skips `shard_id` records, so it never ends.
    """

    def __init__(self, store: Store, num_shards: int = 1, shard_id: int = 0) -> None:
        def laps() -> Iterator[Iterator[Pair]]:
            while True:
                lap = islice(store.scan(), shard_id, None, num_shards) if num_shards > 1 else store.scan()
                first = next(lap, None)
                if first is None:
                    raise LookupError(f"the database has too few records for shard {shard_id}")
                yield from (iter([first]), lap)

        self.cursor = chain.from_iterable(laps())
        self.lock = threading.Lock()

    def read(self) -> Pair:
        with self.lock:
            return next(self.cursor)

    def read_many(self, count: int) -> tuple[Sequence[bytes], Sequence[bytes]]:
        """Keys and values, for one turn at the lock. Caffe2 itself has no such call."""
        with self.lock:
            return next(columns(self.cursor, count))
