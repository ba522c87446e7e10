"""stream: read shards of text lines, TFRecords or fixed-length records."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xbench.datasets import synthetic
from xbench.datasets.generate import Recipe, Tally
from xbench.datasets.synthetic import Chance
from xbench.formats import example
from xbench.formats.files import open_to_write
from xbench.formats.shards import WRITERS
from xbench.records import hash_blobs, hash_rows, hash_text
from xbench.scenarios import settings as shared
from xbench.scenarios.base import Grid, Scenario, records_in
from xbench.scenarios.settings import Setting, Settings
from xbench.workloads import Feature, StreamWorkload

_FEATURES = (
    Feature("dense", "float", 16),
    Feature("weight", "float"),
    Feature("ids", "int64", 4),
    Feature("label", "int64"),
    Feature("payload", "bytes"),
)


class Shards(Recipe[StreamWorkload]):
    def size_bytes(self) -> int:
        return self.records * (self.record_bytes + 16 + sum(20 + 4 * each.length for each in self.layout.features))

    def write(self, folder: Path, chance: Chance, tally: Tally) -> tuple[StreamWorkload, list[str]]:
        layout, paths = self.layout, []
        for index, records in enumerate(synthetic.uneven(self.records, self.files)):
            paths.append(str(folder / f"part-{index:05}.{layout.format}{'.gz' if layout.compression else ''}"))
            with open_to_write(paths[-1], layout.compression) as file:
                for count in synthetic.in_steps(records, self.size_bytes() // self.records):
                    draw = self._examples if layout.format == "example" else self._blobs
                    WRITERS[layout.format](file, draw(count, chance, tally))
        return replace(layout, files=paths), paths

    def _blobs(self, count: int, chance: Chance, tally: Tally) -> list[bytes]:
        records = synthetic.blobs(chance, count, self.record_bytes, as_lines=self.layout.format == "text")
        tally(hash_blobs(records))
        return records

    def _examples(self, count: int, chance: Chance, tally: Tally) -> list[bytes]:
        features, texts = self.layout.features, []
        parts: list[ArrayLike] = [np.empty((count, 0))]
        for feature in features:
            shape = count, feature.length
            if feature.type == "bytes":
                texts.append(synthetic.blobs(chance, count, self.record_bytes))
            else:
                # These integers all take two bytes on the wire.
                parts.append(
                    chance.normal(size=shape) if feature.type == "float" else chance.integers(128, 2**14, shape)
                )
        numbers = np.hstack(parts).astype(np.float32)
        tally(hash_rows(numbers, map(hash_text, texts)))
        return [example.serialise(row, cells, features) for row, *cells in zip(numbers.tolist(), *texts, strict=True)]


class Stream(Scenario[StreamWorkload]):
    about = "read shards of text lines, TFRecords or fixed-length records"
    batch_form = "blobs"
    settings = (
        Setting("format", "tfrecord", "example is TFRecord, parsed", tuple(WRITERS), shapes_data=True),
        shared.record_bytes(1024, "bytes in a record, or in an example's one bytes feature"),
        shared.files(8, "shards, uneven in size"),
        Setting("compression", "none", "of each shard", ("none", "gzip"), shapes_data=True),
        Setting("placement", "local", "cluster streams from a coordinator job to a worker job", ("local", "cluster")),
        *shared.OF_RECORDS,
        *shared.common(),
    )
    title = ("format", "record_bytes")
    kinds = ("format", "placement")
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid()],
        "standard": [Grid(), Grid({"format": ["example"]}), Grid({"placement": ["cluster"]})],
        "classic": [
            Grid(
                {"format": ["text", "tfrecord", "fixed"], "files": [10], "placement": ["cluster"]},
                (
                    *("tensorflow/streaming_files", "tensorflow/data_service", "tensorflow/interleave"),
                    *("torch/blocks", "caffe2/block_cursor"),
                ),
                question=4,
            )
        ],
    }

    def recipe(self, settings: Settings, scale: float) -> Shards:
        kind, size = str(settings["format"]), int(settings["record_bytes"])
        layout = StreamWorkload(
            files=[],
            format=kind,
            compression="gzip" if settings["compression"] == "gzip" else None,
            record_bytes=size if kind == "fixed" else 0,
            features=_FEATURES if kind == "example" else (),
        )
        records = records_in(settings, scale, suited=2**26 / size, least=2048, most=2**15 if layout.features else 2**17)
        return Shards(layout, records, size, int(settings["files"]))

    def miniature(self, layout: StreamWorkload, records: int) -> Shards:
        size = layout.record_bytes if layout.format == "fixed" else 512
        records = min(records, max(2, 2**24 // size))
        return Shards(replace(layout, files=[]), records, size, min(len(layout.files), records // 2))

    def form(self, layout: StreamWorkload) -> str:
        return "rows" if layout.format == "example" else self.batch_form
