"""Pipelines that decode Parquet files."""

from collections.abc import Iterator

from xbench import ParquetWorkload
from xbench.formats import parquet_batches
from xbench.formats.parquet_batches import Batch
from xbench_caffe2.base import RECORD_SETTINGS, THREAD_SETTINGS, backend


@backend.pipeline("parquet", supports=RECORD_SETTINGS, label="plain")
def batch_cursor(work: ParquetWorkload) -> Iterator[Batch]:
    """Read a batch at a time with one cursor, through pyarrow's `iter_batches`."""
    for block in parquet_batches.small_blocks(work):
        yield from parquet_batches.cut(block, work.batch_size)


@backend.pipeline("parquet", supports=THREAD_SETTINGS, label="tuned")
def cursor_per_thread(work: ParquetWorkload) -> Iterator[Batch]:
    """Cut batches from large blocks, in threads that each have a cursor over their own row groups."""
    yield from parquet_batches.batches_from_threads(work)
