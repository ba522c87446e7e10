"""The dataset cache: a folder for each dataset, which counts only once its description has been written, last."""

import errno
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock
from pydantic import TypeAdapter
from xxhash import xxh3_128_hexdigest

from xbench.core import linux
from xbench.core.dataset import Dataset
from xbench.core.errors import XbenchError
from xbench.core.version import VERSION
from xbench.core.workloads.base import Workload
from xbench.datasets import folders
from xbench.datasets.folders import DESCRIPTION

# Raise this when what a dataset's folder holds changes, so that older folders are not looked up.
_LAYOUT = 4
_DATASET = TypeAdapter(Dataset)


@dataclass(frozen=True)
class Cached:
    """A folder that xbench made in the cache."""

    folder: Path
    # The dataset is None if it is half-written or damaged. Its workload has only the fields that all workloads share.
    dataset: Dataset | None
    size_bytes: int


def root() -> Path:
    return Path(os.environ.get("XBENCH_CACHE") or platformdirs.user_cache_dir("xbench")).expanduser().absolute()


def find(key: object) -> Dataset | None:
    """Return the dataset for `key`, which is any JSON value, if it is there and whole."""
    return _read(_folder(key))


def fetch(key: object, build: Callable[[Path], Dataset]) -> Dataset:
    """Return the dataset for `key`. If need be, `build` makes it in a new folder, while other runs wait for it."""
    folder = _folder(key)
    with in_use(), _explained(), _lock_for(folder):
        dataset = _read(folder)
        if dataset:
            return dataset
        folders.remove(folder)
        folders.claim(folder)
        try:
            dataset = build(folder)
            _commit(folder, dataset)
        except BaseException:
            with suppress(OSError):
                folders.remove(folder)
            raise
        return dataset


@contextmanager
def in_use() -> Iterator[None]:
    """Make `clear` refuse until the block ends."""
    with _explained():
        _datasets().mkdir(parents=True, exist_ok=True)
    with linux.lock(_datasets(), shared=True):
        yield


def contents() -> list[Cached]:
    """List the datasets that xbench made, and nothing else that is kept among them."""
    found = []
    for folder in sorted(_datasets().glob("*")):
        if folders.is_own(folder):
            size_bytes = sum(file.lstat().st_size for file in folders.own_files(folder))
            found.append(Cached(folder, _read(folder, typed=False), size_bytes))
    return found


def clear() -> list[Cached]:
    """Remove the datasets that xbench made, and return them."""
    if not _datasets().is_dir():
        return []
    try:
        with linux.lock(_datasets(), wait=False):
            removed = contents()
            for cached in removed:
                folders.remove(cached.folder)
            folders.remove(_locks())
    except BlockingIOError:
        raise XbenchError("A run is using the cache. Clear it when that run has ended.") from None
    return removed


def _datasets() -> Path:
    return root() / "datasets"


def _locks() -> Path:
    return root() / ".xbench-locks"


@contextmanager
def _lock_for(folder: Path) -> Iterator[None]:
    # Taking a lock empties its file, so lock files have a marked folder of their own.
    folders.claim(_locks())
    with FileLock(_locks() / folder.name):
        yield


@contextmanager
def _explained() -> Iterator[None]:
    """Turn an OSError into an XbenchError that says whether the cache or a user's file is at fault."""
    try:
        yield
    except OSError as error:
        if _is_disk_full(error):
            raise XbenchError(
                f"The disk that holds the cache, {root()}, is full ({error.strerror or error}). "
                "Free some space, run 'xbench cache clear', or set XBENCH_CACHE to another folder."
            ) from None
        if error.filename and not str(error.filename).startswith(str(root())) and root().is_dir():
            raise XbenchError(f"{error.filename}: {error.strerror}.") from None
        raise XbenchError(
            f"Can't write to the cache, {root()}: {error.strerror or error}. Set XBENCH_CACHE to another folder."
        ) from None


def _is_disk_full(error: OSError) -> bool:
    if error.errno is None:
        # NumPy's error for a short write has no number.
        return root().is_dir() and shutil.disk_usage(root()).free < 2**26
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _folder(key: object) -> Path:
    # Descriptions hold absolute paths, so a cache that has moved starts afresh.
    identity = json.dumps([VERSION, _LAYOUT, str(root()), key], sort_keys=True)
    return _datasets() / xxh3_128_hexdigest(identity.encode())


def _commit(folder: Path, dataset: Dataset) -> None:
    """Flush the dataset's files to disk, and only then write its description."""
    files = folders.own_files(folder)
    for file in files:
        if file.stat().st_size:
            with file.open("rb") as written:
                os.fsync(written.fileno())
    stored = _by_field(dataset)
    stored["workload_type"] = _name_of(type(dataset.workload))
    draft = folder / "draft"
    folders.record(folder, [*files, draft, folder / DESCRIPTION])
    draft.write_text(json.dumps(stored, default=_by_field))
    draft.replace(folder / DESCRIPTION)


def _by_field(part: Any) -> dict[str, Any]:
    """Return a dataclass's fields. Unlike `asdict`, this does not copy every cell of a wide table's first rows."""
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _read(folder: Path, *, typed: bool = True) -> Dataset | None:
    """Return the folder's dataset if it is whole. With `typed`, its workload has the class that it was stored with."""
    try:
        stored = json.loads((folder / DESCRIPTION).read_text())
        dataset = _DATASET.validate_python(stored)
        if typed:
            workload_type = _workload_types(Workload)[stored["workload_type"]]
            dataset = replace(dataset, workload=TypeAdapter(workload_type).validate_python(stored["workload"]))
        if _is_whole(dataset, folder):
            return dataset
    except (OSError, ValueError, KeyError, XbenchError):
        pass
    return None


def _workload_types(base: type[Workload]) -> dict[str, type[Workload]]:
    """Return `base` and the classes below it, by name. Code that asks for a dataset has imported its class."""
    by_name = {_name_of(base): base}
    for subclass in base.__subclasses__():
        by_name |= _workload_types(subclass)
    return by_name


def _name_of(workload_type: type[Workload]) -> str:
    return f"{workload_type.__module__}.{workload_type.__qualname__}"


def _is_whole(dataset: Dataset, folder: Path) -> bool:
    """Return whether the dataset's files are as they were when its description was written."""
    described_at = (folder / DESCRIPTION).stat().st_mtime_ns
    size_bytes = 0
    for file in dataset.files:
        stat = os.stat(file)
        size_bytes += stat.st_size
        if file.startswith(str(folder)) and stat.st_mtime_ns > described_at:
            return False
    return size_bytes == dataset.size_bytes and os.path.getsize(dataset.hashes) == 8 * dataset.records
