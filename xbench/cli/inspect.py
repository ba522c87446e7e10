"""`xbench inspect`."""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from xbench.cli import intake_flags as flags
from xbench.cli import terminal
from xbench.datasets.model import DataSpec
from xbench.workloads import CsvWorkload


def inspect(
    path: Annotated[str, typer.Argument(help="A file, folder or glob pattern.", metavar="PATH")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    max_records: flags.MaxRecords = None,
    format: flags.Format = None,
    delimiter: flags.Delimiter = None,
    header: flags.Header = None,
    encoding: flags.Encoding = None,
    skip_rows: flags.SkipRows = None,
    na: flags.Na = None,
    decimal: flags.Decimal = None,
    record_bytes: flags.RecordBytes = None,
    sub_db: flags.SubDb = None,
) -> None:
    """Say what a dataset is, and how it will be read."""
    from xbench.datasets.intake import take_in

    spec = DataSpec(
        path, None, max_records, format, delimiter, header, encoding, skip_rows, na, decimal, record_bytes, sub_db
    )
    with terminal.progress("Reading") as progress:
        dataset = take_in(spec, progress)
    facts: dict[str, Any] = {key: getattr(dataset, key) for key in ("scenario", "format", "records", "digest", "notes")}
    if isinstance(dataset.workload, CsvWorkload):
        facts |= {"columns": [asdict(column) for column in dataset.workload.columns], "head": dataset.head}
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    terminal.say(f"{dataset.name}: {dataset.format}, {dataset.records:,} records, digest {dataset.digest}")
