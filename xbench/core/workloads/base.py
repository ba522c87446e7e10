"""What every pipeline is told: plain, frozen data. A field that is named after a setting gets that setting's value."""

from dataclasses import dataclass
from typing import TypeVar


@dataclass(frozen=True, kw_only=True)
class Workload:
    batch_size: int = 256
    workers: int = 1


@dataclass(frozen=True, kw_only=True)
class RecordWorkload(Workload):
    epochs: int = 1
    shuffle: int = 0
    prefetch: int = 0
    deterministic: bool = False
    seed: int = 0
    rank: int = 0
    ranks: int = 1
    # The batches go to a real training step, which may copy them to an accelerator.
    feeds_step: bool = False


Work = TypeVar("Work", bound=Workload)
