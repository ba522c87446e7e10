"""Grain, the loader of JAX. Importing a scenario's module registers its pipelines."""

from xbench_grain import image, parquet
from xbench_grain.base import backend

__all__ = ["backend", "image", "parquet"]
