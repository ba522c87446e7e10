"""Sharded streaming."""

from collections.abc import Iterator
from typing import Any

from xbench import StreamWorkload
from xbench.formats import example, shards
from xbench.formats.batching import batched, shuffled
from xbench_caffe2.base import RECORD_SETTINGS, backend
from xbench_caffe2.threads import from_threads


def batches(work: StreamWorkload, thread: int = 0, threads: int = 1, *, in_blocks: bool) -> Iterator[Any]:
    records = shards.records(shards.parts_of(work, thread, threads), work, in_blocks=in_blocks)
    raw = batched(shuffled(records, work, thread), work.batch_size)
    return (example.parse(batch, work.features) for batch in raw) if work.format == "example" else raw


@backend.pipeline("stream", supports=RECORD_SETTINGS)
def record_cursor(work: StreamWorkload) -> Iterator[Any]:
    """One cursor, a record at a time, from one shard after another."""
    yield from batches(work, in_blocks=False)


@backend.pipeline("stream", supports=RECORD_SETTINGS, label="tuned")
def block_cursor(work: StreamWorkload) -> Iterator[Any]:
    """One cursor that cuts records from large blocks."""
    yield from batches(work, in_blocks=True)


@backend.pipeline("stream", supports=["workers", *RECORD_SETTINGS], label="tuned")
def cursor_per_thread(work: StreamWorkload) -> Iterator[Any]:
    """Each thread has its own cursor, over its own shards."""
    cursors = [batches(work, thread, work.workers, in_blocks=True) for thread in range(work.workers)]
    yield from from_threads(cursors, work.deterministic)
