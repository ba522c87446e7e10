"""Splitting a table's text into rows one at a time, however loosely it was quoted."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from xbench import limits
from xbench.errors import XbenchError


class Row(NamedTuple):
    line: int
    # As written, with its line end.
    text: str
    # None: a quote is never closed.
    cells: list[str] | None


def lines_of(chunks: Iterable[bytes], path: str) -> Iterator[str]:
    """Lines with their ends, which are LF, CRLF or CR."""
    begun: list[bytes] = []
    for chunk in chunks:
        begun.append(chunk)
        if b"\n" in chunk or b"\r" in chunk:
            # The last line may go on, if only by the LF of a CRLF.
            *whole, last = b"".join(begun).splitlines(keepends=True)
            begun = [last]
            yield from map(bytes.decode, whole)
        if sum(map(len, begun)) > limits.RECORD_BYTES:
            raise XbenchError(
                f"{path}: a line is past the limit of {limits.RECORD_BYTES:,} bytes. If it is no table, pass --format."
            )
    yield from map(bytes.decode, b"".join(begun).splitlines(keepends=True))


def is_blank(cells: list[str]) -> bool:
    # DOS programs end a file with Ctrl-Z.
    return not "".join(cells).strip(" \t\xa0\x1a")


class Splitter:
    """A space as the delimiter stands for any run of spaces and tabs. With `padded`, spaces may surround quotes."""

    def __init__(self, delimiter: str, padded: bool) -> None:
        csv.field_size_limit(limits.RECORD_BYTES)
        self.delimiter = delimiter
        self.padded = padded or delimiter == " "
        mark = re.escape(delimiter)
        field = rf'(?:"(?:[^"]++|"")*+"|[^"{mark}\r\n]*+)'
        self._strict = re.compile(rf"{field}(?:{mark}{field})*+\r?\n?")
        self._after_quote = re.compile(rf'(?<=") +(?={mark}|\r|$)')

    def is_strict(self, row: Row) -> bool:
        """Whether its quotes follow RFC 4180."""
        return '"' not in row.text or bool(self._strict.fullmatch(row.text))

    def rows(self, lines: Iterator[str], number: int = 1) -> Iterator[Row]:
        unread: deque[str] = deque()

        def following(taken: list[str]) -> Iterator[str]:
            yield taken[0]
            while line := unread.popleft() if unread else next(lines, ""):
                taken.append(line)
                yield line

        while line := unread.popleft() if unread else next(lines, ""):
            taken = [line]
            try:
                cells: list[str] | None = self._parse(following(taken)) if '"' in line else self._split(line)
            except csv.Error:
                unread.extendleft(reversed(taken[1:]))
                taken, cells = [line], self._mend(line)
            yield Row(number, "".join(taken), cells)
            number += len(taken)

    def _split(self, line: str) -> list[str]:
        return line.split() if self.delimiter == " " else line.rstrip("\r\n").split(self.delimiter)

    def _parse(self, lines: Iterable[str], escape: str | None = None) -> list[str]:
        if self.delimiter == " ":
            lines = (line.strip(" \t\r\n") + "\n" for line in lines)
        elif self.padded:
            lines = (self._after_quote.sub("", line) for line in lines)
        return next(
            csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded, escapechar=escape, strict=True)
        )

    def _mend(self, line: str) -> list[str] | None:
        """The cells of a line whose quotes break the rules."""
        if '\\"' in line:
            with suppress(csv.Error):
                return self._parse([line], escape="\\")
        with suppress(csv.Error):
            return self._parse([self._after_quote.sub("", line)])
        # Tab-separated files are often written with no quoting at all.
        if self.delimiter == "\t" or line.count('"') % 2 == 0:
            return self._split(line)
        return None
