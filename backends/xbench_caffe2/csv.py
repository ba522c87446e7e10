"""Pipelines that decode CSV files."""

from collections.abc import Iterator
from typing import Any

from xbench import CsvWorkload
from xbench.formats import csv, csv_arrow
from xbench.formats.batching import batched, shuffled
from xbench_caffe2.base import RECORD_SETTINGS, THREAD_SETTINGS, backend


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="plain")
def line_cursor(work: CsvWorkload) -> Iterator[Any]:
    """Read a row at a time with one cursor."""
    rows = shuffled(csv.rows(work), work)
    for batch in batched(rows, work.batch_size):
        yield csv.decode(batch, work)


@backend.pipeline("csv", supports=THREAD_SETTINGS, label="tuned")
def shared_reader(work: CsvWorkload) -> Iterator[Any]:
    """Take blocks of rows from one reader in several threads, and parse them with pyarrow outside its lock."""
    yield from csv_arrow.batches_from_threads(work)
