"""Pipelines in which a coordinator job reads the files and a worker job holds the iterator. See docs/tpu.md."""

from xbench_tensorflow.placement.pipelines import data_service, streaming_files

__all__ = ["data_service", "streaming_files"]
