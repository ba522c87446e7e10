"""What becomes of a block of cells: its hashes, its first rows, and its text in the plain dialect."""

import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xbench.records import Aliases, Hashes, hash_rows, hash_text
from xbench.scenarios.csv.intake.tables.columns import Cells, joined

HEAD_ROWS = 5

_PROBE_CELLS = 256


def hashes(block: Sequence[Cells], aliases: Aliases) -> Hashes:
    numbers = [cells.numbers for cells in block if cells.numbers is not None]
    with np.errstate(over="ignore"):
        matrix = np.array(numbers, np.float32).reshape(len(numbers), len(block[0].text)).T
    return hash_rows(matrix, (_hash_column(cells.text) for cells in block if cells.numbers is None), aliases)


def _hash_column(text: pa.Array) -> Hashes:
    text = (text.fill_null("") if text.null_count else text).view(pa.binary())
    # A cell costs a Python object, so a column of few values has each hashed once.
    if len(text) > 4 * _PROBE_CELLS and len(text[:_PROBE_CELLS].unique()) < _PROBE_CELLS * 0.75:
        coded = text.dictionary_encode()
        distinct = hash_text(coded.dictionary.to_numpy(zero_copy_only=False).tolist())
        each: Hashes = distinct[coded.indices.to_numpy()]
        return each
    return hash_text(text.to_numpy(zero_copy_only=False).tolist())


def head(block: Sequence[Cells], count: int) -> list[list[float | str | None]]:
    columns = [
        [cell or "" for cell in cells.text[:count].to_pylist()]
        if cells.numbers is None
        else [_for_json(number) for number in cells.numbers[:count].tolist()]
        for cells in block
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def _for_json(number: float) -> float | str | None:
    """JSON has neither NaN nor infinity."""
    return None if math.isnan(number) else str(number) if math.isinf(number) else number


def write(file: BinaryIO, columns: Sequence[pa.Array]) -> None:
    # Arrow's own writer quotes every string or none, and quotes are work for the readers being measured.
    needs_quotes = '[",\r\n]|^\ufeff' + (r"|^\s*$" if len(columns) == 1 else "")
    fields = []
    for column in columns:
        column = column.fill_null("")
        if (special := pc.match_substring_regex(column, needs_quotes)).true_count:
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
            column = pc.if_else(special, quoted, column)
        fields.append(column)
    file.write(joined(pc.binary_join_element_wise(pc.binary_join_element_wise(*fields, ","), "\n", "")).data)
