"""An entry's peak memory, sampled during its proof so that no timing is disturbed."""

import psutil

from xbench.site import linux

MB = 2**20


class Peak:
    """What a host and its one trial hold, beyond what the host held alone. The framework's import is thus left out."""

    def __init__(self, host: int) -> None:
        self.host = host
        self.alone = linux.memory([host])
        self.held_mb = self.mapped_mb = 0.0

    def sample(self, trial: int) -> None:
        members = linux.session(trial)
        before = linux.memory([self.host])
        tree = linux.memory(members)
        after = linux.memory([self.host])
        # A fork or an exit in mid-sample changes everyone's share of the import, and the sum is then off by far.
        if abs(before.held - after.held) < 2 * MB and members == linux.session(trial):
            self.held_mb = max(self.held_mb, (tree.held + after.held - self.alone.held) / MB)
            self.mapped_mb = max(self.mapped_mb, (tree.mapped + after.mapped - self.alone.mapped) / MB)


def available_mb() -> float:
    return min(psutil.virtual_memory().available, linux.container_memory_left()) / MB
