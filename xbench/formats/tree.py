"""The one meaning of a glob pattern: Python's, with `**` recursive; files only."""

import glob
import os
from collections.abc import Iterator


def matches(root: str, pattern: str) -> Iterator[str]:
    """Matching files, relative to `root`, lazily."""
    for name in glob.iglob(pattern, root_dir=root, recursive=True):
        if os.path.isfile(os.path.join(root, name)):
            yield os.path.normpath(name)
