"""Importing a scenario's module registers its pipelines."""

from xbench_datasets import image, parquet
from xbench_datasets.base import backend

__all__ = ["backend", "image", "parquet"]
