"""One entry's timed trial, uninterrupted: one process, or one for each rank."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from typing import Any

from xbench.results.model import Case, Entry, Trial
from xbench.site import figures
from xbench.site.site import Site
from xbench.trial.messages import Built, Failure, Goal, Timing

# Of a pass's figures, those that add up over ranks. For the rest the slowest rank counts.
_SHARED_OUT = ("records", "cpu_seconds", "all_cpu_seconds", "page_faults", "stepped_s", "steps_s", "further_batches")
_ADDED_UP = [
    field.name for field in fields(Timing) if field.name not in ("shortest_pass_s", "latencies", "late", "cut_off")
]


@dataclass(frozen=True)
class Rank:
    site: Site
    handle: int


def measure(
    sites: Sequence[Site], case: Case, entry: Entry, blank: Trial, records: int, seconds: float, drain: int | None
) -> Trial:
    """`sites` has a machine for each rank. Raises the entry's `Failure`."""
    is_cold = case.settings["cache"] == "cold"
    with ExitStack() as trials:
        ranks = []
        for number, site in enumerate(sites):
            ranks.append(Rank(site, site.start(case, entry, number)))
            trials.callback(site.stop, ranks[-1].handle)
        if is_cold:
            _evict(ranks, case, built=False)
        built: Built = max((rank.site.call(rank.handle, "build") for rank in ranks), key=lambda each: each.build_s)
        if len(ranks) == 1 and not is_cold:
            warm, _ = sites[0].time(ranks[0].handle, figures.warm_up(case, records, seconds))
            timing, load = sites[0].time(ranks[0].handle, Goal(records, seconds=seconds, final=True))
            line = figures.timed(blank, built, warm, timing, load)
        else:
            line = _pass_by_pass(_Starter(ranks, case, records), blank, built, seconds)
        return replace(line, drain_s=sites[0].call(ranks[0].handle, "drain", drain) if drain else None)


class _Starter:
    """Runs single passes: each cold if need be, and of all ranks from one moment."""

    def __init__(self, ranks: Sequence[Rank], case: Case, records: int) -> None:
        self.ranks, self.case, self.records = ranks, case, records
        began = time.monotonic()
        self.offsets = [_clock_offset(rank.site) for rank in ranks]
        # Time enough for the order to reach every rank, going by how long those calls took.
        self.notice_s = 0.002 + time.monotonic() - began

    def one_pass(self) -> list[Timing]:
        while True:
            if self.case.settings["cache"] == "cold":
                _evict(self.ranks, self.case, built=True)
            if len(self.ranks) == 1:
                return [self.ranks[0].site.call(self.ranks[0].handle, "time", Goal(self.records))]
            start = time.monotonic() + self.notice_s
            for rank, offset in zip(self.ranks, self.offsets, strict=True):
                rank.site.ask_time(rank.handle, Goal(None, start_at=start + offset))
            timings: list[Timing] = [rank.site.answer(rank.handle) for rank in self.ranks]
            if (count := sum(each.records for each in timings)) != self.records:
                raise Failure("wrong", f"in a later pass the ranks delivered {count:,} records, not {self.records:,}")
            if not any(each.late for each in timings):
                return timings
            # A rank that heard of the start too late would be charged for the delay.
            self.notice_s *= 4


def _pass_by_pass(starter: _Starter, blank: Trial, built: Built, seconds: float) -> Trial:
    warm, total = _as_one(starter.one_pass()), Timing()
    rank_seconds = [0.0] * len(starter.ranks)
    while not total.passes or total.seconds < seconds:
        timings = starter.one_pass()
        rank_seconds = [so_far + each.seconds for so_far, each in zip(rank_seconds, timings, strict=True)]
        joint = _as_one(timings)
        total = replace(total, **{name: getattr(total, name) + getattr(joint, name) for name in _ADDED_UP})
    line = figures.timed(blank, built, warm, total, None)
    if len(timings) == 1:
        return line
    return replace(line, rank_records=[each.records for each in timings], rank_seconds=rank_seconds)


def _as_one(timings: Sequence[Timing]) -> Timing:
    slowest = max(timings, key=lambda each: each.seconds)
    sums: dict[str, Any] = {name: sum(getattr(each, name) for each in timings) for name in _SHARED_OUT}
    return replace(slowest, latencies=max(each.latencies for each in timings), **sums)


def _clock_offset(site: Site) -> float:
    """How far a machine's monotonic clock is ahead of ours, from the quickest of a few round trips."""
    trips = [(time.monotonic(), site.clock(), time.monotonic()) for _ in range(3)]
    sent, theirs, back = min(trips, key=lambda trip: trip[2] - trip[0])
    return theirs - (sent + back) / 2


def _evict(ranks: Sequence[Rank], case: Case, built: bool) -> None:
    """Pages that a trial has mapped can be let go of in place. Its workers' go only with the workers."""
    for remedy in ("release", "rebuild") if built else ("release",):
        for rank in ranks:
            rank.site.call(rank.handle, remedy)
        if all(site.evict(case) for site in dict.fromkeys(rank.site for rank in ranks)):
            return
    raise Failure("unsupported", "the data could not be evicted from the page cache, so no figure would be cold")
