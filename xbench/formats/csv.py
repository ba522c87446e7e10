"""Tables in the plain dialect: dividing their bytes at row boundaries, and decoding rows with the `csv` module."""

import csv
import io
import math
import os
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from xbench import limits
from xbench.formats.files import BLOCK_BYTES, open_to_read
from xbench.records import Matrix
from xbench.scenarios.csv.workload import CsvWorkload


def blocks(work: CsvWorkload, worker: int = 0, workers: int = 1, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """Blocks of whole rows: one worker's equal share of this rank's bytes, `work.epochs` times over.

    A gzip file can't be entered in the middle, so those are divided whole.
    """
    index, count = worker * work.ranks + work.rank, workers * work.ranks
    for _ in range(work.epochs):
        if work.compression:
            for path in work.files[index::count]:
                with open_to_read(path, work.compression) as file:
                    if work.header:
                        _finish_row(file, file.read(1), work.multiline)
                    while block := file.read(size):
                        yield block + _finish_row(file, block, work.multiline)
            continue
        sizes = [os.path.getsize(path) for path in work.files]
        start, end = sum(sizes) * index // count, sum(sizes) * (index + 1) // count
        for path, length in zip(work.files, sizes, strict=True):
            if max(start, 0) < min(end, length):
                yield from _blocks_between(path, max(start, int(work.header)), min(end, length), work.multiline, size)
            start, end = start - length, end - length


def _blocks_between(path: str, start: int, end: int, multiline: bool, size: int) -> Iterator[bytes]:
    """The rows whose first byte lies in [start, end)."""
    with open(path, "rb") as file:
        if start:
            # Only the count of the quotes before a line break tells whether it ends a row.
            quotes = 0
            while multiline and (left := start - 1 - file.tell()):
                quotes += file.read(min(left, size)).count(b'"')
            file.seek(start - 1)
            _finish_row(file, b'"' * (quotes % 2) + file.read(1), multiline)
        while (left := end - file.tell()) > 0 and (block := file.read(min(left, size))):
            yield block + _finish_row(file, block, multiline)


def _finish_row(file: BinaryIO, begun: bytes, multiline: bool) -> bytes:
    """Read on to the end of the row in which `begun` stops."""
    lines = []
    if not begun.endswith(b"\n"):
        lines.append(file.readline())
    if multiline:
        # A line break ends a row only after an even number of quotes.
        quotes = sum(piece.count(b'"') for piece in (begun, *lines))
        while quotes % 2:
            line = file.readline()
            if not line:
                break
            lines.append(line)
            quotes += line.count(b'"')
    return b"".join(lines)


def rows(work: CsvWorkload, worker: int = 0, workers: int = 1) -> Iterator[list[str]]:
    """One worker's rows, through the `csv` module."""
    csv.field_size_limit(limits.RECORD_BYTES)
    for block in blocks(work, worker, workers, 2**16):
        lines = io.TextIOWrapper(io.BytesIO(block), "utf-8", newline="")
        yield from csv.reader(lines, delimiter=work.delimiter)


def positions(work: CsvWorkload, kind: str) -> list[int]:
    """Where the columns of one type are."""
    return [index for index, column in enumerate(work.columns) if column.type == kind]


def numbers_of(row: Sequence[str], numeric: Sequence[int], na: str) -> list[float]:
    numbers = []
    for index in numeric:
        cell = row[index]
        if cell and cell != na:
            numbers.append(float(cell))
        else:
            numbers.append(math.nan)
    return numbers


def decode(batch: Sequence[Sequence[str]], work: CsvWorkload) -> tuple[Matrix, list[list[str]]]:
    """Rows as a matrix and text columns."""
    numeric = positions(work, "number")
    numbers = np.array([numbers_of(row, numeric, work.na) for row in batch], np.float32)
    texts = []
    for index in positions(work, "text"):
        texts.append([row[index] for row in batch])
    return numbers, texts
