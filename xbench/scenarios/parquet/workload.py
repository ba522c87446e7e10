"""What a Parquet pipeline is told."""

from dataclasses import dataclass

from xbench.scenarios.workload import RecordWorkload


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    is_list: bool = False


@dataclass(frozen=True, kw_only=True)
class ParquetWorkload(RecordWorkload):
    files: tuple[str, ...] = ()
    fields: tuple[Field, ...] = ()
