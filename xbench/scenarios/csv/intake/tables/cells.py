"""A table's records as blocks of cells.

Arrow parses the text that is regular. The rest is split row by row, which is slower, but knows each row's line, and
can drop the rows that are no records.
"""

import codecs
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from xbench.datasets.intake.job import Job
from xbench.formats.files import BLOCK_BYTES
from xbench.scenarios.csv.intake.tables import strays, text
from xbench.scenarios.csv.intake.tables.block import Block
from xbench.scenarios.csv.intake.tables.layout import Layout
from xbench.scenarios.csv.intake.tables.rows import Dialect, Row
from xbench.scenarios.csv.intake.tables.spelling import PADDING

_QUOTE, _LF, _CR = b'"\n\r'
_ROW_OBJECT_BYTES = 200
_LINE_ENDS = "Line ends were changed to LF."


class Reader:
    """One reading of the records that will be measured, and what it saw of the text."""

    def __init__(self, job: Job) -> None:
        self.left = job.spec.max_records or 2**62
        # Any change or dropped row calls for a copy.
        self.changes: set[str] = set()
        self.dropped: Counter[str] = Counter()
        self.multiline = False
        # Some line was read as if it had no quoting.
        self.literal_quotes = False
        # By file, the last line of its last record.
        self.last_lines: dict[str, str] = {}
        self._job = job
        job.meter.restart()

    def blocks(self, layouts: Sequence[Layout]) -> Iterator[Block]:
        """No block is empty. Small files share one, since each has a fixed cost."""
        rows: list[list[str]] = []
        size = 0
        for piece in chain.from_iterable(self._file(layout) for layout in layouts if self.left):
            if isinstance(piece, Row):
                rows.append(piece.cells)
                size += len(piece.text) + _ROW_OBJECT_BYTES
            if rows and (size >= 4 * BLOCK_BYTES or isinstance(piece, Block)):
                yield Block.of_rows(rows)
                rows, size = [], 0
            if isinstance(piece, Block):
                yield piece
        if rows:
            yield Block.of_rows(rows)

    def _file(self, layout: Layout) -> Iterator[Block | Row]:
        self.changes.update(layout.changes)
        if layout.header:
            self._see_text(layout.header, layout.dialect)
        size = 4 * BLOCK_BYTES
        with closing(
            text.chunks(layout.source, self._job.spec.encoding, size, self.changes, self._job.meter)
        ) as chunks:
            for piece in self._pieces(text.without(layout.above, chunks), layout):
                self.left -= piece.rows if isinstance(piece, Block) else 1
                yield piece
                if not self.left:
                    return

    def _pieces(self, chunks: Iterator[bytes], layout: Layout) -> Iterator[Block | Row]:
        line = len(layout.above) + 1
        rest = b""
        for chunk in chunks:
            rest += chunk
            # Arrow has a cost for each column, which few rows don't repay.
            if len(rest) < len(layout.names) * BLOCK_BYTES // 512 or not layout.dialect.can_be_plain:
                break
            regular = self._regular_rows(rest, layout.dialect)
            if not regular:
                break
            block = self._parse(regular, layout)
            yield from [block] if block else self._rows(iter([regular]), line, layout)
            rest = rest[len(regular) :]
            line += text.line_feeds(regular)
        yield from self._rows(chain([rest], chunks), line, layout)

    def _regular_rows(self, chunk: bytes, dialect: Dialect) -> bytes:
        """The whole rows at the front, if they follow RFC 4180."""
        # Arrow would take a leading U+FEFF for a byte order mark.
        if chunk.startswith(codecs.BOM_UTF8) or dialect.departs_from_rfc(chunk):
            return b""
        if b'"' not in chunk and b"\r" not in chunk:
            return chunk[: chunk.rfind(b"\n") + 1]
        data = np.frombuffer(chunk, np.uint8)
        quotes = np.flatnonzero(data == _QUOTE)
        # A line break ends a row only after an even number of quotes.
        breaks = np.flatnonzero(data <= _CR)
        breaks = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
        end = breaks[data[breaks] == _LF].max(initial=-1) + 1
        data, quotes, breaks = data[:end], quotes[quotes < end], breaks[breaks < end]
        outside_quotes = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
        after_returns = data[breaks[data[breaks] == _CR] + 1]
        if (
            not np.isin(outside_quotes, [_QUOTE, _LF, _CR, ord(dialect.delimiter)]).all()
            or (after_returns != _LF).any()
        ):
            return b""
        if len(after_returns):
            self.changes.add(_LINE_ENDS)
        return chunk[:end]

    def _parse(self, regular: bytes, layout: Layout) -> Block | None:
        """None if some row needs a closer look."""
        names = list(map(str, range(len(layout.names))))
        quoted = b'"' in regular
        # Arrow is several times slower on the first piece of its input than on the rest. But it drops the LF of a
        # quoted CRLF that two pieces share.
        piece = len(regular) + 1 if quoted and b"\r" in regular else 2**14 * max(len(names), 16)
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(regular),
                pyarrow.csv.ReadOptions(column_names=names, block_size=piece),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.dialect.delimiter, newlines_in_values=quoted, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) > self.left or strays.may_be_in(table, regular, layout):
            return None
        self.last_lines[layout.source.path] = regular[regular.rfind(b"\n", 0, -1) + 1 :].decode()[:100]
        columns = table.select(layout.order or names).columns
        cells = pa.concat_arrays([chunk for column in columns for chunk in column.chunks])
        if quoted:
            content = Block(cells, len(table)).data().tobytes()
            self.multiline |= b"\n" in content or b"\r" in content
        return Block(pc.utf8_trim(cells, PADDING) if layout.dialect.padded else cells, len(table))

    def _rows(self, chunks: Iterator[bytes], line: int, layout: Layout) -> Iterator[Row]:
        for row in layout.dialect.rows(text.lines(chunks, layout.source.path), line):
            if kind := strays.kind_of(row, layout):
                self.dropped[kind] += 1
                continue
            strays.check_record(row, layout)
            self._see_text(row, layout.dialect)
            self.last_lines[layout.source.path] = row.text[:100]
            if layout.dialect.padded:
                row.cells[:] = [cell.strip(PADDING) for cell in row.cells]
            if layout.order:
                row.cells[:] = [row.cells[index] for index in layout.order]
            yield row

    def _see_text(self, row: Row, dialect: Dialect) -> None:
        body = row.text.rstrip("\r\n")
        if "\r" in row.text[len(body) :]:
            self.changes.add(_LINE_ENDS)
        if not dialect.is_strict(body):
            self.changes.add("Quotes were rewritten to follow RFC 4180; --quoting sets how they are read.")
        self.multiline |= "\n" in body or "\r" in body
        self.literal_quotes |= row.broken
