"""One pass over a pipeline. Its loop is the only one that is ever timed."""

import time
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

from xbench.trial.counters import IN_PASS, RECORDS, SharedCounters
from xbench.trial.failures import Failure


@dataclass(frozen=True)
class Feed:
    """A pipeline, and the training loop that it feeds."""

    source: Callable[[], Iterable[Any]]
    records_in: Callable[[Any], int]
    # The records that each pass must deliver. None leaves them uncounted.
    records: int | None
    step_s_per_record: float = 0
    # A sleep overruns by this much here, which would pass for a wait on the loader.
    oversleep_s: float = 0
    # A real step runs in place of the sleep.
    step: Callable[[Any], object] | None = None
    # A pass lasts until its iterator ends, and not only until its last record.
    times_the_end: bool = False


@dataclass(frozen=True, order=True)
class Mark:
    """A moment between two batches, and what had come by then."""

    time: float
    records: int
    batches: int


class Pass:
    def __init__(self, feed: Feed, counters: SharedCounters) -> None:
        self.feed = feed
        self.counters = counters
        self.records = 0
        self.batches = 0
        self.is_done = False
        # The latest batch's step ended at this time.
        self.ready_at = counters.now()
        self.start = self.mark
        # This is the moment at which the latest batch was asked for, where `take` stopped for the clock.
        self.before_latest = self.mark
        # The iterator took this long to end, after the last batch's step.
        self.ending_s = 0.0
        # The wait for each batch so far.
        self.waits = array("d")
        # This leaves out the wait for the first batch.
        self.longest_wait_s = 0.0
        # These are the moments after the first two batches.
        self.first_marks: list[Mark] = []
        counters.cells[IN_PASS] = 1
        counters.cells[RECORDS] = 0
        self._iterator: object = iter(feed.source())
        # Each `for` calls iter() again, and a plugin's own iterator may rewind at that. A generator doesn't.
        self._batches = (batch for batch in self._iterator)

    @property
    def mark(self) -> Mark:
        return Mark(self.ready_at, self.records, self.batches)

    @property
    def latencies(self) -> list[float]:
        """Return the waits for the first two batches."""
        return self.waits[:2].tolist()

    @property
    def first_wait_s(self) -> float:
        return sum(self.waits[:1])

    def take(self, until: float) -> None:
        """Take a batch, and then more until the clock reads `until` or the last has come."""
        if self.is_done:
            return
        first_new = max(1, self.batches)
        self._take(until)
        self.longest_wait_s = max(self.longest_wait_s, max(self.waits[first_new:], default=0))

    def take_first_two(self) -> None:
        for number in (1, 2):
            self.take(until=-inf)
            if self.batches == number:
                self.first_marks.append(self.mark)

    def _take(self, until: float) -> None:
        now = self.counters.now
        cells = self.counters.cells
        records_in = self.feed.records_in
        step_s = self.feed.step_s_per_record
        step = self.feed.step
        note_wait = self.waits.append
        expected = inf if self.feed.records is None else self.feed.records
        for batch in self._batches:
            asked_at = self.ready_at
            self.ready_at = now()
            note_wait(self.ready_at - asked_at)
            size = records_in(batch)
            self.records += size
            self.batches += 1
            cells[RECORDS] = self.records
            if step_s:
                time.sleep(max(0, step_s * size - self.feed.oversleep_s))
                self.ready_at = now()
            elif step:
                step(batch)
                self.ready_at = now()
            if self.records >= expected:
                break
            if self.ready_at >= until:
                self.before_latest = Mark(asked_at, self.records - size, self.batches - 1)
                return
        if self.feed.times_the_end:
            self.ending_s = now() - self.ready_at
        self.is_done = True
        cells[IN_PASS] = 0

    def check_count(self) -> None:
        """Once the last record has come, run the iterator to its end."""
        expected = self.feed.records
        if expected is None:
            return
        if self.records < expected:
            raise Failure(
                "wrong", f"a later pass delivered {self.records:,} records, not the {expected:,} of the first"
            )
        if self.records > expected or any(map(self.feed.records_in, self._batches)):
            raise Failure("wrong", f"a later pass delivered more than the {expected:,} records of the first")

    def tear_down(self) -> None:
        self._batches.close()
        self._iterator = None
