"""`xbench matrix`."""

import shlex
import sys
from typing import Annotated, Any

import typer

from xbench.cli import intake_flags as flags
from xbench.scenarios import NAMES as SCENARIOS


def _flag(panel: str, text: str, metavar: str | None = None, name: str | None = None) -> Any:
    names = [name] if name else []
    return typer.Option(*names, help=text, metavar=metavar, show_default=False, rich_help_panel=panel)


WHAT, HOW, WHERE = "What to compare", "How to measure", "Where"
Many = list[str] | None


def matrix(
    scenarios: Annotated[Many, _flag(WHAT, f"Any of {','.join(SCENARIOS)}. Default: all.", "NAMES")] = None,
    backends: Annotated[Many, _flag(WHAT, "Names or plugin files. Default: all that are installed.", "NAMES")] = None,
    pipelines: Annotated[Many, _flag(WHAT, "Patterns, such as 'torch/*'.", "PATTERNS")] = None,
    preset: Annotated[str | None, _flag(WHAT, "quick, standard (the default), classic or publish.", "NAME")] = None,
    set: Annotated[Many, _flag(WHAT, "Change or sweep a setting; 'xbench list' names them.", "KEY=V1,V2")] = None,
    study: Annotated[str | None, _flag(WHAT, "Take choices from a TOML file. Flags override it.", "FILE")] = None,
    data: Annotated[Many, _flag(WHAT, "Your own file, folder or glob, in place of generated data.", "PATH")] = None,
    baseline: Annotated[str | None, _flag(HOW, "Give ratios to this, not to the fastest.", "BACKEND/PIPELINE")] = None,
    rounds: Annotated[int | None, _flag(HOW, "Timed trials of each entry. A verdict needs 5.", "N")] = None,
    seconds: Annotated[float | None, _flag(HOW, "An entry's least timed work in a trial.", "S")] = None,
    best_seconds: Annotated[float | None, _flag(HOW, "The same, for one that may be its backend's best.", "S")] = None,
    budget: Annotated[str | None, _flag(HOW, "Fit the whole run to this time, such as 90s or 10m.", "TIME")] = None,
    method: Annotated[str | None, _flag(HOW, "auto takes turns where that is fair; solo never does.", "NAME")] = None,
    cpus: Annotated[int | None, _flag(HOW, "Hold every trial to this many CPUs.", "N")] = None,
    timeout: Annotated[float | None, _flag(HOW, "Give up on a trial after this long with no batch (120).", "S")] = None,
    seed: Annotated[int | None, _flag(HOW, "For generated data, shuffling and the order of trials (0).", "N")] = None,
    python: Annotated[Many, _flag(WHERE, "Run a backend in another environment.", "BACKEND=PATH")] = None,
    tpu: Annotated[str | None, _flag(WHERE, "Stream to a real TPU: grpc://HOST:PORT or local.", "ADDRESS")] = None,
    allow_open_ports: Annotated[
        bool, _flag(WHERE, "Let other machines reach TensorFlow's servers if need be.", name="--allow-open-ports")
    ] = False,
    scheduler: Annotated[str | None, _flag(WHERE, "Spread the cases over a Dask cluster.", "ADDRESS")] = None,
    out: Annotated[str | None, _flag(WHERE, "The run folder. Default: a new one in reports/.", "DIR")] = None,
    resume: Annotated[bool, _flag(WHERE, "Go on with the run in --out.", name="--resume")] = False,
    dry_run: Annotated[bool, _flag(WHAT, "Print the entries, the disk and the time needed.", name="--dry-run")] = False,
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
) -> None:
    """Run the pipelines on the same work, and write a report."""
    # A switch that is off was not given, and must not override a study file.
    choices = {key: value for key, value in locals().items() if value is not False or key == "header"}

    from xbench import api, launch
    from xbench.cli import watching
    from xbench.results.model import FAULTS

    chosen = api.study_of(choices)
    with watching.Printer() as printer:
        if chosen.dry_run:
            watching.print_forecast(launch.forecast(chosen, printer), chosen.budget)
            return
        run = launch.measure(chosen, _repeatable(sys.argv[1:]), printer)
    watching.print_paths(api.report(run))
    if run.summary["status"].isin(FAULTS).any():
        raise typer.Exit(1)


def _repeatable(words: list[str]) -> str:
    """The command without its folder, which a second run could not have."""
    kept = ["xbench"]
    remaining = iter(words)
    for word in remaining:
        if word == "--out":
            next(remaining)
        elif word != "--resume" and not word.startswith("--out="):
            kept.append(word)
    return shlex.join(kept)
