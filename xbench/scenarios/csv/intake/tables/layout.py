"""Where a file's table starts, and what its columns are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from xbench.datasets.intake.job import Source, counted
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables import delimiters, headers
from xbench.scenarios.csv.intake.tables.headers import FirstRow, judge
from xbench.scenarios.csv.intake.tables.rows import CTRL_A, NO_DELIMITER, Dialect, Row
from xbench.scenarios.csv.intake.tables.spelling import PADDING, is_numeral


@dataclass
class Layout:
    source: Source
    dialect: Dialect
    # A name for each field, or "" where it has none.
    names: list[str]
    # The lines before the first record, the header's included.
    above: list[str]
    header: Row | None = None
    has_numbers: bool = False
    # For a shard whose columns come in another order: where the first shard's are.
    order: list[int] | None = None
    # What calls for a copy, and what was guessed.
    changes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def layouts_of(sources: Sequence[Source], spec: DataSpec) -> list[Layout]:
    """One for each file that holds any row. Their columns must agree."""
    layouts: list[Layout] = []
    for source in sources:
        if layout := _shard(source, spec, layouts[0]) if layouts else _detect(source, spec):
            layouts.append(layout)
    if not layouts:
        below = f" below line {spec.skip_rows:,}. Check --skip-rows" if spec.skip_rows else ""
        raise XbenchError(f"{spec.path} holds no records: there are no rows{below}.")
    return layouts


def _shard(source: Source, spec: DataSpec, model: Layout) -> Layout | None:
    # Most shards start as the first does, which a few lines show. Detection would take longer than reading them.
    skip = len(model.above)
    lines = delimiters.sample_of(source, spec.encoding, skip, most=0 if model.header else 3)
    table = [row.cells for row in model.dialect.rows(iter(lines[skip:]))]
    is_data = set(map(len, table)) == {len(model.names)} and judge(table[0], table[1:]) is FirstRow.DATA
    if lines[:skip] == model.above and (model.header or is_data):
        return replace(model, source=source)
    layout = _detect(source, replace(spec, header=True) if model.header else spec, model)
    if not layout or layout.names == model.names:
        return layout
    places = {name: index for index, name in enumerate(layout.names)}
    if sorted(places) == sorted(model.names) and len(places) == len(layout.names):
        layout.order = [places[name] for name in model.names]
        layout.changes.append("Some files have their columns in another order, and were matched to the first by name.")
        return layout
    if len(layout.names) != len(model.names):
        fault = f"{counted(len(layout.names), 'column')}, but {model.source.path} has {len(model.names)}"
    elif model.header:
        at = next(index for index, name in enumerate(layout.names) if name != model.names[index])
        fault = f"column {at + 1} is {layout.names[at][:60]!r}, but {model.source.path} has {model.names[at][:60]!r}"
    else:
        fault = f"this looks like a header, but {model.source.path} has none"
    raise XbenchError(
        f"{source.path}, line {len(layout.above) or 1:,}: {fault}. "
        "Give a pattern that matches the files of one table. If none has a header, pass --no-header."
    )


def _detect(source: Source, spec: DataSpec, model: Layout | None = None) -> Layout | None:
    skip = spec.skip_rows or 0
    lines = delimiters.sample_of(source, spec.encoding, skip)
    expected = model.dialect.delimiter if model else None
    delimiter = spec.delimiter or delimiters.detect(lines[skip:], spec.comment, source.path, expected)
    dialect = Dialect(delimiter, spec.quoting, spec.comment, padded=True)
    rows = _first_rows(lines, skip, dialect)
    table = [[cell.strip(PADDING) for cell in row.cells] for row in rows]
    if not any(map(any, table)):
        return None
    if not spec.delimiter and spec.skip_rows is None and (title := headers.one_column_lines(table)):
        # Where no line holds a comma, the table is in the plain dialect as it stands.
        layout = _detect(source, replace(spec, delimiter=NO_DELIMITER if "," in "".join(lines) else ","))
        remark = f"Read as one column, since the first line has no {delimiter!r}. If it is a title, pass --skip-rows"
        return layout and replace(layout, remarks=[*layout.remarks, f"{remark} {title}."])

    start, first = headers.find_start(rows, table, spec, source.path)
    top, below = rows[start], table[start + 1 :]
    layout = Layout(source, dialect, [""] * len(first), lines[: top.line - 1])
    layout.has_numbers = any(is_numeral(cell) for cells in below for cell in cells)
    if layout.above:
        change = f"Skipped {counted(len(layout.above), 'line')} above the table; --skip-rows sets how many."
        if start and len(table[start - 1]) == 1 and any(table[start - 1]):
            change += " If each line is one value, pass --delimiter none."
        layout.changes.append(change)
    if len(first) != len(top.cells):
        change = "The header was fitted to rows that are one field off, by R's row names or a delimiter at the end."
        layout.changes.append(f"{change} If it is only a title, pass --skip-rows {top.line}.")
    if _has_header(layout, first, below, spec, assume=not model and delimiter != CTRL_A):
        layout.header = top
        layout.names = first
        layout.above = lines[: rows[start + 1].line - 1] if below else lines
    layout.dialect = replace(dialect, padded=_is_padded(rows[start:], delimiter, bool(layout.header)))
    return layout


def _first_rows(lines: list[str], skip: int, dialect: Dialect) -> list[Row]:
    """Read without quoting, if stray quotes would make even lines uneven or join them."""
    rows = list(dialect.rows(iter(lines[skip:]), skip + 1))
    if dialect.quoting or not dialect.often_unquoted:
        return rows
    literal = list(replace(dialect, quoting="none").rows(iter(lines[skip:]), skip + 1))
    widths = [len(row.cells) for row in literal]
    return literal if len(set(widths)) == 1 and widths != [len(row.cells) for row in rows] else rows


def _has_header(layout: Layout, first: list[str], below: list[list[str]], spec: DataSpec, assume: bool) -> bool:
    """`assume` says whether to take the first row for one where all is text. A guess goes in the layout's remarks."""
    if spec.header is not None:
        return spec.header
    verdict = judge(first, below, spec.na or ())
    if verdict is FirstRow.UNCLEAR and assume:
        raise XbenchError(
            f"{layout.source.path}, line {len(layout.above) + 1:,}: the first row holds numbers, yet is unlike the "
            "rows below it. Pass --header if it names the columns, or --no-header if it is data."
        )
    found = verdict is FirstRow.NAMES or (verdict is FirstRow.PROBABLY_NAMES and assume)
    if not found:
        layout.remarks.append("The first row looks like data, so the columns are numbered. If not, pass --header.")
    elif verdict is FirstRow.PROBABLY_NAMES or "0" in first:
        layout.remarks.append("The first row is taken for a header. If it is data, pass --no-header.")
    return found


def _is_padded(rows: list[Row], delimiter: str, header: bool) -> bool:
    """Whether spaces surround a name, a number, or some cell in most rows. Those within quotes don't count."""
    count = 0
    for index, row in enumerate(rows):
        bare = re.sub(r'"[^"]*"', "q", row.text).rstrip("\r\n")
        if not any(space in bare for space in PADDING):
            continue
        padded = [core for cell in bare.split(delimiter) if (core := cell.strip(PADDING)) != cell and core]
        if padded and ((header and not index) or any(map(is_numeral, padded))):
            return True
        count += bool(padded)
    return count > max(1, len(rows) * 0.75)
