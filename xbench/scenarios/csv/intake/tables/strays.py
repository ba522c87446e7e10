"""The rows below the header that are no records: those to drop, and those to refuse."""

import re
import shlex

import pyarrow as pa
import pyarrow.compute as pc

from xbench.datasets.intake.job import counted
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables.layout import Layout
from xbench.scenarios.csv.intake.tables.rows import Row, is_blank
from xbench.scenarios.csv.intake.tables.spelling import PADDING, is_numeral


class BadRow(XbenchError):
    # Those that might make sense of it, likeliest first.
    quotings: tuple[str, ...] = ()


def kind_of(row: Row, layout: Layout) -> str | None:
    """What the row is, if it is to be dropped."""
    if not row.cells:
        return "comment line"
    # In a table of one column, "" is a missing cell.
    if is_blank(row.cells) and not (len(layout.names) == 1 and '"' in row.text):
        return "blank row"
    if layout.dialect.comment == "none":
        return None
    if row.text[0] == "#" and not layout.dialect.comment:
        is_prose = " " in row.cells[0] and layout.has_numbers and not any(is_numeral(c.strip()) for c in row.cells)
        if is_prose or len(row.cells) != len(layout.names):
            return "comment line"
    if layout.header and row.text.strip("\ufeff\r\n") == layout.header.text.strip("\r\n"):
        return "repeated header" if _stands_out(layout) else None
    return None


def _stands_out(layout: Layout) -> bool:
    """Whether no record would equal the header, as one can in a list of words, or among whole numbers."""
    return (len(layout.names) > 1 or layout.has_numbers) and not all(map(is_numeral, layout.names))


def may_be_in(table: pa.Table, text: bytes, layout: Layout) -> bool:
    """Whether `kind_of` should see these rows."""
    if layout.dialect.comment not in (None, "none") and str(layout.dialect.comment).encode() in text:
        return True
    if b"#" in text and pc.any(pc.match_substring_regex(table[0], "^#.* ")).as_py():
        return True
    if layout.header and layout.header.text.rstrip("\r\n").encode() in text and _stands_out(layout):
        return True
    blank = pa.scalar(True)
    for column in table.columns:
        blank = pc.and_(blank, pc.equal(pc.binary_length(pc.utf8_ltrim(column, PADDING)), 0))
        if not pc.any(blank).as_py():
            return False
    return True


def check_record(row: Row, layout: Layout) -> None:
    if len(row.cells) == len(layout.names) and not row.broken and "\\" not in row.text:
        return
    dialect = layout.dialect
    escaped = '\\"' in row.text and bool(re.search(f'(^|{re.escape(dialect.delimiter)}) *"', row.text))
    # A line such as "Hi" she said can be read as it stands.
    is_literal = not dialect.quoting and row.text.count('"') % 2 == 0 and len(row.text.splitlines()) == 1
    if (row.broken and not is_literal) or (escaped and not dialect.quoting and not dialect.is_strict(row.text)):
        fault = (
            "a quoted field is not closed, or text follows its closing quote. If the file is cut short, copy it again."
        )
    elif len(row.cells) != len(layout.names):
        expected = f"{'the header' if layout.header else 'the first row'} has {len(layout.names):,}"
        fault = f"{counted(len(row.cells), 'field')}, but {expected}. {_remedy(row, layout)}"
    else:
        return
    if '"' in row.text and dialect.quoting != "none":
        fault += " If quotes are ordinary characters here, pass --quoting none."
    error = BadRow(f"{layout.source.path}, line {row.line:,}: {fault}")
    error.quotings = ("backslash",) * escaped + ("none",) * ('"' in row.text and dialect.often_unquoted)
    raise error


def _remedy(row: Row, layout: Layout) -> str:
    if len(layout.names) == 1:
        return "If each line is one value, pass --delimiter none."
    if len(row.cells) > len(layout.names):
        return f"If fields hold {layout.dialect.delimiter!r}, quote them or pass --delimiter."
    if mark := re.match(r"[^\w\s\"]+", row.text):
        return f"If it is no record, pass --comment {shlex.quote(mark[0])}."
    return "Complete or remove the row, or pass --delimiter."
