"""Has glibc and Arrow keep the memory that a trial frees. docs/method.md says why."""

import ctypes
import os

# Arrow's own allocator, mimalloc, reads this only as it is loaded. So it must be set before a host's import.
ARROWS_VARIABLE = "MIMALLOC_PURGE_DELAY"
NEVER_PURGE = -1

# Each environment variable maps to mallopt's parameter, if it has one, and its value.
RETAINING = {
    "MALLOC_TRIM_THRESHOLD_": (-1, 2**30),
    # Threads have heaps of 64 MiB, and an empty one is given back unless the padding is as large.
    "MALLOC_TOP_PAD_": (-2, 2**26),
    "MALLOC_MMAP_THRESHOLD_": (-3, 2**25),
    ARROWS_VARIABLE: (None, NEVER_PURGE),
}


def retain_freed_memory() -> None:
    """Tune this process and those that it starts. A variable that the user has set stays as it is."""
    libc = ctypes.CDLL(None)
    # Other C libraries than glibc have no such parameters.
    if not hasattr(libc, "mallopt"):
        return
    for variable, (parameter, value) in RETAINING.items():
        if parameter is not None and variable not in os.environ:
            libc.mallopt(parameter, value)
            os.environ[variable] = str(value)
