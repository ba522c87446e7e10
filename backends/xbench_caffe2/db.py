"""Pipelines that read key-value stores."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat

from xbench import DbWorkload
from xbench.formats import prefetch
from xbench.formats.batching import shuffled
from xbench.formats.stores import Store, columns, open_store, spans
from xbench.formats.threads import from_threads
from xbench_caffe2.base import RECORD_SETTINGS, SHARED_SETTINGS, THREAD_SETTINGS, backend
from xbench_caffe2.reader import DBReader

KeysAndValues = Iterator[tuple[Sequence[bytes], Sequence[bytes]]]
# A drain is one thread's work. It takes the shared reader, the shared iterator of batch sizes, and the thread's index.
Drain = Callable[[DBReader, Iterator[int], int], KeysAndValues]


class Passes:
    """An iterable that keeps a store open, and reads it anew for each pass."""

    def __init__(self, read: Callable[[], KeysAndValues]) -> None:
        self.read = read

    def __iter__(self) -> KeysAndValues:
        return self.read()


def batch_sizes(records: int, batch_size: int) -> Iterator[int]:
    """Return the sizes of a pass's batches, as an iterator that threads can share. They couldn't share a generator."""
    full_batches, left_over = divmod(records, batch_size)
    sizes = repeat(batch_size, full_batches)
    if left_over:
        return chain(sizes, [left_over])
    return sizes


def share(store: Store, work: DbWorkload, drain: Drain, ahead: int) -> Passes:
    """Run `drain` in each of `work.workers` threads, over one shared reader.

    The reader wraps around for ever, so the threads end a pass by drawing its batch sizes from one iterator.
    """
    records_in_epoch = len(range(work.rank, store.count(), work.ranks))

    def one_pass() -> KeysAndValues:
        reader = DBReader(store, work.ranks, work.rank)
        sizes = batch_sizes(records_in_epoch * work.epochs, work.batch_size)
        sources = [drain(reader, sizes, thread) for thread in range(work.workers)]
        return from_threads(sources, ahead=ahead)

    return Passes(one_pass)


@backend.pipeline("db", supports=RECORD_SETTINGS, label="tuned")
def cursor(work: DbWorkload) -> Passes:
    """Read front to back with one raw cursor."""
    (span,) = spans(work)
    store = open_store(work)

    def one_pass() -> KeysAndValues:
        records = span.read(store, work.epochs)
        return columns(shuffled(records, work), work.batch_size)

    return Passes(one_pass)


@backend.pipeline("db", supports=SHARED_SETTINGS, label="classic")
def shared_reader(work: DbWorkload) -> Passes:
    """Share one reader among threads, and lock it for each record, as Caffe2 does."""

    def drain(reader: DBReader, sizes: Iterator[int], thread: int) -> KeysAndValues:
        records = (reader.read() for size in sizes for _ in range(size))
        return columns(shuffled(records, work, thread), work.batch_size)

    ahead = prefetch.per_worker(prefetch.stock(work), work.workers)
    return share(open_store(work), work, drain, ahead)


@backend.pipeline("db", supports=SHARED_SETTINGS, label="tuned")
def shared_batches(work: DbWorkload) -> Passes:
    """Share one reader among threads, and lock it for each batch."""

    def drain(reader: DBReader, sizes: Iterator[int], thread: int) -> KeysAndValues:
        batches = map(reader.read_many, sizes)
        if not work.shuffle:
            return batches
        records = chain.from_iterable(zip(keys, values, strict=True) for keys, values in batches)
        return columns(shuffled(records, work, thread), work.batch_size)

    ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    return share(open_store(work), work, drain, ahead)


@backend.pipeline("db", supports=THREAD_SETTINGS, label="plain")
def cursor_per_thread(work: DbWorkload) -> Passes:
    """Give each thread its own cursor, over its own range of keys."""
    ranges = spans(work, work.workers)
    store = open_store(work)
    ahead = prefetch.per_worker(prefetch.stock(work), work.workers)

    def drain(thread: int) -> KeysAndValues:
        records = ranges[thread].read(store, work.epochs)
        yield from columns(shuffled(records, work, thread), work.batch_size)

    def one_pass() -> KeysAndValues:
        sources = [drain(thread) for thread in range(work.workers)]
        return from_threads(sources, work.deterministic, ahead)

    return Passes(one_pass)
