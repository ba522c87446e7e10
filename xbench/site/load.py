"""Others' use of the trials' CPUs: that of other programs, and the time that a hypervisor took away."""

import operator
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from xbench.core import procfs

# The kernel counts CPU time in ticks of 10 ms.
_SHORTEST_SPAN_S = 0.2


@dataclass(frozen=True)
class Counters:
    """A machine's clocks at one moment."""

    wall_s: float
    # The time for which the trials' CPUs have been busy with anything but this process, from an arbitrary start.
    # It is None on a system that doesn't count it.
    busy_s: float | None


def read_counters(cpus: Sequence[int]) -> Counters:
    ticks = _ticks_by_cpu()
    wall_s = time.monotonic()
    unused_ticks = 0
    for cpu in cpus:
        counts = ticks.get(f"cpu{cpu}", [])
        # gVisor lists its CPUs, with every count at zero.
        if not any(counts):
            return Counters(wall_s, None)
        idle, iowait = counts[3:5]
        unused_ticks += idle + iowait
    unused_s = unused_ticks / os.sysconf("SC_CLK_TCK")
    return Counters(wall_s, len(cpus) * wall_s - unused_s - time.process_time())


def busy_shares(cpus: Sequence[int]) -> dict[int, float]:
    """Watch the CPUs for a moment, and return the share of it for which each was busy, or 0 if that isn't counted."""
    before = _ticks_by_cpu()
    time.sleep(_SHORTEST_SPAN_S)
    after = _ticks_by_cpu()
    shares = dict.fromkeys(cpus, 0.0)
    for cpu in cpus:
        name = f"cpu{cpu}"
        ticks = list(map(operator.sub, after.get(name, []), before.get(name, [])))
        if sum(ticks) > 0:
            idle, iowait = ticks[3:5]
            shares[cpu] = 1 - (idle + iowait) / sum(ticks)
    return shares


def _ticks_by_cpu() -> dict[str, list[int]]:
    """Read each CPU's ticks by its name, since a CPU that is offline has no line."""
    ticks = {}
    for line in procfs.read("/proc/stat").splitlines():
        if line.startswith("cpu"):
            name, *counts = line.split()
            ticks[name] = list(map(int, counts))
    return ticks


class OtherLoad:
    """The load of other programs, summed over spans of timing that need not be adjacent."""

    def __init__(self) -> None:
        self._wall_s = 0.0
        self._others_s = 0.0

    def add(self, before: Counters, after: Counters, trials_cpu_s: float) -> None:
        if before.busy_s is None or after.busy_s is None:
            return
        self._wall_s += after.wall_s - before.wall_s
        self._others_s += after.busy_s - before.busy_s - trials_cpu_s

    @property
    def cores(self) -> float | None:
        """Return their mean cores, or None where the spans are too short to tell or the system doesn't say."""
        if self._wall_s <= _SHORTEST_SPAN_S:
            return None
        return max(0.0, self._others_s / self._wall_s)
