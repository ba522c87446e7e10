"""tf.data pipelines. Importing a scenario's module registers them."""

from xbench_tensorflow import csv, db, glob, image, parquet, placement, stream
from xbench_tensorflow.base import backend

__all__ = ["backend", "csv", "db", "glob", "image", "parquet", "placement", "stream"]
