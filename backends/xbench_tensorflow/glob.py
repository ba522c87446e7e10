"""Listing files."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

import xbench
from xbench import GlobWorkload
from xbench.formats import tree
from xbench_tensorflow.base import as_written, backend


def escape(path: str) -> str:
    """A pattern that matches only this path."""
    return re.sub(r"([\\*?\[])", r"\\\1", path)


def translate(work: GlobWorkload) -> str:
    """Python's pattern in TensorFlow's terms, in which a wildcard would match hidden names too."""
    parts = work.pattern.replace("\\", "\\\\").split("/")
    if "**" in parts:
        raise xbench.Unsupported("TensorFlow's patterns have no recursive **")
    if "[^" in work.pattern or "[:" in work.pattern:
        raise xbench.Unsupported("TensorFlow reads [^...] and [:...:] differently")
    return "/".join([escape(work.root), *(re.sub(r"^\?|^(?=\*(\.|$))", "[^.]", part) for part in parts)])


def without_hidden(names: tf.data.Dataset, work: GlobWorkload) -> tf.data.Dataset:
    """Drop the hidden names that `translate` could not rule out."""
    parts = work.pattern.split("/")
    depths = [depth for depth, part in enumerate(reversed(parts)) if re.match(r"\[|\*[^.]", part)]
    if not depths:
        return names
    hidden = "|".join(rf"(?s:.*/\.[^/]*(/[^/]*){{{depth}}})" for depth in depths)
    return names.filter(lambda name: ~tf.strings.regex_full_match(name, hidden))


@backend.pipeline("glob")
def list_files(work: GlobWorkload) -> tf.data.Dataset:
    """`Dataset.list_files`, which lists everything as it is built."""
    pattern = translate(work)
    if work.matches_folders:
        raise xbench.Unsupported("list_files can't leave out the folders that this pattern matches")
    return without_hidden(tf.data.Dataset.list_files(pattern, shuffle=False), work).batch(work.batch_size)


def walked(work: GlobWorkload) -> tf.data.Dataset:
    """From a generator, which hands the names over in ever larger groups."""

    def groups() -> Iterator[NDArray[np.object_]]:
        names, size = map(os.fsencode, tree.scan(work.root, work.pattern)), work.batch_size
        while group := list(islice(names, size)):
            yield np.array(group, dtype=object)
            size = size * 2 if size < 1024 else size

    names = tf.data.Dataset.from_generator(groups, output_signature=tf.TensorSpec([None], tf.string))
    return names.rebatch(work.batch_size)


def matching(work: GlobWorkload) -> tf.data.Dataset:
    """`MatchingFilesDataset`, or a generator where that op won't do."""
    try:
        pattern = translate(work)
    except xbench.Unsupported:
        return walked(work)
    # The op walks all that lies below the pattern's first wildcard, even an escaped one.
    if escape(work.root) != work.root or work.matches_folders:
        return walked(work)
    handle = tf.raw_ops.MatchingFilesDataset(patterns=pattern)
    names = tf.data.experimental.from_variant(handle, tf.TensorSpec([], tf.string))
    return without_hidden(names, work).batch(work.batch_size)


@backend.pipeline("glob", label="tuned")
def lazy_listing(work: GlobWorkload) -> Iterator[NDArray[np.object_]]:
    """List each folder on getting there, and bring at least 32 names into Python at a time."""
    size = work.batch_size
    for group in as_written(matching(replace(work, batch_size=size * math.ceil(32 / size)))):
        names = group.numpy()
        yield from (names[at : at + size] for at in range(0, len(names), size))
