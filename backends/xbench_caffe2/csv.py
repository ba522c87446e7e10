"""CSV decoding."""

from collections.abc import Iterator
from typing import Any

from xbench import CsvWorkload
from xbench.formats import csv
from xbench.formats.batching import batched, shuffled
from xbench.formats.csv_arrow import Parser, whole_batches
from xbench_caffe2.base import RECORD_SETTINGS, SHARED_SETTINGS, backend
from xbench_caffe2.threads import Locked, from_threads


@backend.pipeline("csv", supports=RECORD_SETTINGS)
def line_cursor(work: CsvWorkload) -> Iterator[Any]:
    """One cursor, a row at a time."""
    for rows in batched(shuffled(csv.rows(work), work), work.batch_size):
        yield csv.decode(rows, work)


@backend.pipeline("csv", supports=SHARED_SETTINGS, label="tuned")
def shared_reader(work: CsvWorkload) -> Iterator[Any]:
    """Threads take blocks of rows from one reader, and parse them outside its lock, with pyarrow."""
    reader = Locked(csv.blocks(work))
    parsers = [whole_batches(map(Parser(work), reader), work, thread) for thread in range(work.workers)]
    for chunk in from_threads(parsers):
        yield from chunk.batches(work.batch_size)
