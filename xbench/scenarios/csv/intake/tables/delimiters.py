"""Finding a table's delimiter from its first lines."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from xbench.datasets.intake.job import Source
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables import spelling, text
from xbench.scenarios.csv.intake.tables.rows import CTRL_A, Dialect, is_blank, usual_width

_USUAL = (",", ";", "\t", "|", "::")
# These occur in ordinary text, so they count only in a table that is mostly numbers.
_RARE = (" ", "^", "~")
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 2**18
_LEAST_LINES = 6
_CELLS_JUDGED = 50


def sample_of(source: Source, encoding: str | None, skip: int = 0, most: int = 10 * _SAMPLE_LINES) -> list[str]:
    """The first lines, those to `skip` included."""
    with closing(text.chunks(source, encoding, 2**16, set())) as chunks:
        lines = text.lines(chunks, source.path)
        sample = list(islice(lines, skip))
        length = 0
        for count, line in enumerate(islice(lines, most), 1):
            sample.append(line)
            length += len(line)
            # A table whose cells hold many lines needs more of them to show its rows.
            enough = count >= _SAMPLE_LINES and length >= _SAMPLE_CHARACTERS // 16
            if enough or (length >= _SAMPLE_CHARACTERS and count >= _LEAST_LINES):
                break
    return sample


@dataclass(frozen=True)
class _Fit:
    delimiter: str
    width: int
    rows: int
    # Shares: of rows with the usual width; of the same, leaving out a title; and of cells that look whole or numeric.
    even: float
    even_below_title: float
    whole: float
    numeric: float

    @property
    def score(self) -> float:
        return self.even + self.whole / 4 + self.numeric / 8 + (self.delimiter == CTRL_A)


def _fit(lines: list[str], dialect: Dialect) -> _Fit | None:
    rows = [row.cells for row in dialect.rows(iter(lines)) if not is_blank(row.cells)]
    rows = [row for row in rows if not row[0].startswith("#")] or [["", *row[1:]] for row in rows]
    width = usual_width(rows)
    if rows and len(rows[0]) == width - 1 > 1:
        # R gives no name to its column of row names.
        rows[0].insert(0, "")
    even = [row for row in rows if len(row) == width]
    if width == 1:
        return None
    cells = [cell.strip() for row in even[1:_CELLS_JUDGED] or even for cell in row[:_CELLS_JUDGED]]
    others = [cell for cell in cells if not spelling.is_numeral(cell)]
    divided = [cell for cell in others if re.search('[,;\t|"]|::', cell)]
    title = min(rows.index(even[0]), 4 * len(even))
    return _Fit(
        dialect.delimiter,
        width=width,
        rows=len(even),
        even=len(even) / len(rows),
        even_below_title=len(even) / (len(rows) - title),
        whole=1 - len(divided) / len(cells),
        numeric=1 - len(others) / len(cells),
    )


def _fits(lines: list[str], delimiters: Iterable[str], comment: str | None) -> list[_Fit]:
    sample = "".join(lines)
    dialects = [Dialect(delimiter, None, comment, padded=True) for delimiter in delimiters if delimiter in sample]
    dialects += [Dialect(each.delimiter, "none", comment) for each in dialects if each.often_unquoted]
    return list(filter(None, (_fit(lines, dialect) for dialect in dialects)))


def _likely(lines: list[str], comment: str | None = None) -> list[_Fit]:
    """Best first."""
    fits = [fit for fit in _fits(lines, (*_USUAL, CTRL_A), comment) if fit.even_below_title >= 0.5]
    # Names in C++ and IPv6 addresses hold :: too.
    fits = [fit for fit in fits if fit.delimiter != "::" or (fit.even >= 0.9 and (fit.width > 2 or fit.numeric > 0.6))]
    if not any(fit.even >= 0.5 for fit in fits):
        is_r = lines and re.match(r'"[^"]+" "[^"]+"\s', lines[0])
        fits += [
            fit
            for fit in _fits(lines, _RARE, comment)
            if fit.even >= 0.9 and fit.rows > 1 and (fit.numeric > 0.6 or is_r)
        ]
    return sorted(fits, key=lambda fit: -fit.score)


def is_table(source: Source) -> bool:
    """Whether text with no telling suffix is a table, and not lines of prose or JSON."""
    try:
        lines = sample_of(source, None)
    except XbenchError:
        # Lines are bytes in any encoding, and Latin-1 shows the delimiters of most.
        lines = sample_of(source, "latin-1")
    if all(line.strip()[:1] + line.strip()[-1:] in ("{}", "[]", "") for line in lines[:_LEAST_LINES]):
        return False
    for fit in _likely(lines):
        if fit.delimiter == "::" and not fit.numeric:
            continue
        needed = 0.6 if fit.numeric >= 0.3 else 0.95
        if fit.delimiter == CTRL_A or (fit.rows > 1 and fit.even >= 0.5 and fit.even_below_title >= needed):
            return True
    return False


def detect(lines: list[str], comment: str | None, path: str, expected: str | None) -> str:
    """`expected` is that of the dataset's first file, which settles a tie."""
    if lines and (declared := re.fullmatch(r'"?sep=([^\w"])"?\s*', lines[0])):
        return declared[1]
    fits = _likely(lines, comment)
    best = list(dict.fromkeys(fit.delimiter for fit in fits if fit.score == fits[0].score))
    if expected and (expected in best or not best):
        return expected
    if len(best) > 1:
        raise XbenchError(
            f"{path}: both {best[0]!r} and {best[1]!r} divide the rows evenly. Say which is meant with --delimiter."
        )
    return best[0] if best else ","
