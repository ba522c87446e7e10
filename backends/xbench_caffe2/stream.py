"""Pipelines that stream records from shards."""

from collections.abc import Iterator
from typing import Any

from xbench import StreamWorkload
from xbench.formats import shards
from xbench_caffe2.base import RECORD_SETTINGS, THREAD_SETTINGS, backend


@backend.pipeline("stream", supports=RECORD_SETTINGS, label="plain")
def record_cursor(work: StreamWorkload) -> Iterator[Any]:
    """Read a record at a time with one cursor, from one shard after another."""
    yield from shards.batches(work, in_blocks=False)


@backend.pipeline("stream", supports=RECORD_SETTINGS, label="tuned")
def block_cursor(work: StreamWorkload) -> Iterator[Any]:
    """Cut records from large blocks, with one cursor."""
    yield from shards.batches(work, in_blocks=True)


@backend.pipeline("stream", supports=THREAD_SETTINGS, label="tuned")
def cursor_per_thread(work: StreamWorkload) -> Iterator[Any]:
    """Give each thread its own cursor, over its own shards."""
    yield from shards.batches_from_threads(work)
