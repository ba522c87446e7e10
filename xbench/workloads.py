"""What a pipeline is told: plain, frozen data."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Column:
    """A column of a table."""

    name: str
    type: Literal["number", "text"]


@dataclass(frozen=True)
class Feature:
    """A fixed-length feature of a `tf.train.Example`.

    A batch's matrix holds the `float` and `int64` features side by side, in order. Each `bytes` feature has length 1
    and is a text column. A record may lack a `float` feature (NaN) or a `bytes` one (empty), never an `int64` one.
    """

    name: str
    type: Literal["float", "int64", "bytes"]
    length: int = 1


@dataclass(frozen=True, kw_only=True)
class Workload:
    batch_size: int = 256
    workers: int = 1


@dataclass(frozen=True, kw_only=True)
class RecordWorkload(Workload):
    epochs: int = 1
    shuffle: int = 0
    deterministic: bool = False
    seed: int = 0
    rank: int = 0
    ranks: int = 1


@dataclass(frozen=True, kw_only=True)
class GlobWorkload(Workload):
    """List the files under `root` that match `pattern`, as Python's `glob` does with `recursive=True`.

    With `matches_folders`, the pattern also matches things that are not files, which a pipeline must leave out.
    """

    root: str
    pattern: str
    matches_folders: bool = False


@dataclass(frozen=True, kw_only=True)
class CsvWorkload(RecordWorkload):
    """Decode tables in the plain dialect: UTF-8, LF, RFC 4180 quoting, no blank rows.

    With `header`, each file starts with one. A cell that is empty or equals `na` is missing. With `multiline`, some
    quoted cell holds a line break.
    """

    files: list[str]
    columns: tuple[Column, ...]
    header: bool = False
    delimiter: str = ","
    na: str = ""
    multiline: bool = False
    compression: str | None = None
    parser_calls: int = 1


@dataclass(frozen=True, kw_only=True)
class StreamWorkload(RecordWorkload):
    """Read shards of `format` text, tfrecord, fixed or example. `compression` is None or "gzip"."""

    files: list[str]
    format: str
    compression: str | None = None
    record_bytes: int = 0
    features: tuple[Feature, ...] = ()
    tpu: str | None = None


@dataclass(frozen=True, kw_only=True)
class DbWorkload(RecordWorkload):
    """Read every key and value of a store of `format` lmdb, leveldb or minidb."""

    path: str
    format: str
    sub_db: str | None = None


AnyWorkload = GlobWorkload | CsvWorkload | StreamWorkload | DbWorkload
