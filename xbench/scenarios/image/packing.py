"""Writers of pictures in each format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from xbench.core.errors import XbenchError
from xbench.core.workloads.image import ImageWorkload
from xbench.datasets import synthetic
from xbench.formats import pixels, tar, tfrecord
from xbench.formats.batching import batched
from xbench.formats.example import Example
from xbench.scenarios.image.gallery_builder import Picture

# The Hugging Face hub stores an image as this struct, and so many images in a row group.
HUB_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_GROUP_ROWS = 100

_USUAL_KEYS = {
    "folder": ("", ""),
    "tar": ("jpg", "cls"),
    "tfrecord": ("image/encoded", "image/class/label"),
    "parquet": ("image", "label"),
    "array_record": ("image/encoded", "image/class/label"),
}


def writable_formats() -> list[str]:
    """List the formats that this installation can write. ArrayRecord's library comes with Grain."""
    formats = list(_USUAL_KEYS)
    if not find_spec("array_record"):
        formats.remove("array_record")
    return formats


def as_format(work: ImageWorkload, format: str) -> ImageWorkload:
    """Return an empty layout in this format, with its usual keys."""
    if format not in writable_formats():
        raise XbenchError(f"format={format} needs array-record, which is not installed: pip install array-record")
    image_key, label_key = _USUAL_KEYS[format]
    return replace(work, format=format, files=[], labels=[], image_key=image_key, label_key=label_key)


def write(pictures: Iterable[Picture], layout: ImageWorkload, folder: Path, shards: Sequence[int]) -> ImageWorkload:
    """Write the pictures in the layout's format. `shards` gives the number in each shard, and a folder ignores it."""
    if layout.format == "folder":
        return _write_folder(pictures, layout, folder)
    numbered = enumerate(pictures)
    files = []
    for index, count in enumerate(filter(None, shards)):
        path = synthetic.shard_path(folder, index, layout.format, None)
        _write_shard(path, islice(numbered, count), layout)
        files.append(path)
    return replace(layout, files=files)


def _write_shard(path: str, numbered: Iterable[tuple[int, Picture]], layout: ImageWorkload) -> None:
    if layout.format == "array_record":
        _write_array_record(path, _examples(numbered, layout))
        return
    with open(path, "wb") as file:
        if layout.format == "tar":
            tar.write(file, _members(numbered, layout))
        elif layout.format == "parquet":
            _write_parquet(file, numbered, layout)
        else:
            tfrecord.write(file, _examples(numbered, layout))


def _write_array_record(path: str, records: Iterable[bytes]) -> None:
    from array_record.python.array_record_module import ArrayRecordWriter

    # Grain reads at random, for which it wants each record in a group of its own. Images don't compress.
    with closing(ArrayRecordWriter(path, "group_size:1,uncompressed")) as writer:
        for record in records:
            writer.write(record)


def _write_folder(pictures: Iterable[Picture], layout: ImageWorkload, folder: Path) -> ImageWorkload:
    files = []
    labels = []
    for number, picture in enumerate(pictures):
        suffix = "png" if picture.encoded.startswith(pixels.PNG_START) else "jpg"
        path = folder / f"class-{picture.label:04}" / f"{number:08}.{suffix}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(picture.encoded)
        files.append(str(path))
        labels.append(picture.label)
    return replace(layout, files=files, labels=labels)


def _write_parquet(file: BinaryIO, numbered: Iterable[tuple[int, Picture]], layout: ImageWorkload) -> None:
    schema = pa.schema([(layout.image_key, HUB_IMAGE)])
    if layout.label_key:
        schema = schema.append(pa.field(layout.label_key, pa.int64()))
    rows = (
        {layout.image_key: {"bytes": picture.encoded, "path": f"{number:08}.jpg"}, layout.label_key: picture.label}
        for number, picture in numbered
    )
    # Images don't compress. Plain pages also let one generated dataset overwrite another, byte for byte.
    with pq.ParquetWriter(file, schema, compression="none", use_dictionary=False, write_statistics=False) as writer:
        for group in batched(rows, _GROUP_ROWS):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _members(numbered: Iterable[tuple[int, Picture]], layout: ImageWorkload) -> Iterator[tuple[str, bytes]]:
    for number, picture in numbered:
        if layout.label_key:
            yield f"{number:08}.{layout.label_key}", b"%d" % picture.label
        yield f"{number:08}.{layout.image_key}", picture.encoded


def _examples(numbered: Iterable[tuple[int, Picture]], layout: ImageWorkload) -> Iterator[bytes]:
    for _, picture in numbered:
        example = Example()
        example.features.feature[layout.image_key].bytes_list.value.append(picture.encoded)
        if layout.label_key:
            example.features.feature[layout.label_key].int64_list.value.append(picture.label)
        yield example.SerializeToString(deterministic=True)
