"""A page of memory that a trial and the runner share, and the trial's clock."""

import mmap
from time import monotonic

# Written by the runner: the seconds for which the trial has been frozen.
FROZEN = 0
# Written by the trial: records so far in this pass; passes begun; seconds of the finished passes; and when the
# present pass began, or 0 outside one.
RECORDS, PASSES, TIMED, BEGAN = 1, 2, 3, 4


class Board:
    def __init__(self, descriptor: int) -> None:
        self.cells = memoryview(mmap.mmap(descriptor, mmap.PAGESIZE)).cast("d")

    def now(self) -> float:
        """The monotonic clock, less the frozen spells: a span on it is its overlap with the trial's turns."""
        cells = self.cells
        while True:
            frozen = cells[FROZEN]
            moment = monotonic()
            # A freeze between those two readings would pair the clock with a stale total.
            if cells[FROZEN] == frozen:
                return moment - frozen

    def reset(self) -> None:
        for cell in (RECORDS, PASSES, TIMED, BEGAN):
            self.cells[cell] = 0
