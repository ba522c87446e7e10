"""Copies of a dataset in the cache: in another format, with the gallery for another size, or a slice of it."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import cast

from xbench.core.dataset import Dataset, Progress, no_progress
from xbench.core.records import Ledger, hash_blobs, read_hashes
from xbench.core.settings import Settings
from xbench.core.workloads.image import ImageWorkload
from xbench.datasets import cache, synthetic
from xbench.datasets.intake.sampling import Sample
from xbench.formats import images
from xbench.scenarios.image import packing
from xbench.scenarios.image.gallery_builder import GalleryBuilder, Picture

# This many shards let every worker of a run have its own, even on slow storage, where a CPU has four.
_LEAST_SHARDS = 4 * max(4, os.cpu_count() or 1)
_SHARD_BYTES = 2**28
_SLICE_SHARDS = 8


def for_case(dataset: Dataset, settings: Settings, progress: Progress) -> Dataset:
    """Return the dataset with a gallery for the case's size and filter, and in the case's format."""
    work = cast(ImageWorkload, dataset.workload)
    sized = replace(work, size=int(settings["size"]), antialias=bool(settings["antialias"]))
    if sized != work:
        dataset = _with_new_gallery(dataset, sized, progress)
    format = str(settings.get("format", work.format))
    if format != work.format:
        dataset = _repacked(dataset, format, progress)
    return dataset


def shard_sizes(records: int, size_bytes: int) -> list[int]:
    """Return how many records go in each shard of a repacked copy."""
    return _even(records, max(_LEAST_SHARDS, math.ceil(size_bytes / _SHARD_BYTES)))


def _even(records: int, shards: int) -> list[int]:
    return [len(range(index, records, shards)) for index in range(shards)]


def _pictures(dataset: Dataset, progress: Progress) -> Iterator[Picture]:
    work = cast(ImageWorkload, dataset.workload)
    for number, (encoded, label) in enumerate(images.one_epoch(work), 1):
        progress(number, dataset.records)
        yield Picture(f"{dataset.name}, image {number:,}", encoded, label)


def _with_new_gallery(dataset: Dataset, work: ImageWorkload, progress: Progress) -> Dataset:
    def build(folder: Path) -> Dataset:
        builder = GalleryBuilder(work, folder / "gallery")
        for _ in builder.add(_pictures(dataset, progress)):
            pass
        with Ledger(folder / "hashes") as ledger:
            ledger.add(builder.finish())
        rebuilt = replace(work, galleries=(str(builder.folder),))
        return replace(dataset, workload=rebuilt, digest=ledger.digest, hashes=str(ledger.path))

    return cache.fetch(["surveyed", dataset.hashes, work.size, work.antialias], build)


def _repacked(dataset: Dataset, format: str, progress: Progress) -> Dataset:
    def build(folder: Path) -> Dataset:
        layout = packing.as_format(cast(ImageWorkload, dataset.workload), format)
        shards = shard_sizes(dataset.records, dataset.size_bytes)
        work = packing.write(_pictures(dataset, progress), layout, folder, shards)
        read_hashes(dataset.hashes).tofile(folder / "hashes")
        return replace(
            dataset,
            format=format,
            workload=work,
            files=work.files,
            size_bytes=sum(map(os.path.getsize, work.files)),
            hashes=str(folder / "hashes"),
            notes=[*dataset.notes, f"The images' bytes were repacked unchanged, as {format}, in the cache."],
        )

    return cache.fetch(["repacked", dataset.hashes, format, _LEAST_SHARDS], build)


def write_slice(dataset: Dataset, records: int, folder: Path, ledger: Ledger, sample: Sample | None) -> ImageWorkload:
    work = cast(ImageWorkload, dataset.workload)
    if sample:
        blocks = chain.from_iterable(sample.draw([picture] for picture in _pictures(dataset, no_progress)))
        # No proof reads a sample, so it needs no gallery of its own, for which every image would be decoded.
        drawn = _hashed(chain.from_iterable(blocks), ledger)
        return packing.write(drawn, work, folder, _even(records, sample.shards))

    builder = GalleryBuilder(work, folder.with_name("gallery"))
    pictures = builder.add(islice(_spread(work, records), records))
    shard_count = min(max(3, len(work.files)), _SLICE_SHARDS)
    shards = synthetic.uneven(records, shard_count)
    sliced = packing.write(pictures, work, folder, shards)
    ledger.add(builder.finish())
    return replace(sliced, galleries=(str(builder.folder),))


def _hashed(pictures: Iterable[Picture], ledger: Ledger) -> Iterator[Picture]:
    for picture in pictures:
        ledger.add(hash_blobs([picture.encoded]))
        yield picture


def _spread(work: ImageWorkload, records: int) -> Iterator[Picture]:
    """Yield pictures from all over a folder, or from the starts of a few shards in turn."""
    most_readers = records if work.format == "folder" else _SLICE_SHARDS
    readers = min(len(work.files), most_readers)
    under_way = []
    for reader in range(readers):
        start = reader * len(work.files) // readers
        end = (reader + 1) * len(work.files) // readers
        share = replace(work, files=work.files[start:end], labels=work.labels[start:end])
        under_way.append(images.one_epoch(share))
    # A reader that still has records goes back on the end of the list, so they take turns.
    for stretch in under_way:
        record = next(stretch, None)
        if record:
            yield Picture("an image of the slice", *record)
            under_way.append(stretch)
