"""Pipelines that list files."""

import os
import re
from collections.abc import Iterator

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

import xbench
from xbench import GlobWorkload
from xbench.formats import tree
from xbench.formats.batching import batched
from xbench_tensorflow.base import as_written, backend


def escape(path: str) -> str:
    """Return a pattern that matches only this path."""
    return re.sub(r"([\\*?\[])", r"\\\1", path)


def translate(work: GlobWorkload) -> str:
    """Rewrite Python's pattern for TensorFlow, whose wildcards would otherwise match hidden names too."""
    parts = work.pattern.replace("\\", "\\\\").split("/")
    if "**" in parts:
        raise xbench.Unsupported("TensorFlow's patterns have no recursive **")
    if "[^" in work.pattern or "[:" in work.pattern:
        raise xbench.Unsupported("TensorFlow reads [^...] and [:...:] differently")
    # A leading ? becomes "anything but a dot", and the same goes before a leading * that must match something.
    visible_parts = [re.sub(r"^\?|^(?=\*(\.|$))", "[^.]", part) for part in parts]
    return "/".join([escape(work.root), *visible_parts])


def without_hidden(names: tf.data.Dataset, work: GlobWorkload) -> tf.data.Dataset:
    """Drop the hidden names that `translate` could not rule out."""
    parts = work.pattern.split("/")
    hidden_paths = []
    for depth, part in enumerate(reversed(parts)):
        may_match_a_dot = re.match(r"\[|\*[^.]", part)
        if may_match_a_dot:
            # This matches a path that has a hidden name `depth` levels above its end.
            hidden_paths.append(rf"(?s:.*/\.[^/]*(/[^/]*){{{depth}}})")
    if not hidden_paths:
        return names
    hidden = "|".join(hidden_paths)
    return names.filter(lambda name: ~tf.strings.regex_full_match(name, hidden))


@backend.pipeline("glob")
def list_files(work: GlobWorkload) -> tf.data.Dataset:
    """List everything with `Dataset.list_files` while building the dataset.

    Guide: "tf.data: Build TensorFlow input pipelines", on consuming sets of files.
    """
    pattern = translate(work)
    if work.matches_folders:
        raise xbench.Unsupported("list_files can't leave out the folders that this pattern matches")
    names = tf.data.Dataset.list_files(pattern, shuffle=False)
    return without_hidden(names, work).batch(work.batch_size)


def walked(work: GlobWorkload) -> tf.data.Dataset:
    """List batches of names through a Python generator, for patterns that TensorFlow's own op can't serve."""

    def batches() -> Iterator[NDArray[np.object_]]:
        names = map(os.fsencode, tree.scan(work.root, work.pattern))
        for batch in batched(names, work.batch_size):
            yield np.array(batch, dtype=object)

    return as_written(tf.data.Dataset.from_generator(batches, output_signature=tf.TensorSpec([None], tf.string)))


@backend.pipeline("glob", label="tuned")
def lazy_listing(work: GlobWorkload) -> tf.data.Dataset:
    """List each folder on reaching it, with `MatchingFilesDataset`."""
    try:
        pattern = translate(work)
    except xbench.Unsupported:
        return walked(work)
    # The op walks all that lies below the pattern's first wildcard, even an escaped one.
    if escape(work.root) != work.root or work.matches_folders:
        return walked(work)
    handle = tf.raw_ops.MatchingFilesDataset(patterns=pattern)
    names = tf.data.experimental.from_variant(handle, tf.TensorSpec([], tf.string))
    return as_written(without_hidden(names, work).batch(work.batch_size))
