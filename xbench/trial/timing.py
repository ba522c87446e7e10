"""The one timing loop, for every pipeline."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from xbench.site import linux
from xbench.trial.board import BEGAN, PASSES, RECORDS, TIMED, Board
from xbench.trial.messages import Failure, Goal, Timing

_never_torn_down: list[object] = []


@dataclass(frozen=True)
class Consumer:
    """Takes a pipeline's batches, as a training loop would."""

    source: Callable[[], Iterable[Any]]
    records_in: Callable[[Any], int]
    board: Board
    step_s_per_record: float = 0
    oversleep_s: float = 0

    def run(self, goal: Goal) -> Timing:
        timing = Timing()
        cpu, faults = linux.session_cpu_seconds(), linux.session_page_faults()
        while timing.passes < goal.passes or timing.seconds < goal.seconds:
            self._one_pass(goal, timing)
        if timing.passes == 1 and timing.seconds < goal.twice_under_s:
            self._one_pass(goal, timing)
        timing.all_cpu_seconds = linux.session_cpu_seconds() - cpu
        timing.page_faults = linux.session_page_faults() - faults
        return timing

    def _one_pass(self, goal: Goal, timing: Timing) -> None:
        cells, now, records_in, step = self.board.cells, self.board.now, self.records_in, self.step_s_per_record
        expected = goal.records
        arrivals: list[float] = []
        count = batches = watch = first_count = 0
        cpu = None
        opened, cpu_before = now(), linux.session_cpu_seconds()
        if goal.start_at is not None:
            opened += max(0, goal.start_at - time.monotonic())
            timing.late = time.monotonic() > goal.start_at
            time.sleep(max(0, goal.start_at - time.monotonic()))
        cells[BEGAN] = began = ended = first_ended = now()
        cells[PASSES] += 1

        iterator = iter(self.source())
        for batch in iterator:
            batches += 1
            count += records_in(batch)
            cells[RECORDS] = count
            if count < watch:
                continue
            # Only the first two batches and the last come this far, unless there is a step or the last is unknown.
            if cpu is not None or (expected is not None and count > expected):
                if count == expected:
                    continue
                raise Failure("wrong", f"a later pass delivered more than the {expected:,} records of the first")
            if batches <= 2:
                arrivals.append(now())
            if step:
                time.sleep(max(0, step * records_in(batch) - self.oversleep_s))
            ended = now()
            if batches == 1:
                first_ended, first_count = ended, count
            elif not step and not goal.cut_off_s:
                watch = expected or 0
            timing.cut_off = batches > 1 and count != expected and ended - began > (goal.cut_off_s or math.inf)
            if count == expected or timing.cut_off:
                cells[BEGAN] = 0
                cpu = _share(linux.session_cpu_seconds() - cpu_before, ended - began, (closed := now()) - opened)
                if timing.cut_off:
                    break
        cells[BEGAN] = 0
        if expected is not None and count != expected and not timing.cut_off:
            raise Failure("wrong", f"a later pass delivered {count:,} records, not the {expected:,} of the first")
        if cpu is None:
            closed = ended
            cpu = _share(linux.session_cpu_seconds() - cpu_before, ended - began, now() - opened)
        if (
            goal.final
            and not timing.cut_off
            and timing.passes + 1 >= goal.passes
            and timing.seconds + ended - began >= goal.seconds
        ):
            _never_torn_down.append(iterator)
        del iterator
        timing.end_of_pass_s += now() - closed

        if goal.start_at is not None:
            began = goal.start_at - (time.monotonic() - now())
        if not timing.passes and arrivals:
            timing.latencies = [arrivals[0] - began, *(second - first_ended for second in arrivals[1:])]
        timing.passes += 1
        timing.records += count
        timing.seconds += ended - began
        timing.cpu_seconds += cpu
        timing.shortest_pass_s = min(timing.shortest_pass_s, (ended - began) * (expected / count if expected else 1))
        timing.pass_start_s += arrivals[0] - began if arrivals else 0
        if batches > 2:
            timing.further_s += ended - arrivals[1]
            timing.further_batches += batches - 2
        timing.stepped_s += ended - first_ended
        timing.steps_s += step * (count - first_count)
        cells[RECORDS], cells[TIMED] = 0, timing.seconds


def oversleep() -> float:
    """How much longer than asked a sleep takes here, at the least. It would pass for a wait on the loader."""

    def one() -> float:
        began = time.monotonic()
        time.sleep(0.001)
        return time.monotonic() - began - 0.001

    return min(one() for _ in range(10))


def _share(cpu: float, pass_s: float, window_s: float) -> float:
    """Reading the CPU clocks takes time, so they span a little more than the pass."""
    return cpu * pass_s / window_s if window_s > 0 else 0
