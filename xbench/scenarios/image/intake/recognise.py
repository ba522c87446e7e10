"""Rules that tell a folder of images, or of shards of them, from other data with a few pictures beside it."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import pyarrow.parquet as pq

from xbench.core.dataset import DataSpec
from xbench.core.errors import XbenchError
from xbench.datasets.intake import compression, contents, image_files
from xbench.datasets.intake.job import Data, Source
from xbench.datasets.intake.sources import Found
from xbench.formats import tar, tfrecord
from xbench.scenarios.image.intake import label_tables, parquet_files

# Other scenarios have the names "tfrecord" and "parquet".
TFRECORD = "image-tfrecord"
PARQUET = "image-parquet"

_SHARD_NAME = re.compile(r".*\.(tar(\.\w+)?|tgz|parquet|parq|pq)", re.IGNORECASE | re.DOTALL)
_DESCRIPTION = re.compile(
    r"(readme|licen[cs]e|thumbs\.db|desktop\.ini|captions?\.txt).*|.*\.(md|json|xml|ya?ml|toml|ini|cfg|sh|py|ipynb|html)",
    re.IGNORECASE,
)
_SIDE_FILE = re.compile(r".*\.(txt|caption|cls|json|xml|npy|npz)", re.IGNORECASE | re.DOTALL)
_ROWS_OF_TEXT = re.compile(r".*\.(csv|tsv|jsonl)(\.\w+)?", re.IGNORECASE | re.DOTALL)
_ILLUSTRATIONS = re.compile(r"assets|charts|docs?|examples|fig(ure)?s|media|plots|samples|screenshots|static", re.I)
# Nobody keeps this many images beside a table to illustrate it, except in a folder for that.
_MANY = 20
_ROWS_TRIED = 1000


def may_be_image(name: str) -> bool:
    """Tell whether a file that is not named as an image could be one, as a download without a suffix is."""
    return not _SIDE_FILE.fullmatch(name) and not _ROWS_OF_TEXT.fullmatch(name)


def is_image(path: str) -> bool:
    if image_files.is_named_as_image(path):
        return True
    if not may_be_image(path):
        return False
    with open(path, "rb") as file:
        return image_files.starts_as_image(file.read(image_files.START_BYTES))


def data_in(found: Found, spec: DataSpec) -> Data | None:
    """Return the images with the files beside them, or the shards of images, if either are the data."""
    is_asked_for = bool(spec.scenario or spec.format or spec.labels)
    # An underscore hides nothing here, since cameras write _DSC1.
    visible = [path for path in found.paths if found.named or not os.path.basename(path).startswith(".")]
    images = []
    if is_asked_for or any(map(image_files.is_named_as_image, visible)):
        images = list(filter(is_image, visible))
    others = sorted(set(visible).difference(images))
    if not images:
        return _shards(others, is_asked_for)
    folder = Data("folder", [Source(path, os.path.getsize(path)) for path in visible])
    if spec.format == "folder":
        return folder
    rivals = _rivals(images, others)
    if not spec.format and _are_named(images, rivals, spec.encoding):
        return folder
    if not spec.format and _are_the_data(images, rivals):
        if not is_asked_for:
            _refuse_a_second_dataset(images, rivals)
        return folder
    if is_asked_for:
        return _shards(others, is_asked_for) or folder
    return _shards(others, is_asked_for)


def _shards(paths: Sequence[str], is_asked_for: bool) -> Data | None:
    """Return the tars, or the Parquet files of images, if they are the data. TFRecords count only on request."""
    by_format: dict[str | None, list[Source]] = {"tar": [], PARQUET: [], TFRECORD: [], None: []}
    for path in paths:
        if is_asked_for or _SHARD_NAME.fullmatch(path):
            source = compression.examine(path)
            start = _start_of(source)
            if start:
                by_format[_format_of(source, start)].append(source)
    if not any(_has_images(source, is_asked_for) for source in by_format[PARQUET][:_MANY]):
        by_format[PARQUET] = []

    format = max(("tar", PARQUET, TFRECORD), key=lambda name: len(by_format[name]))
    sources = by_format[format]
    if not sources or (format == TFRECORD and not is_asked_for):
        return None
    # A file that is named as the shards are is a damaged one, which reading will refuse.
    patterns = {_pattern(source.path) for source in sources}
    sources += [source for source in by_format[None] if _pattern(source.path) in patterns]
    rivals = set(paths).difference(source.path for source in sources)
    if format == "tar" and not is_asked_for and sum(source.size for source in sources) < 4 * _size(rivals):
        return None
    if format == "tar":
        tables = [path for path in rivals if label_tables.is_table(path) and not path.endswith(".parquet")]
        sources += [Source(path, os.path.getsize(path)) for path in tables]
    return Data(format, sorted(sources, key=lambda source: source.path))


def _start_of(source: Source) -> bytes:
    with compression.reading(source) as file:
        return file.read(contents.START_BYTES)


def _format_of(source: Source, start: bytes) -> str | None:
    if tar.is_header(start):
        return "tar"
    if tfrecord.is_header(start):
        return TFRECORD
    if start.startswith(b"PAR1") and not source.compression:
        return PARQUET
    return None


def _has_images(source: Source, is_asked_for: bool) -> bool:
    # The parquet scenario explains a file that can't be read.
    with suppress(XbenchError):
        return bool(parquet_files.image_columns(source.path, takes_binary=is_asked_for))
    return False


def _pattern(path: str) -> str:
    return re.sub(r"\d+", "0", path)


def _rivals(images: Sequence[str], others: Sequence[str]) -> list[str]:
    """Return the files that may be the data instead. One that is named after an image holds its caption or boxes."""
    stems = set(map(_stem, images))
    rivals = []
    for path in others:
        may_go_with_image = len(images) >= _MANY or (len(images) > 1 and _SIDE_FILE.fullmatch(path))
        if _DESCRIPTION.fullmatch(os.path.basename(path)) or (may_go_with_image and _stem(path) in stems):
            continue
        rivals.append(path)
    return rivals


def _are_named(images: Sequence[str], rivals: Sequence[str], encoding: str | None) -> bool:
    """Tell whether a table names the images. It then holds their labels, however large it is."""
    names = {*map(os.path.basename, images), *map(_stem, images)}
    return any(_count_named(rival, names, encoding) > 1 for rival in rivals[:_MANY])


def _refuse_a_second_dataset(images: Sequence[str], rivals: Sequence[str]) -> None:
    """Raise XbenchError if a file that says nothing of the images has as good a claim to be the data."""
    for rival in rivals[:_MANY]:
        # A short table in text is more likely a list of the images' classes.
        if rival.endswith(".parquet") and _records_in(rival) > 0:
            raise XbenchError(
                f"{rival} names none of the images beside it, such as {images[0]}, so either may be the data. "
                "Pass --scenarios parquet for the table, or --format folder for the images."
            )


def _are_the_data(images: Sequence[str], rivals: Sequence[str]) -> bool:
    """Guess whether the images are the dataset, rather than illustrations of the other files."""
    if not rivals:
        return True
    if len(images) < len(rivals) or 4 * _size(images) < _size(rivals):
        return False
    folders = set(map(os.path.dirname, images))
    may_illustrate = len(images) < _MANY or all(_ILLUSTRATIONS.fullmatch(os.path.basename(each)) for each in folders)
    if may_illustrate and sum(map(_records_in, rivals[:_MANY])) > len(images):
        return False
    # A downloader keeps a Parquet file beside its images, but with about a row for each.
    if sum(_records_in(rival) for rival in rivals[:_MANY] if rival.endswith(".parquet")) > 4 * len(images):
        return False
    # Charts are few, are PNGs, and lie in one place.
    is_all_png = all(path.lower().endswith(".png") for path in images)
    return len(images) >= _MANY or len(folders) > 1 or (len(images) > 1 and not is_all_png)


def _count_named(rival: str, names: set[str], encoding: str | None) -> int:
    """Count the images that the first rows of a table name."""
    if not label_tables.is_table(rival):
        return 0
    with suppress(*label_tables.ERRORS), open(rival, "rb") as file:
        rows = islice(label_tables.named_rows(rival, file, encoding), _ROWS_TRIED)
        named = {os.path.basename(name) for name, _ in rows}
        # An id without a suffix may equal a chart's name by chance, but then most of the ids name nothing.
        if 2 * len(named & names) > len(named) or any(map(image_files.is_named_as_image, named)):
            return len(named & names)
    return 0


def _records_in(path: str) -> float:
    """Return about how many records a file holds, if it is of a kind that data comes in."""
    source = compression.examine(path)
    format = _format_of(source, _start_of(source))
    if format == PARQUET:
        with suppress(*label_tables.ERRORS):
            return int(pq.read_metadata(path).num_rows) or math.inf
    if format or path.endswith(".mdb"):
        return math.inf
    if not _ROWS_OF_TEXT.fullmatch(path):
        return 0
    with compression.reading(source) as file:
        return file.read(2**20).count(b"\n") - 1


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _size(paths: Sequence[str] | set[str]) -> int:
    return sum(map(os.path.getsize, paths))
