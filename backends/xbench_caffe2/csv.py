"""CSV decoding."""

from collections.abc import Iterator
from typing import Any

from xbench import CsvWorkload
from xbench.formats import csv, csv_arrow
from xbench.formats.batching import batched, shuffled
from xbench_caffe2.base import RECORD_SETTINGS, THREAD_SETTINGS, backend


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def line_cursor(work: CsvWorkload) -> Iterator[Any]:
    """One cursor, a row at a time."""
    rows = shuffled(csv.rows(work), work)
    for batch in batched(rows, work.batch_size):
        yield csv.decode(batch, work)


@backend.pipeline("csv", supports=THREAD_SETTINGS, label="tuned")
def shared_reader(work: CsvWorkload) -> Iterator[Any]:
    """Threads take blocks of rows from one reader, and parse them outside its lock, with pyarrow."""
    yield from csv_arrow.batches_from_threads(work)


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="tuned", standard=False)
def block_cursor(work: CsvWorkload) -> Iterator[Any]:
    """One cursor, a block at a time through pyarrow's vectorised parser."""
    for chunk in csv_arrow.chunks_of(work):
        yield from chunk.batches(work.batch_size)
