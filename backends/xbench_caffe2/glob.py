"""Pipelines that list files."""

from collections.abc import Iterator

from xbench import GlobWorkload
from xbench.formats import tree
from xbench.formats.batching import batched
from xbench_caffe2.base import backend


@backend.pipeline("glob", label="plain")
def list_cursor(work: GlobWorkload) -> Iterator[list[str]]:
    """List and sort all the files first, as Caffe2's readers expect, and then step through the list."""
    names = sorted(tree.scan(work.root, work.pattern))
    yield from batched(names, work.batch_size)


@backend.pipeline("glob", label="tuned")
def scandir_cursor(work: GlobWorkload) -> Iterator[list[str]]:
    """Yield each name as `scandir` finds it."""
    yield from batched(tree.scan(work.root, work.pattern), work.batch_size)
