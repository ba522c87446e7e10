"""Pipelines that decode images in tar shards."""

from typing import Any
from urllib.parse import urlparse

import torch
import webdataset as wds

import xbench
from xbench import ImageWorkload
from xbench.formats import images, pixels, tar
from xbench_dataloader.decoding import pillow_tensor, simd_batch
from xbench_dataloader.options import in_tuned_workers, in_workers, pins
from xbench_webdataset.base import backend

SETTINGS = ["workers", "prefetch", "epochs", "shuffle", "deterministic", "ranks"]


def samples(work: ImageWorkload) -> Any:
    """Return this rank's samples, repeated and shuffled. WebDataset gives each worker its own shards."""
    if work.format != "tar":
        raise xbench.Unsupported("reads tar shards only (format=tar)")
    if any(urlparse(path).path != path for path in work.files):
        raise xbench.Unsupported("takes a path for a URL, so it can't open one with '#', '?' or ';'")
    parts = images.parts_of(work)
    keys = images.keys_of(work)
    shards = wds.WebDataset(
        [part.path for part in parts],
        # A sample's other files would fill the shuffle buffer, and no rival keeps them.
        select_files=lambda name: tar.suffix_of(name) in keys,
        shardshuffle=len(parts) if work.shuffle else False,
        detshuffle=True,
        seed=work.seed,
        nodesplitter=None,
        empty_check=False,
    )
    # A rank that shares a shard with others reads only that shard, and keeps every `step`-th sample.
    shards = shards.slice(parts[0].first, None, parts[0].step)
    # Repeating ahead of the other stages lets buffers and batches carry on across epochs.
    dataset = wds.FluidWrapper(shards.repeat(work.epochs))
    if work.shuffle:
        # A seeded `shuffle` would repeat its order in every pass. This counts the passes, in persistent workers.
        return dataset.compose(wds.detshuffle(work.shuffle, initial=work.shuffle, seed=work.seed))
    return dataset


def label_of(sample: dict[str, Any], work: ImageWorkload) -> int:
    return int(sample.get(work.label_key.lower(), 0))


@backend.pipeline("image", supports=SETTINGS)
def pillow_workers(work: ImageWorkload) -> Any:
    """Decode with Pillow through `decode("pil")`, and batch in worker processes.

    Guide: WebDataset's README and its example `train-resnet50-wds`, with the resizing that torchvision advises.
    """
    key = work.image_key.lower()

    def transform(sample: dict[str, Any]) -> tuple[torch.Tensor, int]:
        return pillow_tensor(sample[key], work), label_of(sample, work)

    batches = samples(work).decode("pil", only=[key]).map(transform).batched(work.batch_size)
    return wds.WebLoader(batches, batch_size=None, pin_memory=pins(work), **in_workers(work))


@backend.pipeline("image", supports=SETTINGS, label="tuned")
def simd_workers(work: ImageWorkload) -> Any:
    """Decode with simplejpeg and cykooz.resizer in worker processes, straight into shared memory."""
    pixels.require_simd()

    def collate(batch: list[dict[str, Any]]) -> tuple[torch.Tensor, torch.Tensor]:
        records = [(sample[work.image_key.lower()], label_of(sample, work)) for sample in batch]
        return simd_batch(records, work)

    batches = samples(work).batched(work.batch_size, collation_fn=collate)
    return wds.WebLoader(batches, batch_size=None, pin_memory=pins(work), **in_tuned_workers(work))
