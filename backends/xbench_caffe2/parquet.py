"""Parquet decoding."""

from collections.abc import Iterator

from xbench import ParquetWorkload
from xbench.formats import parquet_batches
from xbench.formats.parquet_batches import Batch
from xbench_caffe2.base import RECORD_SETTINGS, THREAD_SETTINGS, backend


@backend.pipeline("parquet", supports=RECORD_SETTINGS)
def batch_cursor(work: ParquetWorkload) -> Iterator[Batch]:
    """One cursor, a batch at a time through pyarrow's `iter_batches`."""
    yield from map(parquet_batches.to_batch, parquet_batches.small_blocks(work))


@backend.pipeline("parquet", supports=RECORD_SETTINGS, label="tuned", standard=False)
def block_cursor(work: ParquetWorkload) -> Iterator[Batch]:
    """One cursor that cuts batches from large blocks."""
    yield from parquet_batches.batches(work)


@backend.pipeline("parquet", supports=THREAD_SETTINGS, label="tuned")
def cursor_per_thread(work: ParquetWorkload) -> Iterator[Batch]:
    """Each thread has its own cursor, and cuts batches from large blocks of its own row groups."""
    yield from parquet_batches.batches_from_threads(work)
