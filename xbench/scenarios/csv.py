"""csv: decode tables into a float32 matrix and text columns."""

import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from xbench import limits
from xbench.datasets import synthetic
from xbench.datasets.generate import Recipe, Tally
from xbench.datasets.synthetic import Chance
from xbench.errors import XbenchError
from xbench.formats.csv import positions
from xbench.formats.files import open_to_write
from xbench.records import hash_rows, hash_text
from xbench.results.model import Value
from xbench.scenarios import settings as shared
from xbench.scenarios.base import Grid, Scenario, records_in
from xbench.scenarios.settings import Setting, Settings
from xbench.workloads import Column, CsvWorkload


class Tables(Recipe[CsvWorkload]):
    @property
    def widths(self) -> list[int]:
        return [synthetic.FLOAT_BYTES if each.type == "number" else self.record_bytes for each in self.layout.columns]

    @property
    def row_bytes(self) -> int:
        return sum(self.widths) + len(self.widths)

    def size_bytes(self) -> int:
        return self.records * self.row_bytes

    def write(self, folder: Path, chance: Chance, tally: Tally) -> tuple[CsvWorkload, list[str]]:
        layout, paths = self.layout, []
        header = io.StringIO()
        csv.writer(header, delimiter=layout.delimiter).writerow(column.name for column in layout.columns)
        for index, records in enumerate(synthetic.uneven(self.records, self.files)):
            paths.append(str(folder / f"part-{index:05}.csv{'.gz' if layout.compression else ''}"))
            with open_to_write(paths[-1], layout.compression) as file:
                if layout.header:
                    file.write(header.getvalue()[:-2].encode() + b"\n")
                for count in synthetic.in_steps(records, self.row_bytes):
                    file.write(self._rows(count, chance, tally))
        return replace(layout, files=paths), paths

    def _rows(self, count: int, chance: Chance, tally: Tally) -> bytes:
        rows = np.full((count, self.row_bytes), ord(self.layout.delimiter), np.uint8)
        rows[:, -1] = ord("\n")
        starts = np.cumsum([0] + [width + 1 for width in self.widths])
        numeric, texts = positions(self.layout, "number"), []
        cells, numbers = synthetic.floats(chance, count, len(numeric))
        for index, start in enumerate(starts[numeric]):
            rows[:, start : start + synthetic.FLOAT_BYTES] = cells[:, index]
        for start in starts[positions(self.layout, "text")]:
            rows[:, start : start + self.record_bytes] = words = synthetic.letters(chance, count, self.record_bytes)
            texts.append(hash_text(words.view(f"V{self.record_bytes}").ravel().tolist(), self.layout.na))
        tally(hash_rows(numbers, texts))
        return rows.tobytes()


def _decoders(values: dict[str, list[Value]]) -> Grid:
    pipelines = "tensorflow/per_line", "tensorflow/fused", "torch/csv_module", "caffe2/line_cursor"
    return Grid({**values, "records": [5000]}, pipelines, question=2, short_warm_up=True)


class Csv(Scenario[CsvWorkload]):
    about = "decode tables into a float32 matrix and text columns"
    batch_form = "rows"
    settings = (
        Setting("dtype", "float", "what the cells hold", ("float", "string"), shapes_data=True),
        Setting("columns", 64, "columns in a table", most=limits.COLUMNS, shapes_data=True),
        shared.record_bytes(520, "letters in a string cell"),
        shared.files(1, "files, uneven in size"),
        Setting("parser_calls", 1, "parallel calls of the parser, where a pipeline has such a knob", most=1024),
        *shared.OF_RECORDS,
        *shared.common(),
    )
    title = ("dtype", "columns")
    kinds = ("dtype",)
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid()],
        "standard": [Grid(), Grid({"dtype": ["string"], "columns": [4]})],
        "classic": [
            _decoders({"dtype": ["float", "string"], "columns": [4, 64, 256]}),
            # Crossing into Python costs by the batch, so it shows in full here, and hides the decoders.
            _decoders({"dtype": ["float"], "columns": [4], "batch_size": [1]}),
            Grid(
                {
                    **{"columns": [16], "files": [8], "records": [4096], "shuffle": [1024], "epochs": [2]},
                    **{"workers": [1, 4], "parser_calls": [1, 4], "deterministic": [True, False]},
                },
                (
                    *("tensorflow/flat_map_batch_decode", "tensorflow/interleave_map_and_batch"),
                    *("torch/arrow", "caffe2/line_cursor"),
                ),
                question=3,
                short_warm_up=True,
            ),
        ],
    }

    def relevant(self, settings: Settings) -> Settings:
        return {key: value for key, value in settings.items() if key != "record_bytes" or settings["dtype"] == "string"}

    def recipe(self, settings: Settings, scale: float) -> Tables:
        count = int(settings["columns"])
        columns = tuple(Column(f"c{n}", "number" if settings["dtype"] == "float" else "text") for n in range(count))
        empty = Tables(CsvWorkload(files=[], columns=columns), 0, int(settings.get("record_bytes", 0)))
        if empty.row_bytes > limits.RECORD_BYTES:
            raise XbenchError(f"A row of {empty.row_bytes:,} bytes is past the limit of {limits.RECORD_BYTES:,}.")
        records = records_in(
            settings, scale, suited=min(2**19 / count, 2**24 / empty.row_bytes), least=1024, most=2**15
        )
        return replace(empty, records=records, files=int(settings["files"]))

    def miniature(self, layout: CsvWorkload, records: int) -> Tables:
        return Tables(replace(layout, files=[]), records, 24, min(len(layout.files), records // 2))
