"""Tables. A survey reads every cell. One that is not in the plain dialect is then read again, and copied."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from xbench.datasets.intake import compression
from xbench.datasets.intake.job import Job, counted, some
from xbench.datasets.model import Dataset
from xbench.errors import XbenchError
from xbench.formats.files import open_to_write
from xbench.records import Aliases, Ledger
from xbench.scenarios.csv.intake.tables import output, rounding
from xbench.scenarios.csv.intake.tables.cells import Reader
from xbench.scenarios.csv.intake.tables.schema import Schema, decimal_mark, text_flags
from xbench.scenarios.csv.intake.tables.survey import Survey, Tally, survey_of
from xbench.scenarios.csv.workload import Column, CsvWorkload

_TOTAL = re.compile(r'[\s,;|"]*((grand |sub)?totals?|sum|summe|gesamt)\b[^,;|\t0-9]*[,;|\t ]', re.IGNORECASE)


@np.errstate(over="ignore")  # Numbers that overflow float32 get a note.
def take_in(job: Job) -> Dataset:
    survey, schema = _decide(job)
    cut = survey.columns.records == job.spec.max_records
    changes = []
    total = _total_label(job, survey)
    if total and _ends_in_sums(job, survey, schema):
        job = replace(job, spec=replace(job.spec, max_records=survey.columns.records - 1))
        survey, schema = _decide(job)
        changes.append("Dropped the last row, which holds totals. If it is a record, pass --comment none.")
    elif total:
        job.notes.append(f"A last row looks like a total, but counts as a record. To drop it, pass --comment {total}.")
    packing, repacked = compression.common([layout.source for layout in survey.layouts])
    changes += [*_changes(survey), *schema.changes(), *filter(None, [repacked])]

    tally = survey.tally_for(schema) or _tally(job, survey, schema)
    rounded = tally.midpoints.too_many
    aliases = [] if rounded else tally.midpoints.aliases()
    if rounded:
        changes.append("Many decimals lie halfway between two float32 values, and were rounded so that parsers agree.")
    if aliases:
        tally = _tally(job, survey, schema, aliases)

    types = zip(schema.named(schema.kept), schema.numbers, strict=False)
    work = CsvWorkload(
        files=[layout.source.path for layout in survey.layouts],
        columns=tuple(Column(name, "number" if is_number else "text") for name, is_number in types),
        header=bool(survey.first.header),
        delimiter=survey.first.dialect.delimiter,
        na=schema.na() or "",
        multiline=survey.reader.multiline,
        compression=packing,
    )
    if changes or cut:
        work = replace(work, files=_copy(job, survey, schema, packing, rounded), delimiter=",", na="")
    if changes:
        job.notes.extend(["Measured on a cleaned copy in the cache, the same for all backends.", *changes])
    if cut:
        job.note_cut(survey.columns.records)
    job.notes.extend(_remarks(survey, schema, tally.losses))
    dataset = job.dataset(work, work.files, survey.columns.records, tally.ledger.digest)
    return replace(dataset, aliases=aliases, cleaned=bool(changes), head=tally.head)


def _decide(job: Job) -> tuple[Survey, Schema]:
    survey = survey_of(job)
    if not survey.columns.records:
        raise XbenchError(f"{job.spec.path} holds a header but no records. If that row is data, pass --no-header.")
    decimal = job.spec.decimal or decimal_mark(survey.columns, survey.names, survey.first)
    return survey, Schema(survey.columns, survey.names, survey.first, job.spec, decimal)


def _total_label(job: Job, survey: Survey) -> str | None:
    """How a file's last row starts, quoted for the shell, if it calls itself a total."""
    for line in survey.reader.last_lines.values():
        if (label := _TOTAL.match(line)) and survey.first.has_numbers and job.spec.comment != "none":
            return shlex.quote(label[0])
    return None


def _ends_in_sums(job: Job, survey: Survey, schema: Schema) -> bool:
    """Whether, in some column, the last number is the sum of those above it."""
    sums = last = np.zeros(schema.numbers.sum())
    for block in Reader(job).blocks(survey.layouts):
        numbers = np.nan_to_num(schema.numbers_of(block).floats())
        sums = sums + numbers.sum(axis=1)
        last = numbers[:, -1]
    return survey.columns.records > 2 and bool(np.any(np.isclose(sums - last, last, rtol=1e-3) & (last != 0)))


def _changes(survey: Survey) -> Iterator[str]:
    yield from sorted(survey.reader.changes)
    for kind, count in survey.reader.dropped.items():
        is_sure = kind == "blank row" or (kind == "comment line" and survey.first.dialect.comment)
        doubt = "" if is_sure else " If such lines are records, pass --comment none."
        yield f"Dropped {counted(count, kind)}.{doubt}"
    dialects = {layout.dialect for layout in survey.layouts}
    if any(dialect.padded for dialect in dialects):
        yield "Spaces round the cells were removed."
    if len({dialect.delimiter for dialect in dialects}) > 1 or not survey.first.dialect.can_be_plain:
        yield "The delimiter was changed to a comma."


def _remarks(survey: Survey, schema: Schema, losses: rounding.Losses) -> Iterator[str]:
    yield from survey.first.remarks
    yield from schema.remarks()
    given = set(survey.first.names)
    renamed = [name for name in schema.named(schema.kept) if name not in given]
    if renamed and survey.first.header:
        yield f"Columns with an empty or repeated name are called: {some(renamed)}."
    numbers = schema.named(schema.numbers)
    for loss, chosen in (("merges distinct values", losses.merged), ("overflows", losses.overflowed)):
        if names := list(compress(numbers, chosen)):
            yield f"Numbers are float32, which {loss} in: {some(names)}. To keep them exact, pass {text_flags(names)}."


def _tally(job: Job, survey: Survey, schema: Schema, aliases: Aliases = ()) -> Tally:
    with Ledger(job.hashes) as ledger:
        tally = Tally(schema, ledger, aliases)
        for block in Reader(job).blocks(survey.layouts):
            tally.add(block, schema)
    return tally


def _copy(job: Job, survey: Survey, schema: Schema, packing: str | None, rounded: bool) -> list[str]:
    reader = Reader(job)
    is_number = schema.numbers[schema.kept]
    names = pa.array(schema.named(schema.kept))
    paths: list[str] = []
    for layout in survey.layouts:
        if not reader.left:
            break
        paths.append(job.copy_of(len(paths), "csv", packing))
        with open_to_write(paths[-1], packing) as file:
            if layout.header:
                output.write(file, names[:0], names, np.zeros_like(is_number))
            for block in reader.blocks([layout]):
                numbers = schema.numbers_of(block)
                cells = rounding.unmistakable(numbers.cells, numbers.floats().ravel()) if rounded else numbers.cells
                output.write(file, cells, schema.texts_of(block).cells, is_number)
    return paths
