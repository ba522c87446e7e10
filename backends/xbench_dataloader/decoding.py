"""Decoders from images to tensors, with the channels first."""

from collections.abc import Sequence
from typing import Any

import torch

from xbench import ImageWorkload
from xbench.formats import images, pixels
from xbench_dataloader.options import shared_bytes


def simd_batch(records: Sequence[images.Record], work: ImageWorkload) -> tuple[torch.Tensor, torch.Tensor]:
    """Decode a worker's batch straight into shared memory."""
    batch = shared_bytes(len(records), work.size, work.size, 3)
    _, labels = images.decode_batch(records, work, pixels.with_simd, batch.numpy())
    return batch.permute(0, 3, 1, 2), torch.from_numpy(labels)


def pillow_tensor(image: Any, work: ImageWorkload) -> torch.Tensor:
    """Crop a Pillow image and resize it as a uint8 tensor, with the op that torchvision's v2 `Resize` calls."""
    crop = torch.from_numpy(pixels.cropped(image)).unsqueeze(0).permute(0, 3, 1, 2)
    size = work.size, work.size
    resized: torch.Tensor = torch.nn.functional.interpolate(crop, size, mode="bilinear", antialias=work.antialias)
    return resized[0]
