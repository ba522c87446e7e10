"""The options of a DataLoader, and the memory of its tensors."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, TensorDataset

import xbench
from xbench.formats import prefetch

Work = xbench.CsvWorkload | xbench.DbWorkload | xbench.ImageWorkload | xbench.ParquetWorkload | xbench.StreamWorkload


def start() -> None:
    """Load what a DataLoader loads on first use."""
    for _ in DataLoader(TensorDataset(torch.zeros(2)), batch_size=2):
        pass


def unchanged(batch: Any) -> Any:
    return batch


def pins(work: Work) -> bool:
    """Tell whether batches belong in pinned memory, from which a training step can copy them without waiting."""
    return work.feeds_step and torch.cuda.is_available()


def as_tensor(array: NDArray[Any], pinned: bool) -> torch.Tensor:
    # A step may change its tensors, and Arrow's messages are read-only.
    tensor = torch.from_numpy(np.require(array, requirements="W"))
    if pinned:
        return tensor.pin_memory()
    return tensor


def in_workers(work: Work) -> dict[str, Any]:
    """Return the options of a stock or plain DataLoader with worker processes."""
    ahead = prefetch.per_worker(prefetch.stock(work), work.workers)
    return {"num_workers": work.workers, "persistent_workers": True, "prefetch_factor": ahead}


def in_tuned_workers(work: Work) -> dict[str, Any]:
    """Return the options of a tuned DataLoader, in which a slow worker holds up no other."""
    ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    return in_workers(work) | {"prefetch_factor": ahead, "in_order": work.deterministic}


def in_block_workers(work: Work) -> dict[str, Any]:
    """Return the options of a `BlockLoader`, whose workers each keep two parcels ready."""
    return in_tuned_workers(work) | {"prefetch_factor": 2}


def shared_bytes(*shape: int) -> torch.Tensor:
    """Allocate a tensor in shared memory, as `default_collate` does. `share_memory_` would make a copy."""
    storage = torch.UntypedStorage._new_shared(math.prod(shape))  # type: ignore[no-untyped-call]
    return torch.empty(0, dtype=torch.uint8).set_(storage).view(shape)
