"""Reader threads that feed one consumer."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")


class Locked(Generic[Item]):
    """An iterator that several threads may draw from."""

    def __init__(self, items: Iterator[Item]) -> None:
        self.items = items
        self.lock = threading.Lock()

    def __iter__(self) -> Iterator[Item]:
        return self

    def __next__(self) -> Item:
        with self.lock:
            return next(self.items)


def _produce(source: Iterable[Any], outbox: SimpleQueue[Any], permits: SimpleQueue[bool], ahead: int) -> None:
    """Once `ahead` items wait, each needs a permit. The last message has no permits, and the error if there was one."""
    try:
        for made, item in enumerate(source, 1):
            outbox.put((permits, item))
            if made >= ahead and not permits.get():
                break
        outbox.put((None, None))
    except BaseException as error:
        outbox.put((None, error))


def from_threads(sources: Sequence[Iterable[Item]], in_order: bool = False, ahead: int = 2) -> Iterator[Item]:
    """Drain each source in its own thread, at most `ahead` items early. `in_order` takes from each in rotation."""
    outboxes: deque[SimpleQueue[Any]] = deque([SimpleQueue()] * len(sources))
    if in_order:
        outboxes = deque(SimpleQueue() for _ in sources)
    all_permits: list[SimpleQueue[bool]] = [SimpleQueue() for _ in sources]
    threads = []
    for channel in zip(sources, outboxes, all_permits, strict=True):
        threads.append(threading.Thread(target=_produce, args=(*channel, ahead), daemon=True))
        threads[-1].start()
    try:
        while outboxes:
            permits, item = outboxes[0].get()
            if permits is not None:
                permits.put(True)
                outboxes.rotate(-1)
                yield item
            elif item is None:
                outboxes.popleft()
            else:
                raise item
    finally:
        for permits in all_permits:
            permits.put(False)
        for thread in threads:
            thread.join()
