"""Labelled images in a folder or in shards of any format: read in order or by number, and batched."""

import os
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xbench.core.errors import Unsupported
from xbench.core.workloads.image import ImageWorkload
from xbench.formats import pixels, prefetch, tar, tfrecord
from xbench.formats.batching import batched, repeated, shuffled
from xbench.formats.example import message_class
from xbench.formats.shards import ShardPart, divide
from xbench.formats.threads import from_threads

# A record is an image file's bytes, and its label.
Record = tuple[bytes, int]
Batch = tuple[pixels.Pixels, NDArray[np.int64]]
Decoder = Callable[[bytes, ImageWorkload], pixels.Pixels]

# So many images are read from a Parquet file at a time.
PARQUET_ROWS = 16


def read_file(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def parse_example(serialised: bytes, work: ImageWorkload) -> Record:
    # The class is not a global, because `datasets` pickles a script's globals and a message class can't be pickled.
    features = message_class("Example").FromString(serialised).features.feature
    encoded = features[work.image_key].bytes_list.value[0]
    if not work.label_key:
        return encoded, 0
    return encoded, features[work.label_key].int64_list.value[0]


def record_in_sample(archive: tarfile.TarFile, sample: tar.Sample, work: ImageWorkload) -> Record:
    keys = keys_of(work)
    files = {suffix: tar.contents(archive, member) for suffix, member in sample if suffix in keys}
    if not work.label_key:
        return files[work.image_key], 0
    return files[work.image_key], int(files[work.label_key])


def record_in_row(row: dict[str, Any], work: ImageWorkload) -> Record:
    """Return the image and the label of a Parquet file's row."""
    return row[work.image_key]["bytes"], int(row.get(work.label_key, 0))


def keys_of(work: ImageWorkload) -> list[str]:
    return [key for key in (work.image_key, work.label_key) if key]


def parquet_rows(path: str, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Read a file a page at a time, so that memory stays flat however large a row group is."""
    # A backend that reads no Parquet should not be charged for pyarrow's memory.
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False, page_checksum_verification=True) as file:
        for block in file.iter_batches(PARQUET_ROWS, columns=columns, use_threads=False):
            yield from block.to_pylist()


def array_records(part: ShardPart) -> Iterator[bytes]:
    """Read an ArrayRecord file on this thread alone."""
    try:
        from array_record.python.array_record_module import ArrayRecordReader
    except ImportError as error:
        raise Unsupported(f"needs the array-record package, which the grain extra brings: {error}") from None

    with closing(ArrayRecordReader(part.path, "readahead_buffer_size:0,max_parallelism:0")) as reader:
        for number in range(part.first, reader.num_records(), part.step):
            yield from reader.read([number])


def read_part(part: ShardPart, work: ImageWorkload) -> Iterator[Record]:
    if work.format == "tar":
        with tarfile.open(part.path, "r:") as archive:
            for sample in islice(tar.samples(archive), part.first, None, part.step):
                yield record_in_sample(archive, sample, work)
    elif work.format == "parquet":
        for row in islice(parquet_rows(part.path, keys_of(work)), part.first, None, part.step):
            yield record_in_row(row, work)
    elif work.format == "array_record":
        for serialised in array_records(part):
            yield parse_example(serialised, work)
    else:
        with open(part.path, "rb") as file:
            for serialised in islice(tfrecord.read_each(file), part.first, None, part.step):
                yield parse_example(serialised, work)


def parts_of(work: ImageWorkload, worker: int = 0, workers: int = 1) -> list[ShardPart]:
    """Return the shards that one worker of this rank reads. Where shards are too few, workers share one."""
    parts = [ShardPart(path) for path in work.files]
    if work.ranks > 1:
        parts = divide(parts, work.rank, work.ranks)
    if workers > 1:
        parts = divide(parts, worker, workers)
    return parts


def numbers_of(work: ImageWorkload, worker: int = 0, workers: int = 1) -> range:
    """Return the indices in `work.files` of the folder's images that one worker of this rank reads."""
    return range(work.rank, len(work.files), work.ranks)[worker::workers]


def record_in_folder(number: int, work: ImageWorkload) -> Record:
    return read_file(work.files[number]), work.labels[number]


def one_epoch(work: ImageWorkload, worker: int = 0, workers: int = 1) -> Iterator[Record]:
    if work.format == "folder":
        for number in numbers_of(work, worker, workers):
            yield record_in_folder(number, work)
    else:
        for part in parts_of(work, worker, workers):
            yield from read_part(part, work)


def records(work: ImageWorkload, worker: int = 0, workers: int = 1) -> Iterator[Record]:
    """Read one worker's share of a pass, repeated and shuffled but still encoded."""
    if work.format == "folder":
        # Files are shuffled before they are read, so that no buffer of images has to fill.
        numbers = repeated(lambda: numbers_of(work, worker, workers), work.epochs)
        return (record_in_folder(number, work) for number in shuffled(numbers, work, worker))
    own = repeated(lambda: one_epoch(work, worker, workers), work.epochs)
    return shuffled(own, work, worker)


def decode_batch(
    batch: Sequence[Record], work: ImageWorkload, decode: Decoder, images: pixels.Pixels | None = None
) -> Batch:
    """Decode records into `images`, or else into a new array."""
    if images is None:
        images = np.empty((len(batch), work.size, work.size, 3), np.uint8)
    labels = np.empty(len(batch), np.int64)
    for row, (encoded, label) in enumerate(batch):
        images[row] = decode(encoded, work)
        labels[row] = label
    return images, labels


def batches(work: ImageWorkload, worker: int, workers: int, decode: Decoder) -> Iterator[Batch]:
    for batch in batched(records(work, worker, workers), work.batch_size):
        yield decode_batch(batch, work, decode)


def simd_batches_from_threads(work: ImageWorkload) -> Iterator[Batch]:
    """Read and decode batches in `work.workers` threads, each from its own share."""
    pixels.require_simd()
    sources = [batches(work, thread, work.workers, pixels.with_simd) for thread in range(work.workers)]
    ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    return from_threads(sources, work.deterministic, ahead)


@dataclass(frozen=True, slots=True)
class Place:
    """The place of a record in a file. A TFRecord holds its own size and label."""

    path: str
    offset: int = 0
    size: int = -1
    label: int = 0


class Indexed:
    """The records of a folder, tar or TFRecord shards, with random access. Shards' headers are read first."""

    def __init__(self, work: ImageWorkload) -> None:
        self.work = work
        if work.format == "folder":
            self.places = [Place(path, label=label) for path, label in zip(work.files, work.labels, strict=True)]
        elif work.format == "tar":
            self.places = list(chain.from_iterable(map(self._in_tar, work.files)))
        elif work.format == "tfrecord":
            self.places = list(chain.from_iterable(map(self._in_tfrecord, work.files)))
        else:
            raise Unsupported(f"has no index for format={work.format}")

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, number: int) -> Record:
        place = self.places[number]
        with open(place.path, "rb") as file:
            file.seek(place.offset)
            if self.work.format == "tfrecord":
                return parse_example(next(tfrecord.read_each(file)), self.work)
            return file.read(place.size), place.label

    def _in_tar(self, path: str) -> Iterator[Place]:
        with tarfile.open(path, "r:") as archive:
            for sample in tar.samples(archive):
                headers = {}
                label = 0
                for suffix, member in sample:
                    headers[suffix] = member
                    if suffix and suffix == self.work.label_key:
                        label = int(tar.contents(archive, member))
                image = headers[self.work.image_key]
                yield Place(path, image.offset_data, image.size, label)

    def _in_tfrecord(self, path: str) -> Iterator[Place]:
        offset = 0
        with open(path, "rb", buffering=0) as file:
            while length := os.pread(file.fileno(), 8, offset):
                yield Place(path, offset)
                # A record is its length (8 bytes), its payload, and a CRC of each (4 bytes).
                offset += 16 + int.from_bytes(length, "little")
