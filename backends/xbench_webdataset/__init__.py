"""WebDataset pipelines, for images in tar shards."""

from xbench_webdataset import image
from xbench_webdataset.base import backend

__all__ = ["backend", "image"]
