"""What `--set` can change in an image case."""

from xbench.core.settings import OF_RECORDS, Role, Setting, common, files

_FORMATS = ("folder", "tar", "tfrecord", "parquet", "array_record")

SETTINGS = (
    Setting("format", "folder", "with --data, the same bytes are repacked", Role.DATA, choices=_FORMATS),
    files(8, "shards, uneven in size"),
    Setting("size", 224, "pixels on a side of each delivered image", least=16, most=2048),
    Setting("antialias", True, "whether the bilinear filter widens when it shrinks an image"),
    *OF_RECORDS,
    *common(batch_size=32),
)
