"""db: read every key and value of a store."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import lmdb

from xbench.datasets import synthetic
from xbench.datasets.generate import Recipe, Tally
from xbench.datasets.synthetic import Chance
from xbench.formats.stores import FORMATS, Pair
from xbench.records import hash_pairs
from xbench.scenarios import settings as shared
from xbench.scenarios.base import Grid, Scenario, records_in
from xbench.scenarios.settings import Setting, Settings
from xbench.workloads import DbWorkload


class Database(Recipe[DbWorkload]):
    def size_bytes(self) -> int:
        # LMDB gives a large value whole pages.
        paged = self.layout.format == "lmdb" and self.record_bytes > 2000
        return self.records * (-(-(self.record_bytes + 16) // 4096) * 4096 + 32 if paged else self.record_bytes + 32)

    def write(self, folder: Path, chance: Chance, tally: Tally) -> tuple[DbWorkload, list[str]]:
        def batches() -> Iterator[Iterator[Pair]]:
            done = 0
            for count in synthetic.in_steps(self.records, self.record_bytes):
                keys = [b"%012d" % number for number in range(done, done + count)]
                values = synthetic.blobs(chance, count, self.record_bytes)
                done += count
                tally(hash_pairs(keys, values))
                yield zip(keys, values, strict=True)

        path = folder / self.layout.format
        try:
            FORMATS[self.layout.format].write(str(path), batches(), self.layout.sub_db)
        except lmdb.Error as error:
            raise OSError(str(error)) from None
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return replace(self.layout, path=str(path)), list(map(str, files))


class Db(Scenario[DbWorkload]):
    about = "read every key and value of an LMDB, LevelDB or minidb"
    batch_form = "pairs"
    settings = (
        Setting("format", "lmdb", "the store", tuple(FORMATS), shapes_data=True),
        shared.record_bytes(4096, "bytes in a value"),
        *shared.OF_RECORDS,
        *shared.common(),
    )
    title = ("format", "record_bytes")
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid()],
        "standard": [Grid()],
        "classic": [
            Grid(
                {"record_bytes": [1024], "records": [32768], "workers": [1, 2, 4]},
                (
                    *("caffe2/cursor", "caffe2/shared_reader", "caffe2/shared_batches"),
                    *("torch/iterable", "tensorflow/generator"),
                ),
                question=5,
            )
        ],
    }

    def recipe(self, settings: Settings, scale: float) -> Database:
        size = int(settings["record_bytes"])
        records = records_in(settings, scale, suited=2**26 / size, least=2048, most=2**16)
        return Database(DbWorkload(path="", format=str(settings["format"])), records, size)

    def miniature(self, layout: DbWorkload, records: int) -> Database:
        return Database(replace(layout, path=""), records, 512)

    def stage(self, layout: DbWorkload, scratch: Path) -> DbWorkload:
        (scratch / "store").mkdir()
        return replace(layout, path=FORMATS[layout.format].stage(layout.path, str(scratch / "store")))
