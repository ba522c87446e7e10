"""The parquet scenario's presets, data and exercises."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from xbench.core.settings import Settings
from xbench.core.workloads.parquet import ParquetWorkload
from xbench.formats import parquet
from xbench.scenarios.base import Grid, Scenario, records_in
from xbench.scenarios.exercises import DELIVER_ALL, RECORDS, Exercise, of_records
from xbench.scenarios.parquet import samples
from xbench.scenarios.parquet.generate import CLICKS, TOKENS, AnyFields, Clicks, ParquetRecipe, Tokens

_TABLES = {
    "clicks": Clicks(ParquetWorkload(files=[], fields=CLICKS), records=2**15, record_bytes=160),
    "tokens": Tokens(ParquetWorkload(files=[], fields=TOKENS), records=2**14, record_bytes=600),
}
_KEEP_VALUES = (
    "Keep values exact: integers must not pass through floats, even where some are missing, nor float64 through "
    "float32. Read only the columns of work.fields, and give dates and times as integers."
)


class Parquet(Scenario[ParquetWorkload]):
    workload = ParquetWorkload
    about = "decode Parquet files into batches of columns"
    title = ("table",)
    kinds = ("table",)
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid()],
        "standard": [Grid(), Grid({"table": ["tokens"]})],
        "classic": [],
    }
    as_in_training: ClassVar[Settings] = {"shuffle": 4096}

    def plain_name(self, settings: Settings) -> str:
        return f"Parquet {settings['table']}"

    def recipe(self, settings: Settings, scale: float) -> ParquetRecipe:
        usual = _TABLES[str(settings["table"])]
        return replace(
            usual,
            records=records_in(settings, scale, suited=usual.records, least=1, most=usual.records),
            files=int(settings["files"]),
            codec=str(settings["codec"]),
            row_group=int(settings["row_group"]),
        )

    def miniature(self, work: ParquetWorkload, records: int) -> ParquetRecipe:
        return AnyFields(replace(work, files=[]), records, files=min(len(work.files), records // 2, 8))

    def columns(self, work: ParquetWorkload) -> list[tuple[str, str]]:
        columns = []
        for field in work.fields:
            kind = f"list of {field.type}" if field.is_list else field.type
            columns.append((field.name, kind))
        return columns

    def shards(self, work: ParquetWorkload) -> int:
        return len(parquet.row_groups(work.files))

    def exercises(self, folder: Path) -> Iterator[Exercise]:
        uneven: Settings = {"records": RECORDS, "files": 3, "row_group": 50}
        yield Exercise("uneven files and row groups, and a partial batch", DELIVER_ALL, uneven)
        yield from of_records({"table": "tokens"}, has_files=True)
        yield Exercise("every type, with missing values", _KEEP_VALUES, data=samples.every_type(folder))
        yield Exercise("64-bit ids, among columns to leave out", _KEEP_VALUES, data=samples.selected_ids(folder))


SCENARIO = Parquet()
