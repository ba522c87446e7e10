"""Reader threads that feed one consumer."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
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


@dataclass
class _End:
    """A producer's last message."""

    error: BaseException | None = None


class _Producer(threading.Thread):
    """Puts (itself, item) in its outbox for each item of a source. Once `ahead` are there, each needs a permit."""

    def __init__(self, source: Iterable[Any], outbox: SimpleQueue[Any], ahead: int) -> None:
        super().__init__(daemon=True)
        self.source = source
        self.outbox = outbox
        self.ahead = ahead
        # True allows one more item, and False stops the thread.
        self.permits: SimpleQueue[bool] = SimpleQueue()

    def run(self) -> None:
        end = _End()
        try:
            for made, item in enumerate(self.source, 1):
                self.outbox.put((self, item))
                if made >= self.ahead and not self.permits.get():
                    break
        except BaseException as error:
            end.error = error
        self.outbox.put((self, end))


def from_threads(sources: Sequence[Iterable[Item]], in_order: bool = False, ahead: int = 2) -> Iterator[Item]:
    """Drain each source in its own thread, at most `ahead` items early. `in_order` takes from each in rotation."""
    producers = []
    outbox: SimpleQueue[Any] = SimpleQueue()
    for source in sources:
        if in_order:
            outbox = SimpleQueue()
        producer = _Producer(source, outbox, ahead)
        producer.start()
        producers.append(producer)
    try:
        yield from _consume(producers)
    finally:
        for producer in producers:
            producer.permits.put(False)
        for producer in producers:
            producer.join()


def _consume(producers: Sequence[_Producer]) -> Iterator[Any]:
    outboxes = deque(producer.outbox for producer in producers)
    while outboxes:
        producer, item = outboxes[0].get()
        if not isinstance(item, _End):
            producer.permits.put(True)
            outboxes.rotate(-1)
            yield item
        elif item.error is None:
            outboxes.popleft()
        else:
            raise item.error
