"""What a trial can be asked to time, and what it answers. All times leave out the spells in which it was frozen."""

from array import array
from dataclasses import dataclass, field
from math import inf

from xbench.results.model import Arrival, Span


@dataclass(frozen=True)
class Goal:
    """A goal asks for at least `seconds` of timed work, in a stretch or in whole passes."""

    seconds: float
    in_whole_passes: bool = False
    # A pass that is still going this long after its first batch is cut off there.
    limit_s: float = inf
    # The first pass is timed apart, and only the later ones count.
    skips_first_pass: bool = False
    # The data is a sample, so its one pass is only a part, even if it ends.
    reads_a_sample: bool = False
    # A stretch, or a pass that is cut off, also lasts this many times its longest wait, so as to hold several bursts.
    waits_to_cover: int = 4
    # All ranks start at this time, on the monotonic clock.
    start_at: float | None = None


@dataclass
class Timing:
    """What a trial measured for one goal."""

    span: Span
    # The time and the records so far, at some of the batches. The time between passes is left out.
    arrivals: list[Arrival] = field(default_factory=list)
    records: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    # The part of `cpu_seconds` that the consumer's own process used.
    main_cpu_seconds: float = 0
    page_faults: float = 0
    # The passes that were timed from their start, and the sum of their waits for a first batch.
    passes: int = 0
    pass_start_s: float = 0
    # The time and the number of the batches after a pass's second.
    further_s: float = 0
    further_batches: int = 0
    # The waits for a batch, without a pass's first.
    waits: "array[float]" = field(default_factory=lambda: array("d"))
    # The time that follows a pass's first step, and the steps within it.
    stepped_s: float = 0
    steps_s: float = 0

    # The rest describe the goal's first pass, counted or not: its first two waits, and its length if it ended.
    latencies: list[float] = field(default_factory=list)
    first_pass_s: float | None = None
    end_of_pass_s: float | None = None
    # The CPU time of the whole call, with the waits between passes.
    all_cpu_seconds: float = 0
    # The call came after its `start_at`.
    late: bool = False
    # Its own process kept several threads busy, on enough CPUs for an autotuner to have a choice.
    may_tune_itself: bool = False

    @property
    def cores(self) -> float:
        return self.cpu_seconds / self.seconds

    def extend(self, later: "Timing") -> None:
        """Add the timed work that followed."""
        self.span = later.span
        self.arrivals += [(self.seconds + seconds, self.records + records) for seconds, records in later.arrivals]
        self.waits += later.waits
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(later, name))


_SUMS = (
    *("records", "seconds", "cpu_seconds", "main_cpu_seconds", "page_faults", "passes", "pass_start_s"),
    *("further_s", "further_batches", "stepped_s", "steps_s"),
)
