"""Tables in the plain dialect, decoded a block at a time by pyarrow's vectorised parser."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from xbench.formats.csv import positions
from xbench.records import Matrix
from xbench.scenarios.csv.workload import CsvWorkload

_PIECE_BYTES = 2**18


@dataclass
class Chunk:
    """Any number of decoded rows."""

    numbers: Matrix
    texts: list[pa.Array]

    def __len__(self) -> int:
        return len(self.numbers)

    def cut(self, start: int, end: int) -> "Chunk":
        return Chunk(self.numbers[start:end], [column[start:end] for column in self.texts])

    def batches(self, size: int) -> Iterator[tuple[Matrix, list[pa.Array]]]:
        for start in range(0, len(self), size):
            yield self.numbers[start : start + size], [column.slice(start, size) for column in self.texts]


class Parser:
    """Decodes blocks of whole rows. It releases the GIL while it parses."""

    def __init__(self, work: CsvWorkload) -> None:
        self.names = [str(index) for index in range(len(work.columns))]
        self.numeric, self.textual = positions(work, "number"), positions(work, "text")
        types = {str(i): pa.float32() for i in self.numeric} | {str(i): pa.string() for i in self.textual}
        self.parse = pyarrow.csv.ParseOptions(delimiter=work.delimiter, newlines_in_values=work.multiline)
        self.convert = pyarrow.csv.ConvertOptions(column_types=types, null_values=["", work.na], check_utf8=False)

    def __call__(self, block: bytes) -> Chunk:
        read = pyarrow.csv.ReadOptions(column_names=self.names, block_size=self._piece(block), use_threads=False)
        # pyarrow would take a first cell that starts with U+FEFF for a byte order mark.
        source = pa.py_buffer(b"\n" + block if block.startswith(b"\xef\xbb\xbf") else block)
        rows = pyarrow.csv.read_csv(source, read, self.parse, self.convert).combine_chunks().to_batches()[0]
        if self.numeric:
            numbers = np.array(rows.select(self.numeric).to_tensor(null_to_nan=True), np.float32, copy=None)
        else:
            numbers = np.empty((len(rows), 0), np.float32)
        return Chunk(numbers, [rows.column(index) for index in self.textual])

    def _piece(self, block: bytes) -> int:
        """Long text parses twice as fast in pieces. But a row must fit in one, and a quoted CRLF can tear."""
        half = _PIECE_BYTES // 2
        rows_fit = all(block.find(b"\n", at, at + half) >= 0 for at in range(0, len(block) - half, half))
        return _PIECE_BYTES if self.textual and rows_fit and not self.parse.newlines_in_values else len(block) + 1


def join(chunks: Sequence[Chunk]) -> Chunk:
    columns = zip(*(chunk.texts for chunk in chunks), strict=True)
    return Chunk(np.concatenate([chunk.numbers for chunk in chunks]), [pa.concat_arrays(each) for each in columns])


def whole_batches(chunks: Iterable[Chunk], work: CsvWorkload, worker: int = 0) -> Iterator[Chunk]:
    """Regroup chunks so that all but the last hold a whole number of batches, shuffling first if asked to."""
    size = work.batch_size
    spare: list[Chunk] = []
    for chunk in _shuffled(chunks, work, worker) if work.shuffle else chunks:
        start = -sum(map(len, spare)) % size
        if start:
            spare.append(chunk.cut(0, start))
            if len(chunk) < start:
                continue
            yield join(spare)
        end = len(chunk) - (len(chunk) - start) % size
        if end > start:
            yield chunk.cut(start, end)
        spare = [chunk.cut(end, len(chunk))] if end < len(chunk) else []
    if spare:
        yield join(spare)


def _shuffled(chunks: Iterable[Chunk], work: CsvWorkload, worker: int) -> Iterator[Chunk]:
    """Permute the rows within windows of at least `work.shuffle`."""
    chance = np.random.default_rng([work.seed, work.rank, worker])

    def permuted(window: Chunk) -> Chunk:
        order = chance.permutation(len(window))
        indices = pa.Array.from_buffers(pa.int64(), len(order), [None, pa.py_buffer(order)])
        return Chunk(window.numbers[order], [pc.take(column, indices) for column in window.texts])

    window: list[Chunk] = []
    for chunk in chunks:
        window.append(chunk)
        if sum(map(len, window)) >= work.shuffle:
            yield permuted(join(window))
            window = []
    if window:
        yield permuted(join(window))
