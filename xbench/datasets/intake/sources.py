"""Finding the files that a path stands for, and telling when they have changed."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from xxhash import xxh3_128

from xbench.datasets import cache
from xbench.errors import XbenchError
from xbench.formats import tree


@dataclass(frozen=True)
class Found:
    name: str
    paths: list[str]
    # The user named one file, so it is data whatever it is called.
    named: bool = False
    # The hidden and temporary folders that were not searched.
    unsearched: tuple[str, ...] = ()

    def fingerprint(self) -> str:
        state = xxh3_128(repr((self.named, self.unsearched)).encode())
        for path in self.paths:
            # Other readers of an LMDB write to its lock file.
            if os.path.basename(path) != "lock.mdb":
                facts = _stat(path)
                state.update(repr((path, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino)).encode())
        return state.hexdigest()


def find(path: str) -> Found:
    """The files of a file, folder or pattern, in the order of their names."""
    unsearched: list[str] = []
    if os.path.isdir(path):
        paths = list(_walk(absolute(path), set(), unsearched))
        if not paths:
            raise XbenchError(f"{path}: the folder holds no files. Give the folder that the data is in.")
    elif os.path.lexists(path):
        if not stat.S_ISREG(_stat(path).st_mode):
            raise XbenchError(f"{path} is a pipe or a device, which can't be read twice. Save the data to a file.")
        return Found(base_name(path), [absolute(path)], named=True)
    else:
        root, pattern = split_pattern(path)
        paths = [os.path.join(root, name) for name in set(tree.matches(root, pattern))]
        if not paths:
            raise no_match(path)
    return Found(base_name(path), sorted(paths), unsearched=tuple(sorted(unsearched)))


def split_pattern(path: str) -> tuple[str, str]:
    """The longest leading part that is a folder, made absolute, and the pattern that follows it."""
    root = "/" if path.startswith("/") else "."
    parts = [part for part in path.split("/") if part]
    while len(parts) > 1 and os.path.isdir(os.path.join(root, parts[0])):
        root = os.path.join(root, parts.pop(0))
    return absolute(root), "/".join(parts)


def no_match(path: str) -> XbenchError:
    if re.search(r"[*?[]", path):
        return XbenchError(f"No file matches {path}. A '*' stays within a folder; '**/' searches those below it.")
    try:
        os.stat(path)
    except PermissionError as error:
        return unreadable(path, error)
    except (OSError, ValueError):
        pass
    return XbenchError(f"{path}: no such file or folder. Give a file, a folder or a glob pattern.")


def unreadable(path: str, error: OSError) -> XbenchError:
    if os.path.islink(path) and not os.path.exists(path):
        return XbenchError(f"Can't read {path}: it links to a file that is not there.")
    return XbenchError(f"Can't read {path}: {error.strerror or error}.")


def absolute(path: str) -> str:
    # After a link, '..' is not the folder that the spelling suggests.
    if ".." in path.split("/"):
        return os.path.realpath(path)
    return os.path.abspath(path)


def base_name(path: str) -> str:
    """The last part of a path, as text that any report can hold."""
    name = os.path.basename(absolute(path)) or "/"
    return os.fsencode(name).decode(errors="replace")


def _stat(path: str) -> os.stat_result:
    try:
        return os.stat(path)
    except OSError as error:
        raise unreadable(path, error) from None


def _walk(folder: str, seen: set[str], unsearched: list[str]) -> Iterator[str]:
    real_path = os.path.realpath(folder)
    if real_path in seen:
        return
    seen.add(real_path)
    try:
        entries = sorted(os.scandir(folder), key=attrgetter("name"))
    except OSError as error:
        raise unreadable(folder, error) from None
    for entry in entries:
        if not entry.is_dir():
            if entry.is_file() or (entry.is_symlink() and not entry.name.startswith(".")):
                yield entry.path
        elif entry.name.startswith((".", "_")) and "=" not in entry.name:  # _day=1 is a partition.
            unsearched.append(entry.path)
        elif os.path.realpath(entry.path) != os.path.realpath(cache.root()):
            yield from _walk(entry.path, seen, unsearched)
