"""Ranks the CPUs, for trials that get only some of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from xxhash import xxh3_64_intdigest

from xbench.core import procfs

# CPUs are in one socket, share a last-level cache, or are threads of one core, if these files of theirs are equal.
_SOCKET = "topology/physical_package_id"
_CACHE = "cache/index3/shared_cpu_list"
_CORE = "topology/thread_siblings_list"
_GPU_DRIVERS = ("nvidia", "amdgpu")


def best_first(cpus: Sequence[int], busy_shares: Mapping[int, float], machine: str) -> list[int]:
    """Order the CPUs so that any leading few are on separate cores, and in as few sockets and caches as can be.

    Those beside a GPU come first, and then the idlest. The machine's name settles a tie between sockets or caches, so
    that containers on one host don't all pick the same.
    """
    beside_a_gpu = _beside_a_gpu()
    ranks: dict[int, list[float]] = {cpu: [] for cpu in cpus}
    for level in (_SOCKET, _CACHE, _CORE):
        for name, members in _groups(cpus, level).items():
            is_far = beside_a_gpu.isdisjoint(members)
            load = round(fmean(busy_shares[cpu] for cpu in members), 1)
            # Where cores are of two kinds, the faster have the lower numbers.
            lot = 0 if level == _CORE else xxh3_64_intdigest(f"{machine} {name}".encode())
            for cpu in members:
                ranks[cpu] += [is_far, load, lot]
    return _separate_cores_first(sorted(cpus, key=ranks.__getitem__))


def _groups(cpus: Sequence[int], level: str) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for cpu in cpus:
        groups[_read(cpu, level)].append(cpu)
    return groups


def _separate_cores_first(cpus: Sequence[int]) -> list[int]:
    """Put each core's first thread before any core's second, and otherwise keep the order."""
    threads_seen: Counter[str] = Counter()
    thread_number = {}
    for cpu in cpus:
        core = _read(cpu, _CORE) or str(cpu)
        thread_number[cpu] = threads_seen[core]
        threads_seen[core] += 1
    return sorted(cpus, key=thread_number.__getitem__)


def _read(cpu: int, file: str) -> str:
    return procfs.read(f"/sys/devices/system/cpu/cpu{cpu}/{file}")


def _beside_a_gpu() -> set[int]:
    cpus: set[int] = set()
    for driver in _GPU_DRIVERS:
        for file in procfs.ROOT.glob(f"sys/bus/pci/drivers/{driver}/*/local_cpulist"):
            # The file reads as in "0-15,32-47".
            for span in file.read_text().replace(",", " ").split():
                first, _, last = span.partition("-")
                cpus.update(range(int(first), int(last or first) + 1))
    return cpus
