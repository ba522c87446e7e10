"""Times a pipeline by noting when its batches arrive. docs/method.md gives the rule and its reasons."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace

from xbench.core import linux
from xbench.trial.counters import EARLIER_RECORDS, IN_PASS, PASSES, SharedCounters
from xbench.trial.goals import Goal, Timing
from xbench.trial.passes import Feed, Mark, Pass

# A stretch follows a warm-up of this long, or as long as the first batch took, which uses up what was made meanwhile.
WARM_UP_S = 0.08
# A first wait may be a burst that comes again. Beyond this it is start-up, such as a spawned worker's import.
LONGEST_FIRST_BURST_S = 0.5
# A process that uses more cores than this, on more CPUs than this, may be tuning its threads as it goes.
_ONE_THREAD_CORES = 1.5
FEW_CPUS = 2
# Its warm-up lasts this long. tf.data tunes at intervals that double from 10 ms, and so has then done so seven times.
SETTLING_S = 1.3
# An arrival is noted about this many times in a stretch, or before a pass's limit.
_ARRIVALS = 40
_LEAST_SPACING_S = 0.001
# Long waits put off a pass's limit, but not beyond this.
_LONGEST_PATIENCE_S = 30
_MOST_WAITS = 10_000


class CpuMeter:
    """A meter measures the cores that the trial's processes have used since it was made."""

    def __init__(self, counters: SharedCounters) -> None:
        self.counters = counters
        self._began = counters.now()
        self._cpu_s = linux.session_cpu_seconds()
        self._main_cpu_s = time.process_time()
        self._page_faults = linux.session_page_faults()

    def skip_idle_time(self) -> None:
        self._began = self.counters.now()

    def charge(self, timing: Timing) -> None:
        """Give a timing the CPU time that its seconds take at these cores, and the page faults."""
        main_cpu_s = time.process_time() - self._main_cpu_s
        cpu_s = linux.session_cpu_seconds() - self._cpu_s
        elapsed_s = self.counters.now() - self._began
        if elapsed_s > 0:
            timing.cpu_seconds = cpu_s * timing.seconds / elapsed_s
            timing.main_cpu_seconds = main_cpu_s * timing.seconds / elapsed_s
        timing.page_faults = linux.session_page_faults() - self._page_faults


class Consumer:
    """A consumer takes batches as a training loop would. A pass stays under way from one stretch to the next."""

    def __init__(self, feed: Feed, counters: SharedCounters) -> None:
        self.feed = feed
        self.counters = counters
        self._pass: Pass | None = None
        self._meter = CpuMeter(counters)
        self._is_warm = False
        self._was_late = False

    def warm_up(self, goal: Goal) -> None:
        """Take what must not be interrupted: a pass's first two batches, and before a stretch, the warm-up."""
        current = self._begin_pass(goal.start_at)
        if current.latencies and not goal.in_whole_passes:
            self._warm_up_stretch(current, goal)
        self._is_warm = True

    def _warm_up_stretch(self, current: Pass, goal: Goal) -> None:
        first_batch_at = current.first_marks[0].time
        began = current.ready_at
        meter = CpuMeter(self.counters)
        if current.first_wait_s > LONGEST_FIRST_BURST_S:
            _wait_for_workers(current)
        else:
            current.take(until=first_batch_at + max(min(goal.seconds, WARM_UP_S), current.first_wait_s))
        warm_up = Timing("stretch", seconds=current.ready_at - began)
        meter.charge(warm_up)
        if goal.seconds and _may_tune_itself(warm_up):
            current.take(until=first_batch_at + SETTLING_S)

    def run(self, goal: Goal) -> Timing:
        """Time a goal, after its warm-up if that has not been asked for."""
        cpu_s = linux.session_cpu_seconds()
        goes_on = self._pass is not None and not goal.in_whole_passes and goal.start_at is None
        if not (self._is_warm or goes_on):
            self.warm_up(goal)
        self._is_warm = False
        assert self._pass
        latencies = self._pass.latencies
        self.counters.cells[IN_PASS] = not self._pass.is_done

        measure = self._time_passes if goal.in_whole_passes else self._time_stretch
        timing = measure(self._pass, goal)
        timing.latencies = latencies
        timing.late = self._was_late
        timing.may_tune_itself = _may_tune_itself(timing)
        timing.waits = timing.waits[:: max(1, math.ceil(len(timing.waits) / _MOST_WAITS))]
        timing.all_cpu_seconds = linux.session_cpu_seconds() - cpu_s
        return timing

    def abandon_pass(self) -> None:
        self.counters.cells[IN_PASS] = 0
        if self._pass:
            self.counters.cells[EARLIER_RECORDS] += self._pass.records
            self._pass.tear_down()
        self._pass = None

    def _begin_pass(self, start_at: float | None = None) -> Pass:
        self.abandon_pass()
        self._meter = CpuMeter(self.counters)
        if start_at is not None:
            self._was_late = time.monotonic() > start_at
            time.sleep(max(0, start_at - time.monotonic()))
            self._meter.skip_idle_time()
        self.counters.cells[PASSES] += 1
        self._pass = Pass(self.feed, self.counters)
        self._pass.take_first_two()
        return self._pass

    def _time_stretch(self, current: Pass, goal: Goal) -> Timing:
        """Go on from where the pass stands, and begin another if it ends."""
        timing = Timing("stretch")
        opened = current.mark
        self._meter = CpuMeter(self.counters)

        def length_s() -> float:
            burst_s = max(min(current.first_wait_s, LONGEST_FIRST_BURST_S), current.longest_wait_s)
            return max(goal.seconds, goal.waits_to_cover * burst_s)

        def closes_at() -> float:
            return opened.time + length_s() - timing.seconds

        while True:
            timing.extend(self._follow(current, opened, closes_at, length_s() / _ARRIVALS))
            if not current.is_done:
                break
            current.check_count()
            if not current.records or (timing.records and timing.seconds >= length_s()):
                break
            current = self._begin_pass()
            opened = current.start
        timing.span = "stretch"
        return timing

    def _time_passes(self, current: Pass, goal: Goal) -> Timing:
        """Finish the pass that has begun, and make more until enough are counted or one is cut off."""
        first = self._finish_pass(current, goal)
        if goal.reads_a_sample:
            first.span = "part"
        if first.span == "part":
            return first
        timing = Timing("passes", first_pass_s=first.seconds)
        if not goal.skips_first_pass:
            timing.extend(first)

        # The last pass's iterator is left as it is, since TensorFlow takes seconds to tear one down.
        while first.records and timing.span == "passes":
            if timing.passes and timing.seconds >= goal.seconds:
                break
            self.abandon_pass()
            if timing.end_of_pass_s is None:
                timing.end_of_pass_s = self.counters.now() - current.ready_at
            timing.extend(self._finish_pass(self._begin_pass(), goal))
        return timing

    def _finish_pass(self, current: Pass, goal: Goal) -> Timing:
        def cut_at() -> float:
            burst_s = max(current.first_wait_s, current.longest_wait_s)
            patience_s = min(goal.waits_to_cover * burst_s, _LONGEST_PATIENCE_S)
            return current.first_marks[0].time + max(goal.limit_s, patience_s)

        spacing_s = min(goal.limit_s, _LONGEST_PATIENCE_S) / _ARRIVALS
        timing = self._follow(current, current.start, cut_at, spacing_s, before_waits=True)
        if current.is_done:
            current.check_count()
        return timing

    def _follow(
        self, current: Pass, opened: Mark, stops_at: Callable[[], float], spacing_s: float, before_waits: bool = False
    ) -> Timing:
        """Take batches until the pass ends or the clock reads `stops_at()`, and time them from `opened` on.

        The clock runs out mostly in a long wait. With `before_waits`, the arrival before that wait is noted, so that a
        part isn't charged for a burst of which it took only one batch.
        """
        marks = [opened]
        if opened == current.start:
            marks = current.first_marks[:1]
        while not current.is_done:
            current.take(until=min(stops_at(), current.ready_at + max(spacing_s, _LEAST_SPACING_S)))
            if current.is_done:
                break
            marks.append(current.before_latest if before_waits else current.mark)
            if current.ready_at >= stops_at():
                break
        end = replace(current.mark, time=current.ready_at + current.ending_s)
        if current.is_done and marks[-1:] != [end]:
            marks.append(end)

        timing = Timing("passes" if current.is_done else "part")
        timing.arrivals = [(mark.time - opened.time, mark.records - opened.records) for mark in marks]
        timing.seconds, timing.records = timing.arrivals[-1]
        self._meter.charge(timing)
        if opened == current.start:
            timing.passes = 1
            timing.pass_start_s = current.first_wait_s
        if current.first_marks:
            self._add_batches(timing, current, opened)
        return timing

    def _add_batches(self, timing: Timing, current: Pass, opened: Mark) -> None:
        """Add the waits and steps that came after both `opened` and the pass's first batch."""
        first = max(opened, current.first_marks[0])
        second = max(opened, current.first_marks[-1])
        last = current.mark
        timing.waits = current.waits[first.batches : last.batches]
        timing.stepped_s = last.time - first.time
        timing.steps_s = self.feed.step_s_per_record * (last.records - first.records)
        if self.feed.step:
            timing.steps_s = timing.stepped_s - sum(timing.waits)
        timing.further_s = last.time - second.time
        timing.further_batches = last.batches - second.batches


def _wait_for_workers(current: Pass) -> None:
    """Go on after a slow start until as long again brings no new process, since workers may start one after another."""
    processes = 0
    while (latest := len(linux.session(os.getsid(0)))) > processes:
        processes = latest
        current.take(until=current.ready_at + current.first_wait_s)
    # The waits for those workers were no bursts.
    current.longest_wait_s = 0


def _may_tune_itself(timing: Timing) -> bool:
    is_threaded = timing.main_cpu_seconds > _ONE_THREAD_CORES * timing.seconds
    return is_threaded and len(linux.usable_cpus()) > FEW_CPUS


def oversleep() -> float:
    """Measure the least time by which a sleep overruns here."""
    overruns = []
    for _ in range(10):
        began = time.monotonic()
        time.sleep(0.001)
        overruns.append(time.monotonic() - began - 0.001)
    return min(overruns)
