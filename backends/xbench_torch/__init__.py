"""DataLoader pipelines. Importing a scenario's module registers them."""

from xbench_torch import csv, db, glob, image, parquet, stream
from xbench_torch.base import backend

__all__ = ["backend", "csv", "db", "glob", "image", "parquet", "stream"]
