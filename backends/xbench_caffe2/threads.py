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
        self.items, self.lock = items, threading.Lock()

    def __iter__(self) -> Iterator[Item]:
        return self

    def __next__(self) -> Item:
        with self.lock:
            return next(self.items)


def from_threads(sources: Sequence[Iterable[Item]], in_order: bool = False, ahead: int = 2) -> Iterator[Item]:
    """Drain each source in its own thread, at most `ahead` items early. `in_order` takes from each in rotation."""
    shared: SimpleQueue[Any] = SimpleQueue()
    outboxes: list[SimpleQueue[Any]] = [SimpleQueue() if in_order else shared for _ in sources]
    permits: list[SimpleQueue[bool]] = [SimpleQueue() for _ in sources]

    def produce(index: int) -> None:
        try:
            for made, item in enumerate(sources[index], 1):
                outboxes[index].put((index, item))
                if made >= ahead and not permits[index].get():
                    break
            outboxes[index].put((None, None))
        except BaseException as error:
            outboxes[index].put((None, error))

    threads = [threading.Thread(target=produce, args=[index], daemon=True) for index in range(len(sources))]
    for thread in threads:
        thread.start()
    try:
        waiting = deque(outboxes)
        while waiting:
            index, item = waiting[0].get()
            if index is not None:
                permits[index].put(True)
                waiting.rotate(-1)
                yield item
            elif item is None:
                waiting.popleft()
            else:
                raise item
    finally:
        for permit in permits:
            permit.put(False)
        for thread in threads:
            thread.join()
