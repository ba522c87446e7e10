"""The image scenario's presets, data, proofs and exercises."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from xbench.core.dataset import Dataset, DataSpec, Progress
from xbench.core.settings import Settings, Value
from xbench.core.workloads.image import ImageWorkload
from xbench.proofs import batch_sizes, determinism, form, freshness, large_data, read_only, records, shuffle
from xbench.scenarios.base import REMOTE, Grid, Scenario, records_in
from xbench.scenarios.exercises import FOLLOW_OR_REFUSE, Exercise, of_records
from xbench.scenarios.image import awkward, fidelity, identity, packing, repacking
from xbench.scenarios.image.generate import USUAL_BYTES, Jpegs

_USUAL_RECORDS = 512
_MINIATURE_RECORDS = 12
_MINIATURE_BYTES = 2**14
# This many show a shuffle, and no batch size or number of workers that an exercise uses divides it.
_EXERCISE_RECORDS = 37
# On slow storage a pass includes its start, so a worker must read little of its share before its first batch. A
# shuffle buffer would take in all of it, and would change no request.
_REMOTE: dict[str, list[Value]] = {**REMOTE, "records": [1024], "batch_size": [8], "shuffle": [0]}
# Grain's processes take as long to start as the pass lasts. The other two wait no less than their backends' best.
_NOT_REMOTE = ("grain/simd_processes", "tensorflow/decode_and_crop", "caffe2/shared_reader")
# Grain's stock pipeline has 16 threads, and would otherwise win by their number alone.
_REMOTE_FOLDER = Grid(_REMOTE | {"format": ["folder"], "workers": [16]}, left_out=_NOT_REMOTE)
# Grain must index a tar before each trial, at a request for each image.
_REMOTE_TAR = Grid(_REMOTE | {"format": ["tar"]}, left_out=(*_NOT_REMOTE, "grain/*"))
_PLAIN_NAMES = {
    "folder": "images in folders",
    "tar": "images in tar",
    "tfrecord": "images in TFRecord",
    "parquet": "images in Parquet",
    "array_record": "images in ArrayRecord",
}


class Images(Scenario[ImageWorkload]):
    workload = ImageWorkload
    about = "read, decode, crop, resize and batch images, with their labels"
    title = ("format",)
    kinds = ("format",)
    repacks = ("format",)
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid(), Grid({"format": ["tar"]})],
        # These are a folder, and the containers of WebDataset, tf.data, `datasets` and Grain.
        "standard": [Grid({"format": [name]}) for name in packing.writable_formats()],
        "classic": [],
        "storage": [_REMOTE_FOLDER, _REMOTE_TAR],
    }
    # Each worker may have a buffer of its own, which then holds about 28 MB of encoded images.
    as_in_training: ClassVar[Settings] = {"shuffle": 256}
    proofs = (
        read_only.prove,
        form.prove,
        identity.prove,
        records.prove,
        large_data.prove,
        fidelity.prove,
        batch_sizes.prove,
        shuffle.prove,
        determinism.prove,
        freshness.prove,
    )

    def plain_name(self, settings: Settings) -> str:
        return _PLAIN_NAMES[str(settings["format"])]

    def recipe(self, settings: Settings, scale: float) -> Jpegs:
        sized = ImageWorkload(size=int(settings["size"]), antialias=bool(settings["antialias"]))
        layout = packing.as_format(sized, str(settings["format"]))
        count = records_in(settings, scale, suited=_USUAL_RECORDS, least=1, most=_USUAL_RECORDS)
        files = count if layout.format == "folder" else min(count, int(settings["files"]))
        return Jpegs(layout, count, USUAL_BYTES, files)

    def miniature(self, work: ImageWorkload, records: int) -> Jpegs:
        records = min(records, _MINIATURE_RECORDS)
        layout = replace(work, files=[], labels=[])
        return Jpegs(layout, records, _MINIATURE_BYTES, min(len(work.files), records // 2), is_miniature=True)

    def adapt(self, dataset: Dataset, settings: Settings, progress: Progress) -> Dataset:
        return repacking.for_case(dataset, settings, progress)

    def columns(self, work: ImageWorkload) -> list[tuple[str, str]]:
        return [("image", "uint8 RGB"), ("label", "int")]

    def reordered(self, work: ImageWorkload, rng: random.Random) -> ImageWorkload:
        if not work.labels:
            return super().reordered(work, rng)
        order = rng.sample(range(len(work.files)), len(work.files))
        return replace(work, files=[work.files[at] for at in order], labels=[work.labels[at] for at in order])

    def shards(self, work: ImageWorkload) -> int:
        if work.format == "folder":
            return 1
        return len(work.files)

    def exercises(self, folder: Path) -> Iterator[Exercise]:
        unusual = DataSpec(str(awkward.write(folder / "awkward-images")))
        convert = "Convert each image to RGB, tell JPEG from PNG by content, and don't apply EXIF rotation."
        for name in packing.writable_formats():
            yield Exercise(f"format={name}, with unusual files", convert, {"format": name, "batch_size": 4}, unusual)

        small: Settings = {"size": 64, "records": _EXERCISE_RECORDS}
        yield Exercise("size=64 and antialias=false", FOLLOW_OR_REFUSE, small | {"antialias": False})
        yield from of_records(small, has_files=True)

        one_tar: Settings = {**small, "format": "tar", "files": 1}
        share = "Readers that share a shard must take alternate records of it, or leave it all to one."
        yield Exercise("one tar shard for three workers", share, one_tar | {"workers": 3, "antialias": False})
        yield Exercise("one tar shard for two ranks", share, one_tar | {"ranks": 2})
        yield Exercise("one TFRecord shard for two ranks", share, one_tar | {"format": "tfrecord", "ranks": 2})
        yield Exercise("one Parquet shard for two ranks", share, one_tar | {"format": "parquet", "ranks": 2})
        if "array_record" in packing.writable_formats():
            yield Exercise("one ArrayRecord for two ranks", share, one_tar | {"format": "array_record", "ranks": 2})


SCENARIO = Images()
