"""Pipelines that decode images. They don't use the `Image` feature, since it applies EXIF rotation."""

import glob
import tempfile
from collections.abc import Iterator
from typing import Any

import datasets
from datasets.packaged_modules.webdataset.webdataset import WebDataset
from torch.utils.data import DataLoader, default_collate

from xbench import ImageWorkload
from xbench.formats import images, pixels
from xbench_dataloader.decoding import pillow_tensor, simd_batch
from xbench_dataloader.options import in_tuned_workers, in_workers, pins
from xbench_datasets.base import WORKER_SETTINGS, StreamLoader, backend, repeated_and_shuffled

# The builder would decode a sample's other files too. No rival does that work, and one odd caption would fail it.
WebDataset.DECODERS = {}


def from_builder(work: ImageWorkload) -> Any:
    """Stream this rank's shards with the library's `webdataset` or `parquet` builder."""
    parts = images.parts_of(work)
    builder = "webdataset"
    options = {}
    features = dict.fromkeys(images.keys_of(work), datasets.Value("binary"))
    if work.format == "parquet":
        builder = "parquet"
        options = {"columns": list(features), "batch_size": images.PARQUET_ROWS}
        features = dict.fromkeys(features, datasets.Value("int64"))
        features[work.image_key] = {"bytes": datasets.Value("binary"), "path": datasets.Value("string")}
    dataset = datasets.load_dataset(
        builder,
        data_files=[glob.escape(part.path) for part in parts],
        features=datasets.Features(features),
        split="train",
        streaming=True,
        cache_dir=tempfile.gettempdir(),
        **options,
    )
    # A rank that shares a shard with others reads only that shard, and keeps every `step`-th sample.
    first, step = parts[0].first, parts[0].step
    if step > 1:
        return dataset.filter(lambda _, number: number % step == first, with_indices=True)
    return dataset


def examples(shards: list[int], work: ImageWorkload) -> Iterator[dict[str, Any]]:
    """Yield the examples of these workers' shares. A folder's files are read later, after the shuffle."""
    for worker in shards:
        if work.format == "folder":
            for number in images.numbers_of(work, worker, work.workers):
                yield {"number": number}
        else:
            for encoded, label in images.one_epoch(work, worker, work.workers):
                yield {"image": encoded, "label": label}


def stream(work: ImageWorkload) -> Any:
    """Return this rank's images, repeated and shuffled, as a streaming dataset.

    There is no builder for TFRecords or ArrayRecords, and `imagefolder` would list and label the files anew.
    """
    if work.format in ("tar", "parquet"):
        return repeated_and_shuffled(from_builder(work), work)
    arguments = {"shards": list(range(work.workers)), "work": work}
    return repeated_and_shuffled(datasets.IterableDataset.from_generator(examples, gen_kwargs=arguments), work)


def record_of(example: dict[str, Any], work: ImageWorkload) -> images.Record:
    if work.format == "folder":
        return images.record_in_folder(example["number"], work)
    if work.format == "tar":
        return example[work.image_key], int(example.get(work.label_key, 0))
    if work.format == "parquet":
        return images.record_in_row(example, work)
    return example["image"], example["label"]


@backend.pipeline("image", supports=WORKER_SETTINGS)
def streaming(work: ImageWorkload) -> DataLoader[Any]:
    """Decode with Pillow in the `map` of a streaming dataset, in a DataLoader's worker processes.

    Guide: "Use with PyTorch" in the documentation of `datasets`, with the resizing that torchvision advises.
    """

    def transform(example: dict[str, Any]) -> dict[str, Any]:
        encoded, label = record_of(example, work)
        return {"pixels": pillow_tensor(pixels.open_rgb(encoded), work), "target": label}

    def collate(batch: list[dict[str, Any]]) -> Any:
        return default_collate([(example["pixels"], example["target"]) for example in batch])

    decoded = stream(work).map(transform)
    options: dict[str, Any] = {"batch_size": work.batch_size, "collate_fn": collate, "pin_memory": pins(work)}
    return StreamLoader(decoded, work, **options, **in_workers(work))


@backend.pipeline("image", supports=WORKER_SETTINGS, label="tuned")
def simd_workers(work: ImageWorkload) -> DataLoader[Any]:
    """Decode with simplejpeg and cykooz.resizer in a DataLoader's worker processes, straight into shared memory."""
    pixels.require_simd()

    def collate(batch: list[dict[str, Any]]) -> Any:
        return simd_batch([record_of(example, work) for example in batch], work)

    options: dict[str, Any] = {"batch_size": work.batch_size, "collate_fn": collate, "pin_memory": pins(work)}
    return StreamLoader(stream(work), work, **options, **in_tuned_workers(work))
