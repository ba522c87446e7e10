"""Tables. A survey reads every cell, and is all that most plain tables need. Others are read again, and copied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from xbench.datasets.intake import compression
from xbench.datasets.intake.job import Job, counted
from xbench.datasets.model import Dataset
from xbench.errors import XbenchError
from xbench.formats.files import open_to_write
from xbench.records import Aliases, Ledger
from xbench.scenarios.csv.intake.tables import output, rounding, schema
from xbench.scenarios.csv.intake.tables.cells import Findings, Reader
from xbench.scenarios.csv.intake.tables.columns import Cells, ColumnSurvey, Marks, Rule
from xbench.scenarios.csv.intake.tables.layout import Layout, layouts_of
from xbench.scenarios.csv.intake.tables.schema import Schema
from xbench.scenarios.csv.workload import CsvWorkload


def take_in(job: Job) -> Dataset:
    layouts = layouts_of(job.sources, job.spec)
    first = layouts[0]
    survey = _Survey(job, layouts)
    if not survey.records:
        raise XbenchError(f"{job.spec.path} holds a header but no records. If that row is data, pass --no-header.")
    plan = schema.decide(survey.columns, first, job.spec)
    packing, repacked = compression.common([layout.source for layout in layouts])
    changes = [*_changes(layouts, survey.found), *plan.changes, *filter(None, [repacked])]

    tally = survey.tally if survey.hashed_by(plan.rules) else _read(job, layouts, plan)
    aliases = [] if tally.midpoints.too_many else tally.midpoints.aliases()
    if tally.midpoints.too_many:
        changes.append("Many decimals lie halfway between two float32 values, and were rounded so that parsers agree.")
    if aliases:
        tally = _read(job, layouts, plan, aliases)

    work = CsvWorkload(
        files=[layout.source.path for layout in layouts],
        columns=plan.columns,
        header=first.header,
        delimiter=first.delimiter,
        na=plan.na,
        multiline=survey.found.multiline,
        compression=packing,
    )
    cut = survey.records == job.spec.max_records
    if changes or cut:
        files = _copy(job, layouts, plan, packing, tally.midpoints.too_many)
        work = replace(work, files=files, delimiter=",", na="")
    if changes:
        job.notes.extend(["Measured on a cleaned copy in the cache, the same for all backends.", *changes])
    if cut:
        job.note_cut(survey.records)
    if first.header_is_guess:
        job.notes.append("The first row is taken for a header, though all is text. If it is data, pass --no-header.")
    if not first.header and job.spec.header is None:
        job.notes.append("The first row looks like data, so the columns are numbered. If it names them, pass --header.")
    job.notes.extend(plan.remarks)
    dataset = job.dataset(work, work.files, survey.records, tally.digest)
    return replace(dataset, aliases=aliases, cleaned=bool(changes), head=tally.head)


def _changes(layouts: Sequence[Layout], found: Findings) -> Iterator[str]:
    yield from sorted(found.changes)
    if above := max(layout.line - 1 for layout in layouts):
        yield f"Skipped {counted(above, 'line')} above the table; --skip-rows sets how many."
    if found.blank_rows:
        yield f"Dropped {counted(found.blank_rows, 'blank row')}."
    if len({layout.delimiter for layout in layouts}) > 1:
        yield "The files' delimiters differ, and were changed to commas."


@dataclass
class _Tally:
    digest: str = ""
    head: list[list[float | str | None]] = field(default_factory=list)
    midpoints: rounding.Midpoints = field(default_factory=rounding.Midpoints)

    def add(self, block: Sequence[Cells], ledger: Ledger, aliases: Aliases = ()) -> None:
        ledger.add(output.hashes(block, aliases))
        self.digest = ledger.digest
        if wanted := output.HEAD_ROWS - len(self.head):
            self.head += output.head(block, wanted)
        for cells in block:
            if cells.numbers is not None:
                self.midpoints.see(cells.text, cells.numbers)


class _Survey:
    """Reads every cell. It hashes them too, for as long as no later block shows that an earlier was misread."""

    def __init__(self, job: Job, layouts: Sequence[Layout]) -> None:
        self.columns = [ColumnSurvey() for _ in range(layouts[0].width)]
        self.records = 0
        self.tally = _Tally()
        self._sound = True
        # The rules that the last block was hashed by, and the marks that each column had shown by then.
        self._rules: dict[int, Rule] = {}
        self._marks: list[set[str]] = []
        reader, marks = Reader(job), Marks(job.spec.na or ())
        with Ledger(job.hashes) as ledger:
            for block in (block for layout in layouts for block in reader.blocks(layout)):
                parsed = [each.see(text, marks, self.records) for each, text in zip(self.columns, block, strict=True)]
                self.records += len(block[0])
                rules = schema.rules_for(self.columns, layouts[0], job.spec, ".")
                self._sound = self.hashed_by(rules)
                if self._sound:
                    self._rules, self._marks = rules, [set(column.marks) for column in self.columns]
                    self.tally.add([parsed[at] or rule.apply(block[at]) for at, rule in rules.items()], ledger)
        self.found = reader.found

    def hashed_by(self, rules: dict[int, Rule]) -> bool:
        """Whether these rules would give the hashes made so far."""
        if not self._sound or not self._rules:
            return self._sound
        return rules.keys() == self._rules.keys() and all(
            rules[at].decimal == old.decimal and rules[at].missing & self._marks[at] == old.missing
            for at, old in self._rules.items()
        )


def _blocks(reader: Reader, layout: Layout, plan: Schema) -> Iterator[list[Cells]]:
    for block in reader.blocks(layout):
        yield [rule.apply(block[at]) for at, rule in plan.rules.items()]


def _read(job: Job, layouts: Sequence[Layout], plan: Schema, aliases: Aliases = ()) -> _Tally:
    reader, tally = Reader(job), _Tally()
    with Ledger(job.hashes) as ledger:
        for layout in layouts:
            for block in _blocks(reader, layout, plan):
                tally.add(block, ledger, aliases)
    return tally


def _copy(job: Job, layouts: Sequence[Layout], plan: Schema, packing: str | None, rounded: bool) -> list[str]:
    def spelled(cells: Cells) -> pa.Array:
        return rounding.unmistakable(cells.text, cells.numbers) if rounded and cells.numbers is not None else cells.text

    reader, paths = Reader(job), []
    for index, layout in enumerate(layouts):
        if not reader.left:
            break
        paths.append(job.copy_of(index, "csv", packing))
        with open_to_write(paths[-1], packing) as file:
            if layout.header:
                output.write(file, [pa.array([column.name]) for column in plan.columns])
            for block in _blocks(reader, layout, plan):
                output.write(file, [spelled(cells) for cells in block])
    return paths
