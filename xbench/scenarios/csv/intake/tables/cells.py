"""A table's cells as Arrow strings, a block of rows at a time.

Arrow parses as long as the text is regular. From the first block that is not, rows are split one by one, which is
slower, but reads loose quoting and knows each row's line.
"""

import codecs
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from xbench.datasets.intake.job import Job, counted, sized_batches
from xbench.errors import XbenchError
from xbench.formats.files import BLOCK_BYTES
from xbench.scenarios.csv.intake.tables import encodings, spelling
from xbench.scenarios.csv.intake.tables.layout import Layout
from xbench.scenarios.csv.intake.tables.rows import Row, Splitter, is_blank, lines_of

# A string array for each column.
Block = list[pa.Array]

_QUOTE, _LF, _CR = b'"\n\r'
_PIECE_BYTES_A_COLUMN = 2**14
_LINE_ENDS = "Line ends were changed to LF."


@dataclass
class Findings:
    """What a reading saw of the text. Any change or dropped row calls for a copy."""

    changes: set[str] = field(default_factory=set)
    blank_rows: int = 0
    multiline: bool = False


class Reader:
    """One reading of the rows that will be measured."""

    def __init__(self, job: Job) -> None:
        self.found = Findings()
        self.left = job.spec.max_records or 2**62
        self._job = job
        job.meter.restart()

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """The file's records, without its header. No block is empty."""
        if not self.left:
            return
        # Each column of a block has a fixed cost, so wide tables take larger blocks.
        size = BLOCK_BYTES * min(4 + layout.width // 16, 8)
        text = encodings.as_utf8(layout.source, self._job.spec.encoding, size, self.found.changes, self._job.meter)
        header = int(layout.header)
        self.left += header
        with closing(text):
            for block in self._parse(_without(layout.offset, text), layout):
                count = min(len(block[0]), self.left)
                self.left -= count
                if count > header:
                    yield [self._unpadded(column[header:count], layout) for column in block]
                header = 0 if count else header
                if not self.left:
                    return

    def _unpadded(self, column: pa.Array, layout: Layout) -> pa.Array:
        if not layout.padded:
            return column
        self.found.changes.add("Spaces round the cells were removed.")
        return pc.utf8_trim(column, spelling.PADDING)

    def _parse(self, chunks: Iterator[bytes], layout: Layout) -> Iterator[Block]:
        rest, line = b"", layout.line
        if layout.delimiter.isascii() and layout.delimiter != " ":
            for chunk in chunks:
                rest += chunk
                parsed = self._parse_regular(rest, layout)
                if not parsed:
                    break
                block, used, lines = parsed
                yield self._without_blanks(block)
                rest, line = rest[used:], line + lines
        else:
            self.found.changes.add("The delimiter was changed to a comma.")
        rows = islice(self._rows(lines_of(chain([rest], chunks), layout.source.path), line, layout), self.left)
        for batch in sized_batches(rows, lambda row: len(row.text) // 2):
            yield [pa.array(column, pa.string()) for column in zip(*(row.cells or () for row in batch), strict=True)]

    def _parse_regular(self, text: bytes, layout: Layout) -> tuple[Block, int, int] | None:
        """The whole rows at the front, and the bytes and lines that they take. None if anything is irregular."""
        data = np.frombuffer(text, np.uint8)
        quotes, breaks, returns = (_positions(text, data, byte) for byte in (_QUOTE, _LF, _CR))
        ends = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        # Arrow would take a leading U+FEFF for a byte order mark.
        if not len(ends) or text.startswith(codecs.BOM_UTF8):
            return None
        used = int(ends[-1]) + 1
        quotes, breaks, returns = (each[each < used] for each in (quotes, breaks, returns))
        edges = np.zeros(256, bool)
        edges[[_QUOTE, _LF, _CR, ord(layout.delimiter)]] = True
        opening, closing = quotes[::2], quotes[1::2]
        bare_returns = returns[np.searchsorted(quotes, returns) % 2 == 0]
        if not (edges[data[opening[opening > 0] - 1]].all() and edges[data[closing + 1]].all()):
            return None
        if (data[bare_returns + 1] != _LF).any():
            return None
        multiline = len(breaks) > len(ends) or len(returns) > len(bare_returns)
        # Arrow is several times slower on the first piece of its input than on the rest. A piece must hold any row.
        piece = max(_PIECE_BYTES_A_COLUMN * layout.width, 2 * int(np.diff(ends, prepend=-1).max()))
        if multiline:
            piece = used + 1  # Arrow drops the LF of a quoted CRLF that two pieces share.
        names = [str(index) for index in range(layout.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(text)[:used],
                pyarrow.csv.ReadOptions(column_names=names, block_size=piece),
                pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=multiline),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) > self.left and (len(ends) > len(table) or multiline):
            return None  # The findings must not come from rows past the last one wanted.
        if layout.width == 1 and pc.any(pc.match_substring_regex(table[0], f"^[{spelling.PADDING}]+$")).as_py():
            return None  # A blank line, unless it was quoted.
        if len(bare_returns):
            self.found.changes.add(_LINE_ENDS)
        self.found.blank_rows += len(ends) - len(table)
        self.found.multiline |= multiline
        columns = [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]
        return columns, used, len(breaks)

    def _without_blanks(self, block: Block) -> Block:
        """Spreadsheets write an empty row as delimiters alone. In a table of one column, "" is a missing cell."""
        if len(block) == 1:
            return block
        blank = pa.scalar(True)
        for column in block:
            blank = pc.and_(blank, pc.equal(pc.binary_length(pc.utf8_ltrim(column, spelling.PADDING)), 0))
            if not blank.true_count:
                return block
        self.found.blank_rows += blank.true_count
        kept = pc.invert(blank)
        return [column.filter(kept) for column in block]

    def _rows(self, lines: Iterator[str], line: int, layout: Layout) -> Iterator[Row]:
        splitter = Splitter(layout.delimiter, layout.padded)
        for row in splitter.rows(lines, line):
            if row.cells is None:
                raise XbenchError(
                    f"{layout.source.path}, line {row.line:,}: a quoted field is not closed, or text follows its "
                    'closing quote. If the file is cut short, copy it again; write a quote within a field as "".'
                )
            if is_blank(row.cells) and not (layout.width == 1 and '"' in row.text):
                self.found.blank_rows += 1
                continue
            if len(row.cells) != layout.width:
                raise _ragged(row.line, len(row.cells), layout)
            body = row.text.rstrip("\r\n")
            if "\r" in row.text[len(body) :]:
                self.found.changes.add(_LINE_ENDS)
            if not splitter.is_strict(row):
                self.found.changes.add("Quotes were rewritten to follow RFC 4180.")
            self.found.multiline |= "\n" in body or "\r" in body
            yield row


def _positions(text: bytes, data: NDArray[np.uint8], byte: int) -> NDArray[np.intp]:
    return np.flatnonzero(data == byte) if byte in text else np.empty(0, np.intp)


def _without(count: int, chunks: Generator[bytes, None, None]) -> Iterator[bytes]:
    """All but the first `count` bytes."""
    for chunk in chunks:
        if count < len(chunk):
            yield chunk[count:]
        count = max(0, count - len(chunk))


def _ragged(line: int, fields: int, layout: Layout) -> XbenchError:
    remedy = (
        f"If fields hold {layout.delimiter!r}, quote them or pass --delimiter."
        if fields > layout.width
        else "Complete or remove the row, or pass --delimiter."
    )
    if line < layout.line + 3:
        remedy += " If there is a title above the table, pass --skip-rows."
    return XbenchError(
        f"{layout.source.path}, line {line:,}: {counted(fields, 'field')}, but "
        f"{'the header' if layout.header else 'the first row'} has {layout.width:,}. {remedy}"
    )
