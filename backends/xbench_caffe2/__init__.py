"""Caffe2's reader design, rendered in Python. Importing a scenario's module registers its pipelines."""

from xbench_caffe2 import csv, db, glob, image, parquet, stream
from xbench_caffe2.base import backend

__all__ = ["backend", "csv", "db", "glob", "image", "parquet", "stream"]
