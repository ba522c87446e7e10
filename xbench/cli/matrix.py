"""`xbench matrix`."""

from typing import Annotated

from xbench.cli import intake_flags as flags
from xbench.cli import run_flags as shared
from xbench.cli.run_flags import HOW, WHAT, WHERE, Many, flag
from xbench.scenarios import NAMES as SCENARIOS


def matrix(
    scenarios: Annotated[Many, flag(WHAT, f"Any of {','.join(SCENARIOS)}. Default: all.", "NAMES")] = None,
    backends: Annotated[Many, flag(WHAT, "Names or plugin files. Default: all that are installed.", "NAMES")] = None,
    pipelines: Annotated[Many, flag(WHAT, "Patterns, such as 'torch/*'.", "PATTERNS")] = None,
    preset: Annotated[str | None, flag(WHAT, "quick, standard (default), classic, storage or publish.", "NAME")] = None,
    set: Annotated[Many, flag(WHAT, "Change or sweep a setting; 'xbench list' names them.", "KEY=V1,V2")] = None,
    step: shared.Step = None,
    study: shared.StudyFile = None,
    data: Annotated[Many, flag(WHAT, "Your own file, folder or glob, in place of generated data.", "PATH")] = None,
    baseline: Annotated[str | None, flag(HOW, "Give ratios to this, not to the fastest.", "BACKEND/PIPELINE")] = None,
    rounds: shared.Rounds = None,
    seconds: shared.Seconds = None,
    best_seconds: Annotated[float | None, flag(HOW, "The same, for one that may be its backend's best.", "S")] = None,
    pass_seconds: shared.PassSeconds = None,
    budget: shared.Budget = None,
    method: shared.Method = None,
    cpus: shared.Cpus = None,
    timeout: shared.Timeout = None,
    seed: shared.Seed = None,
    python: Annotated[Many, flag(WHERE, "Run a backend in another environment.", "BACKEND=PATH")] = None,
    tpu: Annotated[str | None, flag(WHERE, "Stream to a real TPU: grpc://HOST:PORT or local.", "ADDRESS")] = None,
    allow_open_ports: Annotated[
        bool, flag(WHERE, "Let other machines reach TensorFlow's servers if need be.", name="--allow-open-ports")
    ] = False,
    scheduler: shared.Scheduler = None,
    title: shared.Title = None,
    show_source: shared.ShowSource = False,
    out: shared.Out = None,
    resume: shared.Resume = False,
    dry_run: shared.DryRun = False,
    max_records: flags.MaxRecords = None,
    format: flags.Format = None,
    delimiter: flags.Delimiter = None,
    quoting: flags.Quoting = None,
    comment: flags.Comment = None,
    text: flags.Text = None,
    header: flags.Header = None,
    encoding: flags.Encoding = None,
    skip_rows: flags.SkipRows = None,
    na: flags.Na = None,
    decimal: flags.Decimal = None,
    record_bytes: flags.RecordBytes = None,
    sub_db: flags.SubDb = None,
    select: flags.Select = None,
    labels: flags.Labels = None,
) -> None:
    """Run the pipelines on the same work, and write a report."""
    shared.carry_out(shared.study_of(locals()))
