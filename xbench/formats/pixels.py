"""Decoders from an image file's bytes to its central square, resized. They ignore EXIF rotation, and drop alpha."""

import io
from contextlib import suppress

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image

from xbench.core.errors import Unsupported
from xbench.core.workloads.image import ImageWorkload

# Pixels are RGB, of shape [height, width, 3].
Pixels = NDArray[np.uint8]

JPEG_START = b"\xff\xd8\xff"
PNG_START = b"\x89PNG\r\n\x1a\n"


def square(width: int, height: int) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom of an image's central square."""
    side = min(width, height) * 7 // 8
    left = (width - side) // 2
    top = (height - side) // 2
    return left, top, left + side, top + side


def open_rgb(encoded: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(encoded))
    # Pillow warns when it drops a palette's alpha.
    image.info.pop("transparency", None)
    if image.mode == "RGB":
        return image
    return image.convert("RGB")


def resize(crop: Image.Image, size: int, antialias: bool) -> Pixels:
    if antialias:
        return np.array(crop.resize((size, size), Image.Resampling.BILINEAR))
    # Pillow's `resize` always antialiases.
    scale = crop.width / size
    matrix = scale, 0, 0, 0, scale, 0
    return np.array(crop.transform((size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR))


def cropped(image: Image.Image) -> Pixels:
    return np.array(image.crop(square(*image.size)))


def crop_and_resize(image: Image.Image, work: ImageWorkload) -> Pixels:
    return resize(image.crop(square(*image.size)), work.size, work.antialias)


def with_pillow(encoded: bytes, work: ImageWorkload) -> Pixels:
    """Decode, crop and resize with Pillow, as most guides do."""
    return crop_and_resize(open_rgb(encoded), work)


def require_simd() -> None:
    """Load the resizer of `with_simd`, or raise `Unsupported`."""
    try:
        import xbench.formats.simd  # noqa: F401
    except ImportError as error:
        raise Unsupported(f"needs the simd extra: {error}") from None


def with_simd(encoded: bytes, work: ImageWorkload) -> Pixels:
    """Decode with simplejpeg and resize with cykooz.resizer, into a read-only array. Both release the GIL."""
    from xbench.formats import simd

    image = None
    if encoded.startswith(JPEG_START):
        # simplejpeg refuses some valid files, such as those sampled 4:1:0, which are left to Pillow.
        with suppress(ValueError):
            image = simplejpeg.decode_jpeg(encoded, strict=False)
    if image is None:
        image = np.asarray(open_rgb(encoded))
    height, width, _ = image.shape
    left, top, right, bottom = square(width, height)
    return simd.resize(image[top:bottom, left:right], work.size, work.antialias)
