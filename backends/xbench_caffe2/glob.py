"""Listing files."""

from collections.abc import Iterator

from xbench import GlobWorkload
from xbench.formats import tree
from xbench.formats.batching import batched
from xbench_caffe2.base import backend


@backend.pipeline("glob")
def list_cursor(work: GlobWorkload) -> Iterator[list[str]]:
    """A cursor over a sorted list of files, made beforehand, as Caffe2's readers are given."""
    names = sorted(tree.scan(work.root, work.pattern))
    yield from batched(names, work.batch_size)


@backend.pipeline("glob", label="tuned")
def scandir_cursor(work: GlobWorkload) -> Iterator[list[str]]:
    """A raw `scandir` cursor, which gives each name as it finds it."""
    yield from batched(tree.scan(work.root, work.pattern), work.batch_size)
