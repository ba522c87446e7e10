"""Finding a table's delimiter from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from xbench.datasets.intake.job import Source
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables import encodings, spelling
from xbench.scenarios.csv.intake.tables.rows import Row, Splitter, is_blank, lines_of

_CANDIDATES = ",;\t|"
_SAMPLE_LINES, _SAMPLE_CHARACTERS, _LEAST_LINES = 300, 2**18, 6
_CELLS_JUDGED = 50


@dataclass(frozen=True)
class Sample:
    lines: list[str]
    # The lines that --skip-rows passed over, and their length in UTF-8.
    skipped_lines: int = 0
    skipped_bytes: int = 0

    def rows(self, delimiter: str) -> list[Row]:
        return list(Splitter(delimiter, padded=True).rows(iter(self.lines), self.skipped_lines + 1))


def sample_of(source: Source, encoding: str | None, skip: int = 0, most: int | None = None) -> Sample:
    with closing(encodings.as_utf8(source, encoding, 2**16, set())) as chunks:
        lines = lines_of(chunks, source.path)
        skipped = sum(len(line.encode()) for line in islice(lines, skip))
        taken: list[str] = []
        length = 0
        for line in islice(lines, most):
            taken.append(line)
            length += len(line)
            # A table whose cells hold many lines needs more of them to show its rows.
            enough = len(taken) >= _SAMPLE_LINES and length >= _SAMPLE_CHARACTERS // 16
            if enough or (length >= _SAMPLE_CHARACTERS and len(taken) >= _LEAST_LINES):
                break
    return Sample(taken, skip, skipped)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest count of fields. On a tie, the first that is more than one."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width > 1), default=0)


@dataclass(frozen=True)
class _Fit:
    delimiter: str
    rows: int
    # Shares: of rows with the usual width; of the same, leaving out a title; and of cells that look whole or numeric.
    even: float
    even_below_title: float
    whole: float
    numeric: float


def _fit(sample: Sample, delimiter: str) -> _Fit | None:
    rows = [row.cells for row in sample.rows(delimiter) if row.cells and not is_blank(row.cells)]
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    width = usual_width([row for row in rows if len(row) > 1])
    even = [row for row in rows if len(row) == width]
    if not even:
        return None
    cells = [cell.strip() for row in even[1:_CELLS_JUDGED] or even for cell in row[:_CELLS_JUDGED]]
    numerals = [spelling.is_numeral(cell) for cell in cells]
    whole = sum(numeral or not re.search('[,;\t|"]', cell) for cell, numeral in zip(cells, numerals, strict=True))
    title = min(rows.index(even[0]), 4 * len(even))
    return _Fit(
        delimiter,
        len(even),
        len(even) / len(rows),
        len(even) / (len(rows) - title),
        whole / len(cells),
        sum(numerals) / len(cells),
    )


def _fits(sample: Sample) -> list[_Fit]:
    """The likely delimiters, best first."""
    text = "".join(sample.lines)
    fits = [fit for mark in _CANDIDATES if mark in text and (fit := _fit(sample, mark))]
    fits = [fit for fit in fits if fit.even_below_title >= 0.5]
    if not any(fit.even >= 0.5 for fit in fits):
        # These occur in ordinary text, so they count only in a table that is mostly numbers.
        rare = (fit for mark in " ^~\x01" if mark in text and (fit := _fit(sample, mark)))
        fits += [fit for fit in rare if fit.even >= 0.9 and fit.numeric > 0.6 and fit.rows > 1]
    return sorted(fits, key=lambda fit: -_score(fit))


def _score(fit: _Fit) -> float:
    return fit.even + fit.whole / 4 + fit.numeric / 8


def is_table(source: Source) -> bool:
    """Whether text with no telling suffix is a table, and not lines of prose or JSON."""
    try:
        sample = sample_of(source, None)
    except XbenchError:
        # Lines are bytes in any encoding, and Latin-1 shows the delimiters of most.
        sample = sample_of(source, "latin-1")
    if all(line.strip()[:1] + line.strip()[-1:] in ("{}", "[]", "") for line in sample.lines[:_LEAST_LINES]):
        return False
    return any(
        fit.rows > 1 and fit.even_below_title >= (0.6 if fit.numeric >= 0.3 else 0.95) and fit.even >= 0.5
        for fit in _fits(sample)
    )


def detect(sample: Sample, path: str, expected: str | None = None) -> str:
    """`expected` is that of the dataset's first file, which settles a tie."""
    if sample.lines and (declared := re.fullmatch(r'"?sep=([^\w"])"?\s*', sample.lines[0])):
        return declared[1]
    fits = _fits(sample)
    best = [fit.delimiter for fit in fits if _score(fit) == _score(fits[0])]
    if expected and (expected in best or not best):
        return expected
    if len(best) > 1:
        raise XbenchError(
            f"{path}: both {best[0]!r} and {best[1]!r} divide the rows evenly. Say which is meant with --delimiter."
        )
    return best[0] if best else ","
