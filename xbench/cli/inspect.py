"""`xbench inspect`."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from xbench.cli import intake_flags as flags
from xbench.cli import terminal
from xbench.datasets.model import Dataset, DataSpec
from xbench.scenarios.csv.workload import CsvWorkload
from xbench.scenarios.db.workload import DbWorkload
from xbench.scenarios.stream.workload import StreamWorkload

_MOST_COLUMNS = 40
_CELL_CHARACTERS = 24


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
    # Importing pyarrow would slow every other command's start.
    from xbench.datasets.intake import take_in

    spec = DataSpec(
        path, None, max_records, format, delimiter, header, encoding, skip_rows, na, decimal, record_bytes, sub_db
    )
    with terminal.progress("Reading") as progress:
        dataset = take_in(spec, progress)
    if as_json:
        print(json.dumps(_for_json(dataset), indent=2))
        return
    terminal.say(dataset.name, "bold")
    for label, fact in _facts(dataset):
        terminal.say(f"  {label:<10}{fact}")
    _show_fields(dataset)
    if dataset.notes:
        terminal.say("\nNotes", "bold")
    for note in dataset.notes:
        terminal.say(f"  {note}")


def _for_json(dataset: Dataset) -> dict[str, Any]:
    facts = {key: getattr(dataset, key) for key in ("scenario", "format", "records", "digest", "notes")}
    if isinstance(dataset.workload, CsvWorkload):
        facts |= {"columns": [asdict(column) for column in dataset.workload.columns], "head": dataset.head}
    return facts


def _facts(dataset: Dataset) -> Iterator[tuple[str, str]]:
    work, count = dataset.workload, len(dataset.files)
    yield "scenario", dataset.scenario
    yield "format", ", ".join([dataset.format, *_details(dataset)])
    yield "records", f"{dataset.records:,}"
    if isinstance(work, CsvWorkload):
        numbers = sum(column.type == "number" for column in work.columns)
        yield "columns", f"{len(work.columns):,} ({numbers:,} number, {len(work.columns) - numbers:,} text)"
    yield "size", f"{terminal.size(dataset.size_bytes)} in {count:,} file{'' if count == 1 else 's'}"
    folder = os.path.dirname(dataset.hashes)
    yield "read", f"from a copy in {folder}" if dataset.files[0].startswith(folder) else "in place"
    yield "digest", dataset.digest


def _details(dataset: Dataset) -> Iterator[str]:
    work = dataset.workload
    if isinstance(work, CsvWorkload | StreamWorkload) and work.compression:
        yield work.compression
    if isinstance(work, CsvWorkload):
        yield f"delimiter {work.delimiter!r}"
        yield "with a header" if work.header else "no header"
        if work.multiline:
            yield "line breaks within cells"
    if isinstance(work, StreamWorkload) and work.record_bytes:
        yield f"{work.record_bytes:,} bytes a record"
    if isinstance(work, DbWorkload) and work.sub_db:
        yield f"sub-database {work.sub_db}"


def _show_fields(dataset: Dataset) -> None:
    """A row for each column or feature, since a wide table would not fit across the screen."""
    work = dataset.workload
    if isinstance(work, CsvWorkload):
        headers = ["column", "type", "first values"]
        values = (", ".join(map(_cell, cells)) for cells in zip(*dataset.head, strict=True))
        rows = [[column.name, column.type, first] for column, first in zip(work.columns, values, strict=True)]
    elif isinstance(work, StreamWorkload) and work.features:
        headers = ["feature", "type", "length"]
        rows = [[feature.name, feature.type, f"{feature.length:,}"] for feature in work.features]
    else:
        return
    terminal.say()
    terminal.table(headers, rows[:_MOST_COLUMNS], right=["length"])
    if len(rows) > _MOST_COLUMNS:
        terminal.say(f"... and {len(rows) - _MOST_COLUMNS:,} more.")


def _cell(value: float | str | None) -> str:
    if value is None or value == "":
        return "(missing)"
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    shown = value if len(value) <= _CELL_CHARACTERS else value[: _CELL_CHARACTERS - 3] + "..."
    # Quotes show where a cell ends, when it holds the comma that divides these.
    return repr(shown) if "," in shown or "\n" in shown or shown != shown.strip() else shown
