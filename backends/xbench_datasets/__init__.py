"""Hugging Face's `datasets`. Importing a scenario's module registers its pipelines."""

import os

# `datasets` reads these as it is imported. Otherwise it reports each load to a server, even of local files.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_DATASETS_OFFLINE"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

from xbench_datasets import image, parquet
from xbench_datasets.base import backend

__all__ = ["backend", "image", "parquet"]
