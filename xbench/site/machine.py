"""What this machine is, and which of its CPUs the trials get."""

import os
import platform
import subprocess
from collections.abc import Sequence

import psutil
from xxhash import xxh3_64_hexdigest

from xbench.core import linux
from xbench.core.errors import XbenchError
from xbench.results.model import Machine
from xbench.site import cgroups, load, memory, topology

TUNING_VARIABLES = (
    "MALLOC_",
    "MIMALLOC_",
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
    quota = cgroups.cpu_quota()
    if count is None and quota:
        # The quota is rounded down, since trials that overran the quota would be stopped for part of each period.
        count = max(1, int(quota))
    if count is None or count >= len(usable):
        return usable
    return sorted(topology.best_first(usable, load.busy_shares(usable), fingerprint())[:count])


def gpus() -> list[str]:
    """List NVIDIA's GPUs, as in "Tesla T4, 15360 MiB". Asking this way takes none of their memory."""
    command = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return []
    return answer.stdout.strip().splitlines()


def fingerprint() -> str:
    """Hash the host name. XBENCH_MACHINE tells apart machines that share one, or joins containers on one machine."""
    name = os.environ.get("XBENCH_MACHINE") or platform.node()
    return xxh3_64_hexdigest(name.encode())[:8]


def describe(cpus: Sequence[int]) -> Machine:
    limit_bytes = memory.limit_bytes()
    return Machine(
        name="local",
        cpu=linux.cpu_model() or platform.machine(),
        cpus=os.cpu_count() or len(cpus),
        cpus_used=len(cpus),
        memory_gb=round(psutil.virtual_memory().total / 2**30, 1),
        system=f"{platform.system()} {platform.release().partition('-')[0]} {platform.machine()}",
        variables={key: value for key, value in sorted(os.environ.items()) if key.startswith(TUNING_VARIABLES)},
        fingerprint=fingerprint(),
        cpu_quota=cgroups.cpu_quota(),
        memory_limit_gb=limit_bytes and round(limit_bytes / 2**30, 2),
        gpus=gpus(),
    )
