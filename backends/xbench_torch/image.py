"""Pipelines that decode images."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from torch.utils.data import DataLoader, Dataset, Sampler, default_collate

from xbench import ImageWorkload
from xbench.formats import images, pixels
from xbench.formats.batching import repeated
from xbench_dataloader.decoding import pillow_tensor, simd_batch
from xbench_dataloader.options import in_tuned_workers, in_workers, pins
from xbench_torch.base import WORKER_SETTINGS, Shares, backend


class ImageFolder(Dataset[images.Record]):
    """A map-style dataset of a folder's encoded images, with their labels."""

    def __init__(self, work: ImageWorkload) -> None:
        self.work = work

    def __len__(self) -> int:
        return len(self.work.files)

    def __getitem__(self, index: int) -> images.Record:
        return images.record_in_folder(index, self.work)


class RankSampler(Sampler[int]):
    """A sampler of this rank's files. `DistributedSampler` would repeat some, to make the ranks equal."""

    def __init__(self, work: ImageWorkload) -> None:
        self.work = work
        self.rng = random.Random(work.seed)

    def __iter__(self) -> Iterator[int]:
        return repeated(self.one_epoch, self.work.epochs)

    def one_epoch(self) -> Sequence[int]:
        indices = images.numbers_of(self.work)
        if self.work.shuffle:
            return self.rng.sample(indices, len(indices))
        return indices


def loader(work: ImageWorkload, decode: Callable[..., Any], **options: Any) -> DataLoader[Any]:
    """Read a folder as a map-style dataset, or shards as an iterable one. Each worker decodes the batches it reads."""
    options |= {"collate_fn": partial(decode, work=work), "pin_memory": pins(work)}
    if work.format == "folder":
        return DataLoader(ImageFolder(work), work.batch_size, sampler=RankSampler(work), **options)
    return DataLoader(Shares(images.records, work), work.batch_size, **options)


def pillow_batch(records: Sequence[images.Record], work: ImageWorkload) -> Any:
    samples = [(pillow_tensor(pixels.open_rgb(encoded), work), label) for encoded, label in records]
    return default_collate(samples)


@backend.pipeline("image", supports=WORKER_SETTINGS)
def pillow_workers(work: ImageWorkload) -> DataLoader[Any]:
    """Decode with Pillow and resize as uint8 tensors, in worker processes.

    Guide: "Performance considerations" in torchvision's page on transforms.
    """
    return loader(work, pillow_batch, **in_workers(work))


@backend.pipeline("image", supports=WORKER_SETTINGS, label="tuned")
def simd_workers(work: ImageWorkload) -> DataLoader[Any]:
    """Decode with simplejpeg and cykooz.resizer in worker processes, straight into shared memory."""
    pixels.require_simd()
    return loader(work, simd_batch, **in_tuned_workers(work))
