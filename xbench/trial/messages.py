"""What the runner, a host and a trial say to each other."""

from dataclasses import dataclass, field

from xbench.records import Aliases
from xbench.results.model import Status
from xbench.scenarios.workload import Workload


@dataclass(frozen=True)
class Spec:
    """Asks a host to fork a trial."""

    scenario: str
    pipeline: str
    workload: Workload
    aliases: Aliases
    scratch: str
    # The real paths of the dataset's files.
    files: list[str]
    builds_each_pass: bool = False
    step_ms: float = 0
    # It starts servers, which may be reachable from other machines only with `allow_open_ports`.
    servers: bool = False
    tpu: str | None = None
    allow_open_ports: bool = False

    @property
    def hashes(self) -> str:
        """The file to which an untimed pass writes each record's hash."""
        return f"{self.scratch}/hashes"


@dataclass(frozen=True)
class End:
    """Asks a host to kill a trial and all that it started. The answer is the trial's wait status."""

    pid: int


@dataclass(frozen=True)
class Call:
    """Asks a trial to run a method of its `Subject`. The answer is the result, or a `Failure`."""

    method: str
    arguments: tuple[object, ...] = ()


class Failure(Exception):
    """Ends an entry, and no other."""

    def __init__(self, status: Status, reason: str, ends_run: bool = False) -> None:
        super().__init__(status, reason, ends_run)
        self.status: Status = status
        self.reason = reason
        self.ends_run = ends_run


class Checkpoint:
    """A proof waits while the runner samples its memory."""


@dataclass(frozen=True)
class Built:
    start_s: float
    build_s: float


@dataclass
class Delivery:
    """What an untimed pass delivered."""

    records: int = 0
    digest: str = ""
    # A digest that depends on the order.
    order: str = ""
    batches: int = 0
    short_batches: int = 0
    largest_batch: int = 0
    containers: str = ""
    # False: it was cut off, far past the dataset's size.
    ended: bool = True
    # What was wrong with the batch at which it stopped, if it stopped at one.
    malformed: str = ""


@dataclass(frozen=True)
class Goal:
    """Asks for timed passes, until there have been `passes` of them and they have taken `seconds`."""

    # In each pass. None for a rank, whose share the runner checks.
    records: int | None
    passes: int = 1
    seconds: float = 0
    # A common start, on the monotonic clock.
    start_at: float | None = None
    # The trial ends after these, so the last iterator's teardown, seconds long in TensorFlow, need not be waited for.
    final: bool = False
    # For a warm-up or a probe: give up a pass that has gone on for this long.
    cut_off_s: float | None = None
    # For a warm-up: a first pass that is shorter than this gets a second.
    twice_under_s: float = 0


@dataclass
class Timing:
    """Sums over passes. All times leave out the spells in which the trial was frozen."""

    passes: int = 0
    records: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    shortest_pass_s: float = float("inf")
    pass_start_s: float = 0
    end_of_pass_s: float = 0
    further_s: float = 0
    further_batches: int = 0
    # From the end of each pass's first step to the end of its last, and the simulated steps within that.
    stepped_s: float = 0
    steps_s: float = 0
    # Of the first pass: from its start to its first batch, and on to its second.
    latencies: list[float] = field(default_factory=list)
    # With the waits between passes.
    all_cpu_seconds: float = 0
    page_faults: int = 0
    # The order came after its `start_at`.
    late: bool = False
    # The pass was given up, and `shortest_pass_s` is an extrapolation.
    cut_off: bool = False

    @property
    def cores(self) -> float:
        return self.cpu_seconds / self.seconds
