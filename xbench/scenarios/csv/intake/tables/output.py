"""What becomes of a block's values: their hashes, their first rows, and their text in the plain dialect."""

import math
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xbench.records import Aliases, Hashes, hash_rows, hash_text
from xbench.scenarios.csv.intake.tables.block import Block, Floats, Mask

_PROBE_CELLS = 256


def hashes(numbers: Floats, texts: Block, aliases: Aliases) -> Hashes:
    # Hashing a cell costs a Python object, so a long column of few values has each hashed once.
    step = texts.rows if texts.rows > 4 * _PROBE_CELLS else 2**20
    pieces = [_hash_cells(texts.cells[start : start + step]) for start in range(0, len(texts.cells), step)]
    by_column = np.concatenate([np.empty(0, np.uint64), *pieces]).reshape(-1, texts.rows)
    return hash_rows(numbers.astype(np.float32).T, by_column, aliases)


def _hash_cells(cells: pa.Array) -> Hashes:
    cells = cells.view(pa.binary())
    if len(cells[:_PROBE_CELLS].unique()) > 0.75 * _PROBE_CELLS:
        return hash_text(np.asarray(cells).tolist())
    coded = cells.dictionary_encode()
    each: Hashes = hash_text(np.asarray(coded.dictionary).tolist())[np.asarray(coded.indices)]
    return each


def head(numbers: Floats, texts: Block, is_number: Mask, rows: int) -> list[list[float | str | None]]:
    table = np.empty((len(is_number), min(rows, texts.rows)), object)
    table[is_number] = np.frompyfunc(_for_json, 1, 1)(numbers[:, :rows])
    table[~is_number] = np.asarray(texts.head(rows).cells).reshape(-1, table.shape[1])
    first: list[list[float | str | None]] = table.T.tolist()
    return first


def _for_json(number: float) -> float | str | None:
    """JSON has neither NaN nor infinity."""
    if math.isnan(number):
        return None
    return str(number) if math.isinf(number) else number


def write(file: BinaryIO, numbers: pa.Array, texts: pa.Array, is_number: Mask) -> None:
    """The cells come column after column. Arrow's own writer would quote all text, which is work for the readers."""
    width = len(is_number)
    cells = pa.concat_arrays([numbers.fill_null(""), texts])
    special = pc.match_substring_regex(cells, '[",\r\n]|^\ufeff' + (r"|^\s*$" if width == 1 else ""))
    if special.true_count:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        cells = pc.if_else(special, quoted, cells)
    places = np.empty((width, len(cells) // width), np.int32)
    places[np.argsort(~is_number, kind="stable")] = np.arange(len(cells)).reshape(width, -1)
    rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, width), cells.take(places.T.ravel()))
    lines = pc.binary_join_element_wise(pc.binary_join(rows, ","), "\n", "")
    file.write(Block(lines, len(lines)).data().data)
