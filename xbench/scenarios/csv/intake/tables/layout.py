"""Where a file's table starts, and how its rows are laid out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xbench import limits
from xbench.datasets.intake.job import Source, counted
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables import delimiters, headers, spelling
from xbench.scenarios.csv.intake.tables.headers import FirstRow
from xbench.scenarios.csv.intake.tables.rows import Row

_GLANCE_LINES = 5


@dataclass(frozen=True)
class Layout:
    source: Source
    delimiter: str
    # Spaces round the cells belong to the layout, not to the text.
    padded: bool
    # The table's first row: its line, its offset in UTF-8, and its cells.
    line: int
    offset: int
    first_row: list[str]
    header: bool
    header_is_guess: bool = False

    @property
    def width(self) -> int:
        return len(self.first_row)


def layouts_of(sources: Sequence[Source], spec: DataSpec) -> list[Layout]:
    """One for each file that holds any row. Their columns must agree."""
    layouts: list[Layout] = []
    for source in sources:
        model = layouts[0] if layouts else None
        if layout := (model and _laid_out_like(model, source, spec)) or _detect(source, spec, model):
            layouts.append(layout)
    if not layouts:
        below = f" below line {spec.skip_rows:,}. Check --skip-rows" if spec.skip_rows else ""
        raise XbenchError(f"{spec.path} holds no records: there are no rows{below}.")
    return layouts


def _laid_out_like(model: Layout, source: Source, spec: DataSpec) -> Layout | None:
    """Most shards start as the first does, which a few lines show. Detection would take longer than reading them."""
    sample = delimiters.sample_of(source, spec.encoding, spec.skip_rows or 0, most=_GLANCE_LINES)
    rows = sample.rows(model.delimiter)
    cells = [[cell.strip(spelling.PADDING) for cell in row.cells or ()] for row in rows]
    if not cells or any(len(row) != model.width for row in cells[:2]):
        return None
    if model.header:
        alike = cells[0] == model.first_row
    else:
        alike = headers.judge(cells[0], [row for row in cells[1:] if len(row) == model.width]) is FirstRow.DATA
    padded = model.padded or _is_padded(rows[:1], model.delimiter, model.header)
    return (
        replace(model, source=source, padded=padded, line=rows[0].line, offset=sample.skipped_bytes) if alike else None
    )


def _detect(source: Source, spec: DataSpec, model: Layout | None) -> Layout | None:
    sample = delimiters.sample_of(source, spec.encoding, spec.skip_rows or 0)
    delimiter = spec.delimiter or delimiters.detect(sample, source.path, model.delimiter if model else None)
    rows = sample.rows(delimiter)
    cells = [[cell.strip(spelling.PADDING) for cell in row.cells or row.text.split(delimiter)] for row in rows]
    cells = [each if row.text.strip() else [] for row, each in zip(rows, cells, strict=True)]
    if not any(map(any, cells)):
        return None
    start = _start(rows, cells, spec, source)
    first, place = cells[start], f"{source.path}, line {rows[start].line:,}"
    if len(first) > limits.COLUMNS:
        raise XbenchError(
            f"{place}: {len(first):,} columns are past the limit of {limits.COLUMNS:,}. "
            "Pass --format text to read whole lines."
        )
    given = set(spec.na or ())
    table = [["" if cell in given else cell for cell in row] for row in cells[start:] if len(row) == len(first)]
    if model:
        header, verdict = model.header, None
        _check_agreement(first, model, place)
        if not header and spec.header is None and headers.judge(table[0], table[1:]) is FirstRow.NAMES:
            raise XbenchError(
                f"{place}: this looks like a header, but {model.source.path} has none. If it is data, pass --no-header."
            )
    else:
        verdict = headers.judge(table[0], table[1:]) if spec.header is None else None
        if verdict is FirstRow.UNCLEAR:
            raise XbenchError(
                f"{place}: the first row holds numbers, yet is unlike the rows below it. "
                "Pass --header if it names the columns, --no-header if it is data, or --skip-rows if it is a title."
            )
        header = bool(spec.header) or verdict in (FirstRow.NAMES, FirstRow.PROBABLY_NAMES)
    offset = sample.skipped_bytes + sum(len(row.text.encode()) for row in rows[:start])
    padded = _is_padded(rows[start:], delimiter, header)
    return Layout(
        source, delimiter, padded, rows[start].line, offset, first, header, verdict is FirstRow.PROBABLY_NAMES
    )


def _start(rows: list[Row], cells: list[list[str]], spec: DataSpec, source: Source) -> int:
    """The index of the table's first row."""
    filled = [index for index, row in enumerate(cells) if any(row)]
    if spec.skip_rows is not None:
        return filled[0]
    uncommented = [cells[index] for index in filled if not cells[index][0].startswith("#")]
    width = delimiters.usual_width([row for row in uncommented if len(row) > 1] or uncommented)
    if sum(len(row) == width for row in uncommented) * 5 < len(uncommented):
        return filled[0]
    start = max(filled[0], headers.title_rows(cells, width, spec.header))
    above = cells[start - 1] if start else []
    if not any(above) or above[0].startswith(("#", "sep=")):
        return start
    # Only a header below it shows that a row is a title. Otherwise it may be a header or a record of the wrong width.
    verdict = headers.judge(cells[start], [row for row in cells[start + 1 :] if len(row) == width])
    if verdict is FirstRow.NAMES or len(above) == width:
        return start
    if len(above) == 1 and (spec.header or (verdict is FirstRow.PROBABLY_NAMES and spec.header is None)):
        return start
    raise XbenchError(
        f"{source.path}, line {rows[start].line:,}: {counted(width, 'field')}, but line {rows[start - 1].line:,} has "
        f"{len(above):,}. If the table starts here, pass --skip-rows {rows[start].line - 1}; "
        "otherwise mend the row, or pass --delimiter."
    )


def _check_agreement(first: list[str], model: Layout, place: str) -> None:
    remedy = "Give a pattern that matches the files of one table."
    if len(first) != model.width:
        raise XbenchError(
            f"{place}: {counted(len(first), 'column')}, but {model.source.path} has {model.width}. {remedy}"
        )
    for number, (name, expected) in enumerate(zip(first, model.first_row, strict=True), 1):
        if model.header and name != expected:
            raise XbenchError(
                f"{place}: column {number} is {name[:60]!r}, but in {model.source.path} it is {expected[:60]!r}. "
                f"{remedy} If they have no header, pass --no-header."
            )


def _is_padded(rows: list[Row], delimiter: str, header: bool) -> bool:
    """Whether spaces surround a name, a number, or some cell in most rows. Those within quotes don't count."""
    count = 0
    for index, row in enumerate(rows):
        bare = re.sub(r'"[^"]*"', "q", row.text).rstrip("\r\n").split(delimiter)
        padded = [core for cell in bare if (core := cell.strip(spelling.PADDING)) != cell and core]
        if padded and ((header and not index) or any(map(spelling.is_numeral, padded))):
            return True
        count += bool(padded)
    return count > max(1, len(rows) * 0.75)
