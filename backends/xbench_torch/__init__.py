"""DataLoader pipelines. Importing a scenario's module registers them."""

from xbench_torch import csv, db, glob, stream
from xbench_torch.base import backend

__all__ = ["backend", "csv", "db", "glob", "stream"]
