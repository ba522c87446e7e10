"""An entry's peak memory and its workers' start method, sampled during its proof so that no timing is disturbed."""

from dataclasses import dataclass

import numpy as np
import psutil

from xbench.core import linux, procfs
from xbench.site import cgroups
from xbench.trial import fresh

MB = 2**20
_KB_IN_MB = 1024
# Less growth than this is the allocator's own, and that of the trial's record of its waits.
_LEAST_GROWTH_BYTES = 32 * MB
_TIMING_BYTES_PER_BATCH = 16
_LEAST_SHARE_OF_GROWTH = 1 / 6


@dataclass(frozen=True)
class _Usage:
    """The memory that one process uses, in MiB."""

    # These divide each page among the processes that share it, so that sums over processes are right.
    anonymous: float
    shared: float
    mapped: float

    @property
    def held(self) -> float:
        return self.anonymous + self.shared


def _usage(pid: int) -> _Usage | None:
    """Return None for a process that has ended, and on a system without these figures."""
    fields = procfs.numbers(f"/proc/{pid}/smaps_rollup")
    if "Pss_Anon" not in fields:
        return None
    return _Usage(*(fields[name] / _KB_IN_MB for name in ("Pss_Anon", "Pss_Shmem", "Pss_File")))


def _command(pid: int) -> str:
    return procfs.read(f"/proc/{pid}/cmdline")


class Peak:
    """The most that a host and its one trial hold beyond what the host held alone, which leaves out the import.

    A worker that is no fork imports everything again. That copy counts, since training would hold it too.
    """

    def __init__(self, host: int) -> None:
        self.host = host
        self.alone = _usage(host)
        self.held_mb: float | None = None
        self.mapped_mb: float | None = None
        # This stays empty while the trial has no worker processes.
        self.start_method = ""

    def sample(self, trial: int) -> None:
        members = linux.process_tree(trial)
        self._note_start_method(trial, members)
        before = _usage(self.host)
        if self.alone is None or before is None:
            return

        held = -self.alone.held
        # A trial that is no fork of its host has made the import again.
        if fresh.__name__ in _command(trial):
            held -= self.alone.held
        mapped = -self.alone.mapped
        for pid in members:
            usage = _usage(pid)
            if usage:
                held += usage.held
                mapped += usage.mapped

        after = _usage(self.host)
        # A fork or an exit in mid-sample changes everyone's share of the import, and the sum is then off by far.
        if after is None or abs(before.held - after.held) >= 2 or members != linux.process_tree(trial):
            return
        self.held_mb = max(self.held_mb or 0, held + after.held)
        self.mapped_mb = max(self.mapped_mb or 0, mapped + after.mapped)

    def _note_start_method(self, trial: int, members: list[int]) -> None:
        """Read the start method from the processes themselves, since each loader may choose its own."""
        commands = [_command(pid) for pid in members if pid != trial]
        for method in ("forkserver", "spawn"):
            if any(f"from multiprocessing.{method} import" in command for command in commands):
                self.start_method = method
        # Those two come first, because a process that is about to run another program looks like a fork.
        if not self.start_method and _command(self.host) in commands:
            self.start_method = "fork"


class Growth:
    """Watches a pass for memory that grows in step with its records."""

    def __init__(self) -> None:
        self._records: list[float] = []
        self._held_bytes: list[int] = []

    def sample(self, trial: int, records: float) -> None:
        if records <= max(self._records[-1:], default=0):
            return
        # This counts each page whole, so it stays as it is while forked workers copy their parent's pages.
        held_kb = sum(procfs.numbers(f"/proc/{pid}/status").get("RssAnon", 0) for pid in linux.session(trial))
        self._records.append(records)
        self._held_bytes.append(held_kb * 1024)

    def steady_bytes(self, batches: int) -> int | None:
        """Return the growth over the last three quarters of so many batches, if it was large and went on in each."""
        if not self._records:
            return None
        quarters = np.linspace(self._records[-1] / 4, self._records[-1], 4)
        steps = np.diff(np.interp(quarters, self._records, self._held_bytes))
        is_large = steps.sum() > _LEAST_GROWTH_BYTES + _TIMING_BYTES_PER_BATCH * batches
        if is_large and steps.min() > _LEAST_SHARE_OF_GROWTH * steps.sum():
            return round(float(steps.sum()))
        return None


def limit_bytes() -> int | None:
    """Return a cgroup's limit, if it is less than the machine's memory."""
    total = psutil.virtual_memory().total
    limits = [each.limit for each in cgroups.memory_limits() if each.limit < total]
    return min(limits, default=None)


def available_mb() -> float:
    available = psutil.virtual_memory().available
    for each in cgroups.memory_limits():
        available = min(available, each.limit - each.used)
    return max(0, available) / MB
