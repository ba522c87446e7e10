"""What must hold for a trial to say anything of its entry: the data is as it was, and there is room for its files."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress

from xbench.datasets.intake import take_in
from xbench.datasets.model import Dataset, DataSpec
from xbench.errors import XbenchError

# Its size, its time of modification and its inode. None for a file that is gone.
FileState = tuple[int, int, int] | None

SHARED_MEMORY = "/dev/shm"
_FULL_BYTES = 2**20
# A write that was refused leaves free what it had asked for.
_NEARLY_FULL_BYTES = 2**28
_RESTORE = "Nothing that was measured since is kept. Restore it and go on with --resume, or start anew."


def file_states(files: Iterable[str]) -> dict[str, FileState]:
    return {file: _state(file) for file in files}


def _state(file: str) -> FileState:
    try:
        stat = os.stat(file)
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ino


def require_unchanged(states: dict[str, FileState]) -> None:
    for file, before in states.items():
        now = _state(file)
        if now != before:
            change = "was written to or replaced" if now else "is gone"
            raise XbenchError(f"The run stops, since the data changed: {file} {change}. {_RESTORE}")


def require_same_listing(spec: DataSpec, before: Dataset) -> None:
    with suppress(XbenchError):
        if take_in(spec).digest == before.digest:
            return
    raise XbenchError(f"The run stops, since the data changed: {spec.path} now matches other files. {_RESTORE}")


def require_room(reason: str = "") -> None:
    """`reason` is a trial's. Libraries pass the system's error on as text, and from a worker nothing else comes."""
    least = _NEARLY_FULL_BYTES if os.strerror(errno.ENOSPC) in reason else _FULL_BYTES
    # Python itself would pass over a TMPDIR that is full.
    temporary = os.environ.get("TMPDIR") or tempfile.gettempdir()
    remedies = {
        temporary: "Free some, or set TMPDIR to another folder",
        SHARED_MEMORY: "Workers pass their batches through it. Free some, or enlarge it, as docker's --shm-size does",
    }
    for folder, remedy in remedies.items():
        with suppress(OSError):
            usage = shutil.disk_usage(folder)
            if usage.total and usage.free < least:
                raise XbenchError(
                    f"No space is left in {folder} ({usage.free / 1e6:.3g} of {usage.total / 1e6:,.0f} MB free). "
                    f"{remedy}. A run that had begun goes on with --resume."
                )
