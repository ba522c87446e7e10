"""The one meaning of a glob pattern: Python's, with `**` recursive; files only."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress


def matches(root: str, pattern: str) -> Iterator[str]:
    """Matching files, relative to `root`, lazily."""
    for name in glob.iglob(pattern, root_dir=root, recursive=True):
        if os.path.isfile(os.path.join(root, name)):
            yield os.path.normpath(name)


def matches_folders(root: str, pattern: str) -> bool:
    """Whether the pattern also matches things that are not files."""
    names = glob.iglob(pattern, root_dir=root, recursive=True)
    return not all(os.path.isfile(os.path.join(root, name)) for name in names)


def scan(root: str, pattern: str) -> Iterator[str]:
    """The same files as full paths, each as `scandir` finds it. `iglob` would read a whole folder first."""
    part, _, rest = pattern.partition("/")
    if not re.search(r"[*?\[]", part):
        path = os.path.join(root, part)
        yield from scan(path, rest) if rest else filter(os.path.isfile, [path])
        return
    if part == "**" and rest:
        yield from scan(root, rest)
    fits = re.compile(("" if part.startswith(".") else r"(?!\.)") + fnmatch.translate(part)).match
    deeper = pattern if part == "**" else rest
    # As in glob, a folder that can't be read, or a link that leads nowhere, matches nothing.
    with suppress(OSError), os.scandir(root) as entries:
        for entry in entries:
            try:
                if not fits(entry.name):
                    continue
                if not rest and entry.is_file():
                    yield entry.path
                elif deeper and entry.is_dir():
                    yield from scan(entry.path, deeper)
            except OSError:
                continue
