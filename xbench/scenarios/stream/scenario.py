"""The stream scenario's presets, data and exercises."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from xbench.core.settings import Settings
from xbench.core.workloads.stream import Feature, StreamWorkload
from xbench.scenarios.base import REMOTE, Grid, Scenario, records_in
from xbench.scenarios.exercises import FOLLOW_OR_REFUSE, KEEP_NULS, RECORDS, Exercise, of_records
from xbench.scenarios.stream.generate import PlainLines, Shards

_FEATURES = (
    Feature("dense", "float", 16),
    Feature("weight", "float"),
    Feature("ids", "int64", 4),
    Feature("label", "int64"),
    Feature("payload", "bytes"),
)

_THROUGH_A_CLUSTER = Grid(
    {"format": ["text", "tfrecord", "fixed"], "files": [10], "placement": ["cluster"]},
    (
        "tensorflow/streaming_files",
        "tensorflow/data_service",
        "tensorflow/interleave",
        "torch/blocks",
        "caffe2/block_cursor",
    ),
    question=4,
)
# One raw cursor only waits for each file in turn, as `torch/blocks` shows.
_REMOTE = Grid(
    REMOTE | {"files": [192], "records": [192 * 256]}, left_out=("caffe2/record_cursor", "caffe2/block_cursor")
)
_PLAIN_NAMES = {"text": "text lines", "tfrecord": "TFRecord", "example": "tf.Example", "fixed": "fixed-length records"}


class Stream(Scenario[StreamWorkload]):
    workload = StreamWorkload
    about = "read shards of text lines, TFRecords or fixed-length records"
    title = ("format", "record_bytes")
    kinds = ("format", "placement")
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid()],
        "standard": [Grid(), Grid({"format": ["example"]}), Grid({"placement": ["cluster"]})],
        "classic": [_THROUGH_A_CLUSTER],
        # A latency is paid for each shard, so it takes many small ones to show which pipelines hide it.
        "storage": [_REMOTE],
    }

    def plain_name(self, settings: Settings) -> str:
        name = _PLAIN_NAMES[str(settings["format"])]
        return f"{name} via a cluster" if settings.get("placement") == "cluster" else name

    def recipe(self, settings: Settings, scale: float) -> Shards:
        record_bytes = int(settings["record_bytes"])
        layout = StreamWorkload(files=[], format=str(settings["format"]))
        most = 2**17
        if settings["compression"] == "gzip":
            layout = replace(layout, compression="gzip")
        if layout.format == "fixed":
            layout = replace(layout, record_bytes=record_bytes)
        if layout.format == "example":
            layout = replace(layout, features=_FEATURES)
            most = 2**15
        records = records_in(settings, scale, suited=2**26 / record_bytes, least=2048, most=most)
        return Shards(layout, records, record_bytes, int(settings["files"]))

    def miniature(self, work: StreamWorkload, records: int) -> Shards:
        record_bytes = work.record_bytes if work.format == "fixed" else 512
        records = min(records, max(2, 2**24 // record_bytes))
        recipe = PlainLines if work.format == "text" else Shards
        return recipe(replace(work, files=[]), records, record_bytes, min(len(work.files), records // 2))

    def columns(self, work: StreamWorkload) -> list[tuple[str, str]]:
        if not work.features:
            return [("record", "bytes")]
        return [(feature.name, f"{feature.type}[{feature.length}]") for feature in work.features]

    def shards(self, work: StreamWorkload) -> int:
        return len(work.files)

    def exercises(self, folder: Path) -> Iterator[Exercise]:
        small: Settings = {"record_bytes": 20, "records": RECORDS}
        yield Exercise("uneven shards, trailing NULs and a partial batch", KEEP_NULS, small | {"files": 3})
        yield from of_records(small, has_files=True)
        for name in ("text", "fixed", "example"):
            yield Exercise(f"format={name}", FOLLOW_OR_REFUSE, small | {"format": name})
        yield Exercise("gzip", FOLLOW_OR_REFUSE, small | {"compression": "gzip"})

        # The data must be large enough that reading it stands out from what a job's libraries read for themselves.
        on_cluster: Settings = {"record_bytes": 1024, "records": RECORDS, "files": 3, "placement": "cluster"}
        place = "Read the files in the coordinator job, and keep the iterator on the worker job: see docs/tpu.md."
        yield Exercise("placement=cluster", place, on_cluster)


SCENARIO = Stream()
