"""This machine: what it is, and what else is running on it."""

import os
import platform
import time
from collections.abc import Sequence

import psutil
from xxhash import xxh3_64_hexdigest

from xbench.errors import XbenchError
from xbench.results.model import Machine
from xbench.site import linux

TUNING_VARIABLES = (
    "MALLOC_",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "TF_NUM_",
    "GLIBC_TUNABLES",
)


def choose_cpus(count: int | None) -> list[int]:
    if not linux.is_linux():
        raise XbenchError("Measuring needs Linux. Elsewhere xbench can only open runs and write their reports.")
    usable = linux.usable_cpus()
    if count and count > len(usable):
        raise XbenchError(f"--cpus {count} is more than the {len(usable)} that this process may use.")
    return usable[:count]


def fingerprint() -> str:
    """XBENCH_MACHINE tells apart machines that share a host name, or joins containers that share a machine."""
    return xxh3_64_hexdigest((os.environ.get("XBENCH_MACHINE") or platform.node()).encode())[:8]


def describe(cpus: Sequence[int]) -> Machine:
    return Machine(
        name="local",
        cpu=linux.cpu_model() or platform.machine(),
        cpus=os.cpu_count() or len(cpus),
        cpus_used=len(cpus),
        memory_gb=round(psutil.virtual_memory().total / 2**30, 1),
        system=f"{platform.system()} {platform.release().partition('-')[0]} {platform.machine()}",
        variables={key: value for key, value in sorted(os.environ.items()) if key.startswith(TUNING_VARIABLES)},
        fingerprint=fingerprint(),
    )


class Load:
    """Other programs' use of the trials' CPUs, from now on."""

    def __init__(self, cpus: Sequence[int]) -> None:
        self.cpus = cpus
        self.before = self._read()

    def _read(self) -> tuple[float, float, float]:
        times = psutil.cpu_times(percpu=True)
        unused = sum(each.idle + each.iowait + each.steal for cpu, each in enumerate(times) if cpu in self.cpus)
        return time.monotonic(), unused, time.process_time()

    def others(self, trials_cpu_s: float) -> float | None:
        """In cores. None for a span too short for the kernel's counters."""
        wall, unused, runner = (now - then for now, then in zip(self._read(), self.before, strict=True))
        return max(0.0, len(self.cpus) - (unused + runner + trials_cpu_s) / wall) if wall > 0.2 else None
