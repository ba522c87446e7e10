"""The first reading of a table, which is all that most plain ones need."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from xbench import limits
from xbench.datasets.intake.job import Job
from xbench.errors import XbenchError, unknown
from xbench.records import Aliases, Ledger
from xbench.scenarios.csv.intake.tables import headers, output, rounding
from xbench.scenarios.csv.intake.tables.block import Block, Floats, Mask
from xbench.scenarios.csv.intake.tables.cells import Reader
from xbench.scenarios.csv.intake.tables.columns import Columns, Marks
from xbench.scenarios.csv.intake.tables.layout import layouts_of
from xbench.scenarios.csv.intake.tables.schema import Schema
from xbench.scenarios.csv.intake.tables.strays import BadRow

_HEAD_ROWS = 5


class Tally:
    """Hashes a table's values, and keeps what else is wanted of them."""

    def __init__(self, schema: Schema, ledger: Ledger, aliases: Aliases = ()) -> None:
        self.ledger = ledger
        self.head: list[list[float | str | None]] = []
        self.midpoints = rounding.Midpoints()
        self.losses = rounding.Losses(int(schema.numbers.sum()))
        self._aliases = aliases

    def add(self, block: Block, schema: Schema, parsed: tuple[Block, Floats] | None = None) -> None:
        spelled = parsed[0] if parsed else schema.numbers_of(block)
        numbers = parsed[1] if parsed else spelled.floats()
        texts = schema.texts_of(block)
        self.ledger.add(output.hashes(numbers, texts, self._aliases))
        if wanted := _HEAD_ROWS - len(self.head):
            self.head += output.head(numbers, texts, schema.numbers[schema.kept], wanted)
        risky = rounding.at_risk(spelled, numbers)
        if risky.any():
            self.midpoints.see(spelled.cells, numbers.ravel())
            self.losses.see(spelled, numbers, risky)


class Survey:
    """Reads every cell. It hashes them too, for as long as no later block shows that an earlier was misread."""

    def __init__(self, job: Job, quoting: str | None) -> None:
        self.layouts = layouts_of(job.sources, replace(job.spec, quoting=quoting))
        self.first = self.layouts[0]
        if len(self.first.names) > limits.COLUMNS:
            raise XbenchError(
                f"{self.first.source.path}: {len(self.first.names):,} columns are past the limit of "
                f"{limits.COLUMNS:,}. Pass --format text to read whole lines."
            )
        self.names = headers.column_names(self.first.names)
        self.columns = Columns(_chosen(job.spec.text or (), self.names), Marks(job.spec.na or ()))
        self.reader = Reader(job)
        self._tally: Tally | None = None
        # The schema that the last block was hashed by, and the marks that each column had shown by then.
        self._hashed_by: tuple[Schema, Mask] | None = None
        with Ledger(job.hashes) as ledger:
            for block in self.reader.blocks(self.layouts):
                parsed = self.columns.see(block)
                schema = Schema(self.columns, self.names, self.first, job.spec, ".")
                self._tally = self.tally_for(schema) if self._hashed_by else Tally(schema, ledger)
                self._hashed_by = schema, self.columns.marked.copy()
                if self._tally:
                    is_parsed = np.array_equal(schema.numbers, self.columns.plain)
                    self._tally.add(block, schema, parsed if is_parsed else None)

    def tally_for(self, schema: Schema) -> Tally | None:
        """The survey's own, if this schema would give the hashes made so far."""
        if not self._hashed_by:
            return None
        old, marked = self._hashed_by
        same_types = np.array_equal([schema.numbers, schema.texts], [old.numbers, old.texts])
        same_marks = np.array_equal(schema.missing & marked, old.missing)
        return self._tally if same_types and same_marks and schema.decimal == old.decimal else None


def survey_of(job: Job) -> Survey:
    """With the quoting that was asked for, or else the likeliest in which all the rows fit."""
    try:
        survey = Survey(job, job.spec.quoting)
    except BadRow as error:
        for quoting in () if job.spec.quoting else error.quotings:
            with suppress(BadRow):
                return Survey(job, quoting)
        raise
    if job.spec.quoting or not (survey.reader.multiline or survey.reader.literal_quotes):
        return survey
    # Two stray quotes, some rows apart, look like one quoted cell. Then the rows also fit without quoting.
    unquoted = [replace(layout, dialect=replace(layout.dialect, quoting="none")) for layout in survey.layouts]
    with suppress(BadRow):
        for _ in Reader(job).blocks(unquoted):
            pass
        if survey.first.dialect.often_unquoted:
            survey = Survey(job, "none")
            survey.first.remarks.append("Quotes are read as ordinary characters. If not, pass --quoting rfc.")
        elif survey.reader.multiline:
            survey.first.remarks.append("Some quoted cells span lines. If each line is a record, pass --quoting none.")
    return survey


def _chosen(asked: Sequence[str], names: list[str]) -> Mask:
    """Each item is a name, or several with commas between."""
    known = set(names)
    chosen: set[str] = set()
    for item in asked:
        chosen.update([item] if item in known else map(str.strip, item.split(",")))
    if chosen - known:
        raise unknown("column", min(chosen - known), names)
    return np.array([name in chosen for name in names])
