"""Key-value stores."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from xbench import DbWorkload
from xbench.formats.batching import shuffled
from xbench.formats.stores import Store, columns, open_store, spans
from xbench_caffe2.base import RECORD_SETTINGS, SHARED_SETTINGS, backend
from xbench_caffe2.reader import Reader
from xbench_caffe2.threads import from_threads

Batches = Iterator[tuple[Sequence[bytes], Sequence[bytes]]]


class Passes:
    """Keeps a store open, and reads it anew for each pass."""

    def __init__(self, read: Callable[[], Batches]) -> None:
        self.read = read

    def __iter__(self) -> Batches:
        return self.read()


def share(store: Store, work: DbWorkload, drain: Callable[[Reader, Iterator[int], int], Batches]) -> Passes:
    """A reader wraps around for ever, so its threads draw the sizes of one pass's batches from a common list."""
    full, spare = divmod(len(range(work.rank, store.count(), work.ranks)) * work.epochs, work.batch_size)

    def one_pass() -> Batches:
        reader = Reader(store, work.ranks, work.rank)
        sizes = iter([work.batch_size] * full + [spare] * (spare > 0))
        return from_threads([drain(reader, sizes, thread) for thread in range(work.workers)])

    return Passes(one_pass)


@backend.pipeline("db", supports=RECORD_SETTINGS, label="tuned")
def cursor(work: DbWorkload) -> Passes:
    """One raw cursor, front to back."""
    (span,) = spans(work)
    store = open_store(work)
    return Passes(lambda: columns(shuffled(span.read(store, work.epochs), work), work.batch_size))


@backend.pipeline("db", supports=SHARED_SETTINGS)
def shared_reader(work: DbWorkload) -> Passes:
    """Threads share one reader and lock it for each record, as in Caffe2."""

    def drain(reader: Reader, sizes: Iterator[int], thread: int) -> Batches:
        records = (reader.read() for size in sizes for _ in range(size))
        return columns(shuffled(records, work, thread), work.batch_size)

    return share(open_store(work), work, drain)


@backend.pipeline("db", supports=SHARED_SETTINGS, label="tuned")
def shared_batches(work: DbWorkload) -> Passes:
    """Threads share one reader and lock it for each batch."""

    def drain(reader: Reader, sizes: Iterator[int], thread: int) -> Batches:
        batches = map(reader.read_many, sizes)
        if not work.shuffle:
            return batches
        records = chain.from_iterable(zip(keys, values, strict=True) for keys, values in batches)
        return columns(shuffled(records, work, thread), work.batch_size)

    return share(open_store(work), work, drain)


@backend.pipeline("db", supports=["workers", *RECORD_SETTINGS])
def cursor_per_thread(work: DbWorkload) -> Passes:
    """Each thread has its own cursor, over its own range of keys."""
    ranges = spans(work, work.workers)
    store = open_store(work)

    def drain(thread: int) -> Batches:
        yield from columns(shuffled(ranges[thread].read(store, work.epochs), work, thread), work.batch_size)

    return Passes(lambda: from_threads([drain(thread) for thread in range(work.workers)], work.deterministic))
