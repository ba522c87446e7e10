"""A cold cache: evicting a dataset's files, and confirming it."""

import mmap
import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from xbench.site import linux

_PROBES = 64


def chill(files: Sequence[str]) -> bool:
    """Evict the files, and say whether that worked.

    Pages spread over the data must then come from the device. `mincore` would lie about a file that isn't ours.
    """
    edges = [0, *accumulate(-(-os.path.getsize(file) // mmap.PAGESIZE) for file in files)]
    pages = {edges[-1] * probe // _PROBES for probe in range(_PROBES)}
    for file in files:
        linux.evict(file)
    fetched, touched = 0, set()
    for page in pages:
        index = bisect_right(edges, page) - 1
        before = linux.bytes_from_device()
        linux.read_page(files[index], (page - edges[index]) * mmap.PAGESIZE)
        fetched += linux.bytes_from_device() > before
        touched.add(files[index])
    for file in touched:
        linux.evict(file)
    return fetched >= 0.9 * len(pages)


def obstacle(files: Sequence[str]) -> str | None:
    """Why this data can't be made cold, if it can't."""
    if not files:
        return "directory entries can't be evicted without root"
    if not chill(files):
        return "the data stayed in memory when evicted, as it does on tmpfs or while another program has it mapped"
    return None
