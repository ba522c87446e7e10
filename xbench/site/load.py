"""Other programs' use of the trials' CPUs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

# The kernel counts CPU time in ticks of 10 ms.
_SHORTEST_SPAN_S = 0.2


@dataclass(frozen=True)
class Counters:
    """A machine's clocks at one moment."""

    wall_s: float
    # The time for which the trials' CPUs have been busy with anything but this process, from an arbitrary start.
    busy_s: float


def read_counters(cpus: Sequence[int]) -> Counters:
    unused_s = 0.0
    for cpu, times in enumerate(psutil.cpu_times(percpu=True)):
        if cpu in cpus:
            unused_s += times.idle + times.iowait + times.steal
    wall_s = time.monotonic()
    return Counters(wall_s, len(cpus) * wall_s - unused_s - time.process_time())


class OtherLoad:
    """Adds up spans of timing, which need not be adjacent."""

    def __init__(self) -> None:
        self._wall_s = 0.0
        self._others_s = 0.0

    def add(self, before: Counters, after: Counters, trials_cpu_s: float) -> None:
        self._wall_s += after.wall_s - before.wall_s
        self._others_s += after.busy_s - before.busy_s - trials_cpu_s

    @property
    def cores(self) -> float | None:
        """None where the spans are too short to tell."""
        if self._wall_s <= _SHORTEST_SPAN_S:
            return None
        return max(0.0, self._others_s / self._wall_s)
