"""What a parquet pipeline is told."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from xbench.core.workloads.base import RecordWorkload

FieldType = Literal["int", "float", "bool", "text", "bytes"]


@dataclass(frozen=True)
class Field:
    """A column of a Parquet file. With `is_list`, each record has any number of values of its type."""

    name: str
    type: FieldType
    is_list: bool = False


class Ragged(NamedTuple):
    """A column of lists as two arrays or tensors: row `i` holds `values[row_splits[i]:row_splits[i + 1]]`."""

    values: Any
    row_splits: Any


@dataclass(frozen=True, kw_only=True)
class ParquetWorkload(RecordWorkload):
    """Decode the columns that `fields` names. The files may hold others, and no file is without rows."""

    files: list[str]
    fields: tuple[Field, ...]
    # This is about what a record takes in memory where records are largest, or 0 if the files' own sizes tell it.
    decoded_bytes: int = 0
