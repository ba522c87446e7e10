"""What an image pipeline is told."""

from dataclasses import dataclass

from xbench.scenarios.workload import RecordWorkload


@dataclass(frozen=True, kw_only=True)
class ImageWorkload(RecordWorkload):
    format: str = "folder"
    files: tuple[str, ...] = ()
    labels: tuple[int, ...] = ()
    size: int = 224
    antialias: bool = True
