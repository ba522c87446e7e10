"""Where a file's table starts, and what its columns are called."""

import re
from dataclasses import dataclass, field, replace
from itertools import chain

from xbench.core.dataset import DataSpec
from xbench.core.errors import XbenchError
from xbench.core.words import counted
from xbench.datasets.intake.job import Source, some
from xbench.scenarios.csv.intake.tables import delimiters, headers, text
from xbench.scenarios.csv.intake.tables.headers import Cells, FirstRow
from xbench.scenarios.csv.intake.tables.rows import CTRL_A, NO_DELIMITER, Dialect, Row
from xbench.scenarios.csv.intake.tables.spelling import PADDING, is_numeral


@dataclass
class Layout:
    """How one file's table is written, as its first lines show."""

    source: Source
    dialect: Dialect
    # Each field has a name here, which is "" if the file gives it none.
    names: list[str]
    # These lines come before the first record. They include the header and any row of units.
    above: list[str]
    has_numbers: bool
    header: Row | None = None
    units: Row | None = None
    # If this shard's columns come in another order, this is where it has each of the first shard's.
    order: list[int] | None = None
    # Changes are notes on what only a copy can mend, and remarks are notes on what was guessed.
    changes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def layouts_of(sources: list[Source], spec: DataSpec) -> list[Layout]:
    """Return a layout for each file that holds any row. Raise XbenchError if their columns differ."""
    layouts: list[Layout] = []
    for source in sources:
        layout = _shard(source, spec, layouts[0]) if layouts else _detect(source, spec)
        if layout:
            layouts.append(layout)
    if not layouts:
        advice = " Check --skip-rows." if spec.skip_rows else ""
        raise XbenchError(f"{spec.path} holds no records.{advice}")
    return layouts


def _shard(source: Source, spec: DataSpec, model: Layout) -> Layout | None:
    """Return the layout of a further file, given `model`, that of the first. Return None if it holds no row."""
    # Most shards start as the first does, and detection would take longer than reading them.
    if _starts_like(model, source, spec):
        return replace(model, source=source)
    if model.header:
        spec = replace(spec, header=True)
    layout = _detect(source, spec, model.dialect.delimiter)
    if not layout or layout.names == model.names:
        return layout
    places = {name: index for index, name in enumerate(layout.names)}
    if sorted(places) != sorted(model.names) or len(places) != len(layout.names):
        unshared = some(name[:60] for name in sorted(set(places) ^ set(model.names)) if name)
        raise XbenchError(
            f"{source.path}, line {len(layout.above) or 1:,}: its {counted(len(layout.names), 'column')} differ from "
            f"the {len(model.names)} of {model.source.path} (names in only one: {unshared or 'none'}). "
            "Give a pattern that matches the files of one table. If none has a header, pass --no-header."
        )
    layout.changes.append("Some files have their columns in another order, and were matched to the first by name.")
    return replace(layout, order=[places[name] for name in model.names])


def _starts_like(model: Layout, source: Source, spec: DataSpec) -> bool:
    skip = len(model.above)
    lines = text.first_lines(source, spec.encoding, skip, most=0 if model.header else 3)
    if lines[:skip] != model.above:
        return False
    if model.header:
        return True
    table = [row.cells for row in model.dialect.rows(iter(lines[skip:]))]
    widths = set(map(len, table))
    return widths == {len(model.names)} and headers.judge(table) is FirstRow.DATA


def _detect(source: Source, spec: DataSpec, first_delimiter: str | None = None) -> Layout | None:
    """Work out a file's layout, or return None if it holds no row.

    `first_delimiter` is that of the dataset's first file, if this is another.
    """
    skip = spec.skip_rows or 0
    lines = text.first_lines(source, spec.encoding, skip)
    delimiter = spec.delimiter or delimiters.detect(lines[skip:], spec.comment, source.path, first_delimiter)
    dialect = Dialect(delimiter, spec.quoting, spec.comment)
    rows = dialect.first_rows(lines[skip:], skip + 1)
    table = list(map(_trimmed, rows))
    if not any(map(any, table)):
        return None

    start = headers.title_rows(table, spec.header)
    is_title_guessed = start > 0 and not spec.delimiter and spec.skip_rows is None
    if is_title_guessed and headers.is_one_column(table[:start], table[start:]):
        remark = f"Read as one column, since line 1 has no {delimiter!r}. If it is a title, pass --skip-rows {start}."
        return _as_one_column(source, spec, lines, remark)

    start, first = _first_row(rows, table, start, spec, source.path)
    top = rows[start]
    below = table[start + 1 :]
    has_numbers = any(map(is_numeral, chain.from_iterable(below)))
    layout = Layout(source, dialect, names=[""] * len(first), above=lines[: top.line - 1], has_numbers=has_numbers)
    if layout.above:
        change = f"Skipped {counted(len(layout.above), 'line')} above the table; --skip-rows sets how many."
        layout.changes.append(f"{change} If each line is one value, pass --delimiter none.")
    if len(first) != len(top.cells):
        change = "The header was fitted to rows that are one field off, by R's row names or a delimiter at the end."
        layout.changes.append(f"{change} If it is only a title, pass --skip-rows {top.line}.")
    if not dialect.can_be_plain or first_delimiter not in (None, delimiter):
        layout.changes.append("The delimiter was changed to a comma.")

    # Hive, which divides fields with Ctrl-A, writes no header.
    expects_header = not first_delimiter and delimiter != CTRL_A
    if _has_header(layout, [first, *below], spec, expects_header):
        layout.header = top
        layout.names = first
        layout.units = _units(rows[start + 1 :], first, spec)
        last = layout.units or top
        following = next((row for row in rows if row.line > last.line), None)
        layout.above = lines[: following.line - 1] if following else lines
    if layout.units:
        layout.changes.append("Dropped the row of units below the header. If it is a record, pass --comment none.")
    if _is_padded(rows[start:], delimiter, bool(layout.header)):
        layout.changes.append("Spaces round the cells were removed.")
    else:
        layout.dialect = replace(dialect, padded=False)
    return layout


def _trimmed(row: Row) -> Cells:
    return [cell.strip(PADDING) for cell in row.cells]


def _units(rows: list[Row], header: Cells, spec: DataSpec) -> Row | None:
    """Return the first of the rows below a header, if it holds units."""
    filled = [row for row in rows if any(_trimmed(row))]
    if not filled or len(filled[0].cells) != len(header) or spec.comment == "none":
        return None
    first, *rest = map(_trimmed, filled)
    # Where files were joined, the header recurs with the units below it.
    if header in rest:
        rest = rest[: rest.index(header)]
    return filled[0] if headers.holds_units(first, rest, spec.na or ()) else None


def _as_one_column(source: Source, spec: DataSpec, lines: list[str], remark: str) -> Layout | None:
    # Where no line holds a comma, the table is in the plain dialect as it stands.
    delimiter = NO_DELIMITER if "," in "".join(lines) else ","
    layout = _detect(source, replace(spec, delimiter=delimiter))
    if layout:
        layout.remarks.append(remark)
    return layout


def _first_row(rows: list[Row], table: list[Cells], start: int, spec: DataSpec, path: str) -> tuple[int, Cells]:
    """Return the index and cells of the table's first row. That is `start`, if the rows above it are a title."""
    top = headers.leading_blank_rows(table)
    first = table[start]
    above = table[start - 1]
    # A row of another width just above may be a title, a header or a broken record. Only names below it show a title.
    is_doubtful = start > top and _is_of_another_width(above, first)
    verdict = headers.judge(table[start:]) if is_doubtful else FirstRow.NAMES
    if verdict is not FirstRow.NAMES and spec.header is not False:
        are_both_quoted = rows[start - 1].text[0] == rows[start].text[0] == '"'
        fitted = headers.fitted(above, table[start:], are_both_quoted)
        if fitted and (spec.header or headers.judge([fitted, *table[start:]]) is not FirstRow.DATA):
            return start - 1, fitted
    if spec.skip_rows is not None:
        return top, table[top]
    if headers.may_be_header_above_units(table, start, spec.na or ()):
        upper = next(rows[index] for index in reversed(range(start)) if any(table[index]))
        raise XbenchError(
            f"{path}, line {upper.line:,} may be the header, above a row of units on line {rows[start].line:,}, or "
            f"only a title. If it is the header, pass --skip-rows {upper.line - 1}. "
            f"If it is a title, pass --skip-rows {rows[start].line - 1}."
        )
    if verdict is FirstRow.NAMES:
        return start, first
    may_be_header = verdict is FirstRow.WORDS if spec.header is None else spec.header
    if len(above) == 1 and may_be_header:
        return start, first
    line = rows[start].line - 1
    raise XbenchError(
        f"{path}, line {line + 1:,}: {counted(len(first), 'field')}, but line {line:,} has {len(above):,}. If that is "
        f"the header, give it a name for each field. If it is only a title, pass --skip-rows {line}. "
        "If each line is one value, pass --delimiter none."
    )


def _is_of_another_width(row: Cells, model: Cells) -> bool:
    """Return whether the row differs in width from `model`, and is not blank, a comment or Excel's `sep=` line."""
    if not any(row) or row[0].startswith(("#", "sep=")):
        return False
    return len(row) != len(model)


def _has_header(layout: Layout, table: list[Cells], spec: DataSpec, expects_header: bool) -> bool:
    """Return whether the first row is a header, and add any guess to the layout's remarks.

    `expects_header` settles it where the table is all text.
    """
    if spec.header is not None:
        return spec.header
    verdict = headers.judge(table, spec.na or ())
    if verdict is FirstRow.UNCLEAR and expects_header:
        raise XbenchError(
            f"{layout.source.path}, line {len(layout.above) + 1:,}: the first row holds numbers, yet is unlike the "
            "rows below it. Pass --header if it names the columns, or --no-header if it is data."
        )
    is_assumed = verdict is FirstRow.WORDS and expects_header
    if verdict is not FirstRow.NAMES and not is_assumed:
        layout.remarks.append("The first row looks like data, so the columns are numbered. If not, pass --header.")
        return False
    if is_assumed or "0" in table[0]:
        layout.remarks.append("The first row is taken for a header. If it is data, pass --no-header.")
    return True


def _is_padded(rows: list[Row], delimiter: str, has_header: bool) -> bool:
    """Return whether spaces surround a column's name, a number, or some cell in most rows."""
    if has_header and _padded_cells(rows[0], delimiter):
        return True
    padded_rows = 0
    for row in rows:
        padded = _padded_cells(row, delimiter)
        if any(map(is_numeral, padded)):
            return True
        padded_rows += bool(padded)
    return padded_rows > max(1, len(rows) * 0.75)


def _padded_cells(row: Row, delimiter: str) -> Cells:
    """Return, trimmed, the cells that have spaces round them. Spaces within quotes don't count."""
    unquoted = re.sub(r'"[^"]*"', "q", row.text).rstrip("\r\n")
    padded = []
    for cell in unquoted.split(delimiter):
        trimmed = cell.strip(PADDING)
        if trimmed and trimmed != cell:
            padded.append(trimmed)
    return padded
