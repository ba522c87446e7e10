"""What this machine is, and which of its CPUs the trials get."""

import os
import platform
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
    name = os.environ.get("XBENCH_MACHINE") or platform.node()
    return xxh3_64_hexdigest(name.encode())[:8]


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
