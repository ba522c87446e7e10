"""The gallery's builder decodes each image of a dataset once, on all CPUs, to check it and to keep its thumbnail."""

import io
import os
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import simplejpeg
from PIL import Image, UnidentifiedImageError
from xxhash import xxh3_64_intdigest

from xbench.core.errors import XbenchError
from xbench.core.records import Hashes
from xbench.core.workloads.image import ImageWorkload
from xbench.datasets.intake import contents, image_files
from xbench.formats import pixels
from xbench.scenarios.image import gallery, look_alikes
from xbench.scenarios.image.gallery import Gallery, Thumbnail

Item = TypeVar("Item")
Output = TypeVar("Output")

MOST_PIXELS = 80_000_000
SAMPLE = 32
# A rendition whose thumbnail is this close needs no row of its own.
_ALIKE = 0.5
_WAY_OUT = "Replace it, or remove it."


@dataclass(frozen=True)
class Picture:
    """An encoded image with its label."""

    # Errors use this name: the image's file, or its shard and its place there.
    name: str
    encoded: bytes
    label: int


def in_threads(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """Map a function over the items in threads, in order and never far ahead. Pillow releases the GIL."""
    threads = len(os.sched_getaffinity(0))
    under_way: deque[Future[Output]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            under_way.append(pool.submit(function, item))
            if len(under_way) > 4 * threads:
                yield under_way.popleft().result()
        for future in under_way:
            yield future.result()


class GalleryBuilder:
    """A gallery in the making: `add` the dataset's pictures, then `finish`."""

    def __init__(self, work: ImageWorkload, folder: Path) -> None:
        self.work = work
        self.folder = folder
        # `finish` counts the images that share their hash with a different file.
        self.look_alikes = 0
        self.labels = array("q")
        self.other_kinds: set[str] = set()
        self._hashes = array("Q")
        # These have an item for each row of the gallery. An image has a second row if its renditions differ.
        self._numbers = array("q")
        self._keys = array("Q")
        self._thumbnails = bytearray()
        # The sample is the images with the smallest hashes, which are as good as drawn at random.
        self._sample: dict[int, bytes] = {}

    def add(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        """Check each picture, keep its thumbnails, and pass it on."""
        for picture, thumbnails in in_threads(self._examine, pictures):
            for small in thumbnails:
                self._numbers.append(len(self.labels))
                self._keys.append(gallery.cell_keys(small, picture.label)[0])
                self._thumbnails += small.astype(np.float16).tobytes()
            hash = hash_of(picture)
            self.labels.append(picture.label)
            self._hashes.append(hash)
            self._sample[hash] = picture.encoded
            if len(self._sample) > SAMPLE:
                del self._sample[max(self._sample)]
            yield picture

    def _examine(self, picture: Picture) -> tuple[Picture, list[Thumbnail]]:
        """Check a picture, and return it with a thumbnail for each of its renditions that differs."""
        try:
            header = _checked_header(picture)
            accurate, *others = map(gallery.thumbnail, renditions(picture.encoded, self.work))
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise XbenchError(f"{picture.name} is truncated or damaged: {error}. {_WAY_OUT}") from None
        if not picture.encoded.startswith((pixels.JPEG_START, pixels.PNG_START)):
            self.other_kinds.add(_kind_of(header))
        unlike = [other for other in others if gallery.distances(other[None], accurate)[0] > _ALIKE]
        return picture, [accurate, *unlike]

    def finish(self) -> Hashes:
        """Write the gallery, and return each image's hash in the order in which they were added."""
        order = np.argsort(self._keys, kind="stable")
        numbers = np.asarray(self._numbers)[order]
        thumbnails = np.frombuffer(self._thumbnails, np.float16).reshape(-1, gallery.THUMBNAIL_VALUES)
        self.folder.mkdir()
        np.save(self.folder / "keys", np.asarray(self._keys)[order])
        np.save(self.folder / "labels", np.asarray(self.labels)[numbers])
        np.save(self.folder / "thumbnails", thumbnails[order])

        # Each group of look-alikes takes the smallest of its hashes.
        own = np.asarray(self._hashes)
        shared = own.copy()
        # An image's first row is its accurate rendition.
        is_accurate = np.diff(self._numbers, prepend=-1)[order] > 0
        for rows in look_alikes.groups(Gallery(self.folder), is_accurate):
            group = numbers[rows]
            shared[group] = own[group].min()
        np.save(self.folder / "hashes", shared[numbers])
        group_hashes = shared[shared != own]
        self.look_alikes = int(np.isin(shared, group_hashes).sum())
        self._write_sample(shared)
        return shared

    def _write_sample(self, hashes: Hashes) -> None:
        sampled = np.array(list(self._sample), np.uint64)
        # A group of look-alikes keeps only the image whose hash it took.
        for hash in np.intersect1d(sampled, hashes).tolist():
            encoded = self._sample[hash]
            (self.folder / f"{hash}.image").write_bytes(encoded)
            np.save(self.folder / str(hash), [gallery.luma(each) for each in renditions(encoded, self.work)])


def renditions(encoded: bytes, work: ImageWorkload) -> list[pixels.Pixels]:
    """Decode an image with the accurate DCT, and a JPEG with the fast one too.

    The fast DCT is TensorFlow's default. It overflows where black meets white, so its pixels can differ widely.
    """
    accurate = pixels.with_pillow(encoded, work)
    if not encoded.startswith(pixels.JPEG_START):
        return [accurate]
    try:
        fast = simplejpeg.decode_jpeg(encoded, fastdct=True, strict=True)
    except ValueError as warning:
        # libjpeg also warns of harmless things, such as stray bytes, and tells them apart only by its words.
        if "premature end" in str(warning).lower():
            raise
        try:
            fast = simplejpeg.decode_jpeg(encoded, fastdct=True, strict=False)
        except ValueError:
            # simplejpeg refuses some valid files, such as those sampled 4:1:0.
            return [accurate]
    return [accurate, pixels.crop_and_resize(Image.fromarray(fast), work)]


def hash_of(picture: Picture) -> int:
    return xxh3_64_intdigest(picture.encoded, seed=picture.label % 2**64)


def _kind_of(header: Image.Image) -> str:
    if getattr(header, "is_animated", False):
        return f"{header.format} animated"
    if "transparency" in header.info:
        return f"{header.format} transparent"
    return f"{header.format} {header.mode}"


def _checked_header(picture: Picture) -> Image.Image:
    """Open an image without decoding it. Refuse one on which decoders disagree, or that is too large or too small."""
    if not picture.encoded:
        raise XbenchError(f"{picture.name} is empty. {_WAY_OUT}")
    try:
        header = Image.open(io.BytesIO(picture.encoded), formats=image_files.formats())
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise XbenchError(
            f"{picture.name} is past the limit of {MOST_PIXELS:,} pixels. Shrink it, or remove it."
        ) from None
    except UnidentifiedImageError:
        if image_files.starts_as_image(picture.encoded):
            raise EOFError("its header can't be read") from None
        advice = contents.foreign_format(picture.encoded) or "not an image that Pillow reads. Convert it, or remove it"
        raise XbenchError(f"{picture.name} is {advice}.") from None

    width, height = header.size
    shape = f"{picture.name} has {width:,} × {height:,} pixels"
    if width * height > MOST_PIXELS:
        raise XbenchError(f"{shape}, past the limit of {MOST_PIXELS:,}. Shrink it, or remove it.")
    if min(width, height) < 2:
        raise XbenchError(f"{shape}, too few to cut a square from. Remove it.")
    if header.mode.startswith(("I", "F")):
        raise XbenchError(
            f"{picture.name} is 16-bit or 32-bit greyscale, on which decoders disagree. Save it with 8 bits."
        )
    if header.format == "PNG":
        # Pillow's decoder ignores the checksums and a missing end, but TensorFlow's doesn't.
        header.verify()
    return header
