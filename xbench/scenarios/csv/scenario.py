"""The csv scenario's presets, data and exercises."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

from xbench.core import limits
from xbench.core.dataset import DataSpec
from xbench.core.errors import XbenchError
from xbench.core.settings import Settings
from xbench.core.workloads.csv import Column, CsvWorkload
from xbench.scenarios.base import Grid, Scenario, records_in
from xbench.scenarios.csv.generate import Tables
from xbench.scenarios.exercises import DELIVER_ALL, FOLLOW_OR_REFUSE, RECORDS, Exercise, of_records

_COLUMN_TYPES: dict[str, Literal["number", "text"]] = {"float": "number", "string": "text"}
_DELIVERED_AS = {"number": "float32", "text": "text"}

_DECODERS = Grid(
    {"dtype": ["float"], "columns": [4, 64, 256], "records": [5000]},
    ("tensorflow/per_line", "tensorflow/fused", "torch/csv_module", "caffe2/line_cursor"),
    question=2,
    drained=True,
)
# These cases have fewer records, since a row of 256 strings is 130 KiB.
_STRING_DECODERS = replace(_DECODERS, values={"dtype": ["string"], "columns": [4, 64, 256], "records": [1024]})
# Crossing into Python costs by the batch, so it shows in full here, and hides the decoders.
_ONE_AT_A_TIME = replace(_DECODERS, values={"dtype": ["float"], "columns": [4], "batch_size": [1], "records": [5000]})
_INTERLEAVING = Grid(
    {
        "columns": [16],
        "files": [8],
        "records": [4096],
        "shuffle": [1024],
        "epochs": [2],
        "workers": [1, 4],
        "parser_calls": [1, 4],
        "deterministic": [True, False],
    },
    (
        "tensorflow/flat_map_batch_decode",
        "tensorflow/interleave_map_and_batch",
        # Like the other three, this has one shuffle buffer. A buffer in each worker would mix less.
        "torch/arrow_blocks",
        "caffe2/line_cursor",
    ),
    question=3,
)


class Csv(Scenario[CsvWorkload]):
    workload = CsvWorkload
    about = "decode tables into a float32 matrix and text columns"
    title = ("dtype", "columns")
    kinds = ("dtype",)
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid()],
        "standard": [Grid(), Grid({"dtype": ["string"], "columns": [4]})],
        "classic": [_DECODERS, _STRING_DECODERS, _ONE_AT_A_TIME, _INTERLEAVING],
    }

    def relevant(self, settings: Settings) -> Settings:
        kept = dict(settings)
        if settings["dtype"] != "string":
            del kept["record_bytes"]
        return kept

    def plain_name(self, settings: Settings) -> str:
        return f"{settings['dtype']} CSV"

    def recipe(self, settings: Settings, scale: float) -> Tables:
        width = int(settings["columns"])
        column_type = _COLUMN_TYPES[str(settings["dtype"])]
        columns = tuple(Column(f"c{number}", column_type) for number in range(width))
        empty = Tables(CsvWorkload(files=[], columns=columns), 0, int(settings.get("record_bytes", 0)))
        if empty.row_bytes > limits.RECORD_BYTES:
            raise XbenchError(f"A row of {empty.row_bytes:,} bytes is past the limit of {limits.RECORD_BYTES:,}.")
        suited = min(2**19 / width, 2**24 / empty.row_bytes)
        records = records_in(settings, scale, suited=suited, least=1024, most=2**15)
        return replace(empty, records=records, files=int(settings["files"]))

    def miniature(self, work: CsvWorkload, records: int) -> Tables:
        return Tables(replace(work, files=[]), records, record_bytes=24, files=min(len(work.files), records // 2))

    def columns(self, work: CsvWorkload) -> list[tuple[str, str]]:
        return [(column.name, _DELIVERED_AS[column.type]) for column in work.columns]

    def shards(self, work: CsvWorkload) -> int:
        return len(work.files)

    def exercises(self, folder: Path) -> Iterator[Exercise]:
        yield Exercise("uneven shards and a partial batch", DELIVER_ALL, {"columns": 3, "records": RECORDS, "files": 3})
        yield from of_records({"columns": 3}, has_files=True)
        yield Exercise("a header, quotes and missing values", FOLLOW_OR_REFUSE, data=_quoted_table(folder))
        yield Exercise("line breaks in quoted cells", FOLLOW_OR_REFUSE, data=_multiline_table(folder))
        yield Exercise("only text columns", FOLLOW_OR_REFUSE, {"dtype": "string", "columns": 2, "records": 40})


def _quoted_table(folder: Path) -> DataSpec:
    path = folder / "table.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write("size,name,count,mark\n")
        for number in range(40):
            count = str(number) if number % 7 else "NA"
            mark = "x" if number % 5 else ""
            file.write(f'{number}.5,"a, ""b"" é{number}",{count},{mark}\n')
    return DataSpec(str(path))


def _multiline_table(folder: Path) -> DataSpec:
    path = folder / "multiline.csv"
    rows = [f'{number},"one\n{number}"\n' for number in range(40)]
    path.write_text("size,name\n" + "".join(rows))
    return DataSpec(str(path))


SCENARIO = Csv()
