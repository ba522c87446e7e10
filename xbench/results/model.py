"""What a run folder stores: `Manifest` is run.json, and each `Trial` a line of trials.jsonl.

Users keep these files. A field may be added, with a default; any other change needs a new FORMAT_VERSION and a
migration in `folder.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from xbench.core.errors import Status
from xbench.core.settings import Value

# Format 2 has windows, whose rate a reader of format 1 would work out wrongly. Format 1 reads as it is.
FORMAT_VERSION = 2

# What a trial timed: a stretch of data that is alike throughout, whole passes, or the leading part of a pass.
Span = Literal["stretch", "passes", "part"]
# The seconds and the records so far, as a batch came.
Arrival = tuple[float, int]
Agreement = Literal["reference", "records", "distribution", "unproven", "different"]
FAULTS = ("wrong", "failed", "timeout")


def _key(backend: str, environment: str) -> str:
    if environment:
        return f"{backend}@{environment}"
    return backend


@dataclass(frozen=True)
class PipelineInfo:
    scenario: str
    name: str
    label: str
    supports: list[str]
    solo: bool
    doc: str
    source: str
    # The keys of those of its backend's `helpers` that it uses.
    helpers: list[str]
    # The standard and quick presets run only the standard pipelines.
    standard: bool = True
    # The arguments that a user's loader takes by keyword, with "**" if it takes any.
    parameters: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class BackendInfo:
    """What a host found. With a `problem` it could not load the backend, whose entries then have that `status`."""

    name: str
    # This is "1", "2" and so on, where --python gives one backend several environments.
    environment: str = ""
    status: Status = "ok"
    problem: str = ""
    caveat: str = ""
    drains: bool = False
    pipelines: list[PipelineInfo] = field(default_factory=list)
    # The source of the functions and classes that pipelines use, by qualified name.
    helpers: dict[str, str] = field(default_factory=dict)
    # The versions of Python, and of each installed library that the import loaded.
    versions: dict[str, str] = field(default_factory=dict)
    import_s: float | None = None
    import_memory_mb: float | None = None
    # A digest of its own files, and of the modules beside them that it imports.
    source_digest: str = ""
    # It ships with xbench. Any other backend's source is its owner's, and is stored only with --show-source.
    is_built_in: bool = False
    # The `problem` without the text of any exception. None in runs that were stored before it was recorded.
    public_problem: str | None = None
    # A built-in backend has a digest of each of its modules, and of the readers that it shares, by the module's name.
    module_digests: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return _key(self.name, self.environment)

    def pipeline(self, scenario: str, name: str) -> PipelineInfo | None:
        for pipeline in self.pipelines:
            if pipeline.scenario == scenario and pipeline.name == name:
                return pipeline
        return None


@dataclass(frozen=True)
class Entry:
    # The name is unique in its case, as in "torch/arrow_workers:2". An "@2" after it names an environment.
    name: str
    backend: str
    pipeline: str
    label: str
    # This is None where the pipeline has no such setting.
    workers: int | None
    environment: str = ""
    supports: list[str] = field(default_factory=list)
    solo: bool = False
    # The entry of which this is a second copy, to show what the method makes of no difference.
    control_of: str = ""
    # The status is other than ok where the plan already shows that it can't run.
    status: Status = "ok"
    reason: str = ""
    # A user's loader is called with these arguments. The size of its batches is known once it has been read.
    arguments: dict[str, Any] = field(default_factory=dict)
    batch_size: int | None = None
    # The `reason` without the text of any exception. None where there is no reason, or the run did not record it.
    public_reason: str | None = None

    @classmethod
    def of_unloaded(cls, backend: BackendInfo) -> Self:
        """Make the one entry that stands for a backend that did not load."""
        return cls(
            name=backend.key,
            backend=backend.name,
            pipeline="",
            label="",
            workers=None,
            environment=backend.environment,
            status=backend.status,
            reason=backend.problem,
            public_reason=backend.public_problem,
        )

    @property
    def host(self) -> str:
        return _key(self.backend, self.environment)

    @property
    def has_servers(self) -> bool:
        return "placement" in self.supports


@dataclass(frozen=True)
class Case:
    # The name is unique in its run, as in "csv dtype=float columns=64".
    name: str
    scenario: str
    # These are all the settings but `workers`. Those that shape generated data are absent for a user's.
    settings: dict[str, Value]
    entries: list[Entry]
    # An index into the study's data, or None for generated data.
    data: int | None = None
    # The classic preset's question, 1 to 5, that this case answers.
    question: int | None = None
    notes: list[str] = field(default_factory=list)
    # A pass is also timed inside each framework's own runtime.
    drained: bool = False
    # On large data, an untimed pass may stop after about this many records. None proves everything.
    proof_records: int | None = None
    # The user's training step, as FILE.py:FUNCTION without its folder. Empty for none.
    step: str = ""

    @property
    def batch_size(self) -> int:
        return int(self.settings.get("batch_size", 1))

    @property
    def epochs(self) -> int:
        return int(self.settings.get("epochs", 1))

    @property
    def ranks(self) -> int:
        return int(self.settings.get("ranks", 1))

    @property
    def step_ms(self) -> float:
        return float(self.settings.get("step_ms", 0))

    @property
    def has_step(self) -> bool:
        """Tell whether a training step, real or simulated, follows each batch."""
        return bool(self.step or self.step_ms)

    @property
    def has_generated_records(self) -> bool:
        return self.data is None and "epochs" in self.settings

    @property
    def stands_for_a_long_epoch(self) -> bool:
        """Tell whether its data is generated records, which may be repeated to make a long epoch."""
        return self.has_generated_records and not (self.is_cold or self.is_slow)

    @property
    def is_cold(self) -> bool:
        """Tell whether its data is evicted from the page cache. Slow storage has a cache of its own."""
        return self.settings.get("cache") == "cold" and not self.is_slow

    @property
    def latency_ms(self) -> float:
        return float(self.settings.get("latency_ms", 0))

    @property
    def bandwidth(self) -> int:
        return int(self.settings.get("bandwidth", 0))

    @property
    def is_slow(self) -> bool:
        """Tell whether its data is read through the emulator of slow storage."""
        return bool(self.latency_ms or self.bandwidth)

    @property
    def on_cluster(self) -> bool:
        return self.settings.get("placement") == "cluster"


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    format: str
    records: int
    digest: str
    size_bytes: int
    files: int
    notes: list[str] = field(default_factory=list)
    # The names of a record's columns, by their type.
    columns: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Machine:
    # The name is "local", or on a cluster "machine 1", "machine 2" and so on. It is never a host name.
    name: str
    cpu: str
    cpus: int
    cpus_used: int
    memory_gb: float
    system: str
    # Variables that move timings: MALLOC_*, OMP_NUM_THREADS and the like.
    variables: dict[str, str] = field(default_factory=dict)
    # A hash by which a resumed run knows a cluster's machine again.
    fingerprint: str = ""
    # The limits of a container or a job, if it has any. The quota is in CPUs.
    cpu_quota: float | None = None
    memory_limit_gb: float | None = None
    gpus: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StepInfo:
    """The user's training step."""

    # FILE.py:FUNCTION, without its folder.
    name: str
    # A digest of its file and of the modules beside it that it imports.
    source_digest: str
    # The text of its file, which is stored only with --show-source.
    source: str = ""


@dataclass(frozen=True)
class PipelineAudit:
    """The results of three of `xbench audit`'s checks on a pipeline."""

    pipeline: str
    data: str
    ranks: str
    steps: str
    resume: str
    resume_detail: str


@dataclass(frozen=True)
class Manifest:
    format_version: int
    # The command that repeats the run, with the paths that the user gave.
    command: str
    started: str
    seed: int
    rounds: int
    seconds: float
    preset: str
    baseline: str | None
    # The study, as study.toml holds it.
    study: dict[str, Any]
    plan: list[Case]
    backends: list[BackendInfo]
    machines: list[Machine]
    # The versions of xbench, of Python, and of the libraries that read and judge.
    versions: dict[str, str]
    # Each case's data, by the case's name. On a cluster, it is known once the case has begun.
    datasets: dict[str, DatasetInfo]
    step: StepInfo | None = None
    # The reference run has these, for the pipelines that it recommends.
    audits: list[PipelineAudit] = field(default_factory=list)

    def backend_of(self, entry: Entry) -> BackendInfo | None:
        for backend in self.backends:
            if backend.key == entry.host:
                return backend
        return None


@dataclass(frozen=True)
class Placement:
    """Evidence of where a cluster pipeline did its work, over one pass."""

    iterator_device: str
    # The bytes that each job read: "coordinator", "worker", and "client" for the consumer's own process.
    bytes_read: dict[str, int]


@dataclass(frozen=True)
class Pilot:
    """What decides how an entry is timed. It is no part of the results."""

    # The time from iter() to the first batch, and the rate from there on.
    start_s: float
    records_per_s: float
    records_per_s_in_turns: float | None = None
    # It may be its backend's best, and so gets more time.
    leads: bool = False
    # The data is evicted from the page cache before each pass.
    evicts: bool = False
    # The length of its timed work. If it made whole passes, these are the times for the first and for a later one.
    timed_s: float = 0
    first_pass_s: float | None = None
    pass_s: float | None = None
    # The first pass of each trial is left out of the rate, since it is short or the later ones differ.
    skips_first_pass: bool = False
    # The rounds that the case gets, which are fewer than the run's where its trials are long.
    rounds: int | None = None
    build_s: float = 0
    # Its pass was cut off, and its rounds are drawn from all the data: from so many files that a new order of them is
    # fair, or from a sample of so many records.
    spans_many_files: bool = False
    sample_records: int | None = None
    # The busiest of its readers may have this many times the share of the real data that it has of the sample.
    hidden_imbalance: float | None = None
    # Its pass was cut off, and its memory had grown steadily by this many bytes, as it does while a cache fills.
    growth_bytes: int | None = None

    # Only runs of xbench 1.1 have these.
    long_wait_s: float = 0.0
    cycle_s: float = 0.0
    most_repeats: int = 1
    needs_whole_passes: bool = False
    is_endless: bool = False


@dataclass(frozen=True)
class HotLine:
    """A line of the user's code, and its share of the profile's samples in that code."""

    file: str
    line: int
    code: str
    share: float


@dataclass(frozen=True)
class Trial:
    """A `proof` is untimed, a `probe` is an entry's pilot, and `timed` trials make up the rounds."""

    case: str
    entry: str
    kind: Literal["proof", "probe", "timed"]
    status: Status = "ok"
    reason: str = ""
    # The `reason` without the text of any exception. None where there is no reason, or the run did not record it.
    public_reason: str | None = None
    machine: str = "local"
    # The records in one pass, of all ranks together.
    records: int | None = None

    # A proof has these.
    digest: str | None = None
    containers: str | None = None
    peak_memory_mb: float | None = None
    mapped_memory_mb: float | None = None
    placement: Placement | None = None
    # How its worker processes began, if it has any: fork, forkserver or spawn.
    start_method: str = ""

    # A probe has these.
    cores_alone: float | None = None
    cores_in_turns: float | None = None

    # A timed trial has these, and a probe has the method too. Rounds count from 1.
    round: int | None = None
    method: Literal["turns", "solo"] | None = None
    # The reason why the case is not in turns.
    method_reason: str = ""
    # The records that were timed, over `records`: a window may hold a fraction of a pass.
    passes: float | None = None
    # The length of the window, or of all passes, each from iter() to its last record.
    seconds: float | None = None
    cpu_seconds: float | None = None
    page_faults: int | None = None
    start_s: float | None = None
    build_s: float | None = None
    first_batch_s: float | None = None
    second_batch_s: float | None = None
    further_batch_s: float | None = None
    # The mean times from iter() to a timed pass's first batch, and from a warm-up's last record to its end.
    pass_start_s: float | None = None
    end_of_pass_s: float | None = None
    utilisation: float | None = None
    # Each rank's records in a pass, and its seconds over all passes.
    rank_records: list[int] | None = None
    rank_seconds: list[float] | None = None
    # The time for one pass inside the framework's own runtime.
    drain_s: float | None = None
    # The cores that other programs used meanwhile.
    other_load: float | None = None

    # The rest came with format 2. A proof has the records that it hashed, and those of any slice that it proved.
    checked_records: int | None = None
    slice_records: int | None = None
    untimed_pass_s: float | None = None
    mixing: float | None = None
    # It reads its source again in each epoch of a pass.
    repeatable: bool | None = None
    # A probe has these.
    pilot: Pilot | None = None
    # A timed trial has these.
    measured: Literal["passes", "window"] | None = None
    # The time for `records`, where it is an estimate and not `seconds` over `passes`.
    pass_s: float | None = None
    # The median and the 99th percentile wait for a batch, a pass's first left out.
    wait_median_s: float | None = None
    wait_p99_s: float | None = None
    # The part of `cpu_seconds` that the consumer's own process used.
    main_cpu_seconds: float | None = None
    # The rate and the cores of a real step by itself, on batches that are replayed.
    step_records_per_s: float | None = None
    step_cores: float | None = None

    # The proof of a user's loader has these.
    agreement: Agreement | None = None
    agreement_detail: str | None = None
    # This quotes values, and is never published.
    agreement_example: str | None = None
    # Each note is a clause about the loader.
    notes: list[str] | None = None
    batch_size: int | None = None
    # The number of its processes, beside the consumer's.
    processes: int | None = None
    is_endless: bool | None = None
    hot_lines: list[HotLine] | None = None
    # Where its records are rows of token ids: the mean tokens in a row, and the share of positions that are padding.
    tokens_per_record: float | None = None
    padding: float | None = None

    # Since xbench 1.2, a timed trial's rate is worked out from these. It has `is_endless` if its pass's end is unknown.
    span: Span | None = None
    arrivals: list[Arrival] | None = None

    # A timed trial on slow storage has these. The first two leave out what was read while the entry was built.
    requests_per_record: float | None = None
    read_bytes_per_record: float | None = None
    build_read_bytes: int | None = None
    # The cores that the emulator used, and the share of the bandwidth that was used.
    emulator_cores: float | None = None
    bandwidth_used: float | None = None


def planned_rounds(trials: Iterable[Trial], rounds: int) -> int:
    """Return the rounds that a case with these trials gets, in a run of so many."""
    for trial in trials:
        if trial.pilot and trial.pilot.rounds:
            return trial.pilot.rounds
    return rounds
