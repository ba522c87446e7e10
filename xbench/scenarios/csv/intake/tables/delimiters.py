"""Finding a table's delimiter from its first lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xbench.core.errors import XbenchError
from xbench.datasets.intake.job import Source
from xbench.scenarios.csv.intake.tables import spelling, text
from xbench.scenarios.csv.intake.tables.rows import CTRL_A, Dialect, usual_width

_CELLS_JUDGED = 50
_USUAL = (CTRL_A, ",", ";", "\t", "|")
_DOUBLED = re.compile(r"""([^\w \r\n"'.()\[\]{}])\1""")


class _Fit(NamedTuple):
    """How well a delimiter divides some lines."""

    # This many rows have the usual width.
    rows: int = 0
    width: int = 1
    # These are the shares of rows that have the usual width, with and without a title.
    even: float = 0
    even_below_title: float = 0
    # These are the shares of cells that hold no other delimiter, and that are numbers.
    whole: float = 0
    numeric: float = 0


def _fit(lines: list[str], dialect: Dialect) -> _Fit:
    filled = [row.cells for row in dialect.first_rows(lines) if not spelling.is_blank(row.cells)]
    rows = [row for row in filled if not row[0].startswith("#")]
    if not rows:
        # If every row starts with '#', none is a comment.
        rows = [["", *row[1:]] for row in filled]
    width = usual_width(rows)
    if width == 1:
        return _Fit()
    if width > 2 and len(rows[0]) == width - 1:
        # R gives no name to its column of row names.
        rows[0].insert(0, "")
    even = [row for row in rows if len(row) == width]
    title_rows = min(rows.index(even[0]), 4 * len(even))

    # The first row may be a header, so it is judged only if it is alone.
    cells = []
    for row in even[1:_CELLS_JUDGED] or even:
        cells += [cell.strip() for cell in row[:_CELLS_JUDGED]]
    words = [cell for cell in cells if not spelling.is_numeral(cell)]
    divided = [cell for cell in words if re.search('[,;\t|"]|::', cell)]
    return _Fit(
        rows=len(even),
        width=width,
        even=len(even) / len(rows),
        even_below_title=len(even) / (len(rows) - title_rows),
        whole=1 - len(divided) / len(cells),
        numeric=1 - len(words) / len(cells),
    )


def _fits(delimiters: Iterable[str], lines: list[str], comment: str | None) -> Iterator[tuple[str, _Fit]]:
    """Yield each of the delimiters that occurs in the lines, with its fit."""
    sample = "".join(lines)
    for delimiter in delimiters:
        if delimiter in sample:
            yield delimiter, _fit(lines, Dialect(delimiter, comment=comment))


def _likely(lines: list[str], comment: str | None = None) -> dict[str, _Fit]:
    """Return the delimiters that divide the lines evenly enough to be the table's."""
    likely = {}
    for delimiter, fit in _fits(_USUAL, lines, comment):
        if fit.even_below_title >= 0.5:
            likely[delimiter] = fit
    for doubled, fit in _fits(_doubled(lines), lines, comment):
        if _is_doubled(doubled[0], fit, likely.get(doubled[0], _Fit()), lines):
            likely.pop(doubled[0], None)
            likely[doubled] = fit
    if any(fit.even >= 0.5 for fit in likely.values()):
        return likely
    # These occur in ordinary text, so they count only in a table that is mostly numbers, or starts as R's do.
    for delimiter, fit in _fits(" ^~", lines, comment):
        is_even = fit.even >= 0.9 and fit.rows > 1
        starts_as_r_does = re.match(r'"[^"]+" "[^"]+"\s', lines[0])
        if is_even and (fit.numeric > 0.6 or starts_as_r_does):
            likely[delimiter] = fit
    return likely


def _doubled(lines: list[str]) -> list[str]:
    """Return the symbols that stand doubled, as in `::` or `||`, in most of the last few lines."""
    last = lines[-_CELLS_JUDGED:]
    counts = Counter(symbol for line in last for symbol in set(_DOUBLED.findall(line, 0, 2**12)))
    return [2 * symbol for symbol, count in sorted(counts.items()) if 2 * count >= len(last)]


def _is_doubled(symbol: str, fit: _Fit, single_fit: _Fit, lines: list[str]) -> bool:
    """Return whether the delimiter may be this symbol doubled, given how that fits and how the symbol alone does."""
    if fit.even < 0.5 or fit.even_below_title < 0.9:
        return False
    if symbol not in _USUAL:
        # Names in C++, IPv6 addresses and URLs hold doubled symbols too.
        return fit.width > 2 or fit.numeric > 0.6
    # A table with the single delimiter has it doubled at each empty cell, but also has it alone.
    first = next(line for line in lines if symbol in line)
    is_alone = symbol in first.replace(2 * symbol, "")
    # Only a header can show that these are doubled, since in a record they far more often enclose an empty cell.
    is_record = any(spelling.is_numeral(cell.strip()) for cell in first.split(symbol))
    if is_alone or (is_record and symbol in ",;\t"):
        return False
    return fit.even >= single_fit.even


def is_table(source: Source) -> bool:
    """Return whether text with no telling suffix is a table, and not lines of prose or JSON."""
    # Lines are measured as bytes in any encoding, so a table's is checked later.
    lines = text.first_lines(source, None, errors="replace")
    if all(map(_may_be_json, lines[:6])):
        return False
    for delimiter, fit in _likely(lines).items():
        if delimiter == CTRL_A:
            return True
        if len(delimiter) == 2 and delimiter[0] not in _USUAL and not fit.numeric:
            continue
        # Prose has commas too, so text with few numbers must be more even.
        least_even = 0.6 if fit.numeric >= 0.3 else 0.95
        if fit.rows > 1 and fit.even >= 0.5 and fit.even_below_title >= least_even:
            return True
    return False


def _may_be_json(line: str) -> bool:
    line = line.strip()
    return not line or line[0] + line[-1] in ("{}", "[]")


def detect(lines: list[str], comment: str | None, path: str, expected: str | None) -> str:
    """Return the delimiter of a file's first lines. `expected`, that of the dataset's first file, settles a tie."""
    if lines:
        declared = re.fullmatch(r'"?sep=([^\w"])"?\s*', lines[0])
        if declared:
            return declared[1]
    scores = {}
    for delimiter, fit in _likely(lines, comment).items():
        scores[delimiter] = fit.even + fit.whole / 4 + fit.numeric / 8
    if not scores:
        return expected or ","
    if CTRL_A in scores:
        scores[CTRL_A] += 1
    top_score = max(scores.values())
    best = [delimiter for delimiter, score in scores.items() if score == top_score]
    if expected in best:
        return expected
    if len(best) > 1:
        raise XbenchError(f"{path}: both {best[0]!r} and {best[1]!r} divide the rows. Name one with --delimiter.")
    return best[0]
