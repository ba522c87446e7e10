"""Parquet files, and their division among ranks and workers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from xbench.core.workloads.parquet import ParquetWorkload
from xbench.formats.arrow_columns import plain_type

BLOCK_BYTES = 2**21

_BUFFER_BYTES = 2**16
_MOST_BLOCK_ROWS = 2**13
# With so many files for each worker, whole files divide evenly enough, and no footer need be read beforehand.
_FILES_A_WORKER = 8


@dataclass(frozen=True)
class RowRange:
    """Rows `start` to `stop` of a row group, or of the whole file if there is no `group`."""

    path: str
    group: int | None = None
    start: int = 0
    stop: int = 2**63


def open_file(path: str, *, verify: bool = False, **options: Any) -> pq.ParquetFile:
    """Open a file to be read a page at a time, so that memory stays flat however large a row group is."""
    return pq.ParquetFile(
        path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=verify, **options
    )


def names_of(work: ParquetWorkload) -> list[str]:
    return [field.name for field in work.fields]


def plain_schema(work: ParquetWorkload) -> pa.Schema:
    """Return each field with its plain type, which is the same in every file."""
    with open_file(work.files[0]) as file:
        schema = file.schema_arrow
    return pa.schema([(name, plain_type(schema.field(name).type)) for name in names_of(work)])


def first_group(file: pq.ParquetFile) -> pq.RowGroupMetaData:
    """Return the first row group that has rows."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return next(group for group in groups if group.num_rows)


def block_rows(file: pq.ParquetFile, names: Sequence[str], batch_size: int = 1, decoded_bytes: int = 0) -> int:
    """Return how many rows to decode at once: whole batches that hold about 2 MB of these columns."""
    first = first_group(file)
    wanted = set(names)
    size = 1
    for index, column_path in enumerate(file.reader.column_paths):
        if column_path[0] in wanted:
            size += first.column(index).total_uncompressed_size
    size = max(size, decoded_bytes * first.num_rows)
    rows: int = min(BLOCK_BYTES * first.num_rows // size, _MOST_BLOCK_ROWS)
    return max(1, rows // batch_size) * batch_size


def row_groups(files: Iterable[str]) -> list[RowRange]:
    """Return every row group of these files that has rows."""
    parts = []
    for path in files:
        footer = pq.read_metadata(path)
        for group in range(footer.num_row_groups):
            rows = footer.row_group(group).num_rows
            if rows:
                parts.append(RowRange(path, group, 0, rows))
    return parts


def between(groups: Iterable[RowRange], start: int, stop: int) -> list[RowRange]:
    """Return rows `start` to `stop` of these whole row groups, taken end to end."""
    parts = []
    before = 0
    for group in groups:
        part = replace(group, start=max(start - before, 0), stop=min(stop - before, group.stop))
        if part.start < part.stop:
            parts.append(part)
        before += group.stop
    return parts


def parts_of(work: ParquetWorkload, workers: int = 1) -> list[RowRange]:
    """Return this rank's equal run of the rows, in enough parts for its workers if the data has them."""
    files_divide_evenly = workers == 1 or len(work.files) >= _FILES_A_WORKER * workers
    if work.ranks == 1 and files_divide_evenly:
        return [RowRange(path) for path in work.files]
    groups = row_groups(work.files)
    rows = sum(group.stop for group in groups)
    start = rows * work.rank // work.ranks
    stop = rows * (work.rank + 1) // work.ranks
    return between(groups, start, stop)


def opened(parts: Iterable[RowRange]) -> Iterator[tuple[pq.ParquetFile, RowRange]]:
    """Yield each part with its open file. Consecutive parts of one file share it."""
    for path, in_file in groupby(parts, attrgetter("path")):
        with open_file(path) as file:
            for part in in_file:
                yield file, part


def read(
    file: pq.ParquetFile, part: RowRange, names: Sequence[str], rows: int, *, use_threads: bool = False
) -> Iterator[pa.RecordBatch]:
    """Yield the named columns of a part as they are stored, up to `rows` rows at a time."""
    groups = None if part.group is None else [part.group]
    before = 0
    for block in file.iter_batches(rows, groups, names, use_threads):
        end = before + len(block)
        if part.start <= before and end <= part.stop:
            yield block
        elif part.start < end:
            # A row group can only be decoded from its front.
            yield block[max(part.start - before, 0) : part.stop - before]
        if end >= part.stop:
            return
        before = end
