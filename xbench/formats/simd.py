"""The resizer of the `simd` extra, which every backend's tuned image pipeline shares."""

import numpy as np
from cykooz_resizer import Algorithm, FilterType, ImageData, PixelType, ResizeAlg, ResizeOptions, Resizer
from numpy.typing import NDArray


def resize(crop: NDArray[np.uint8], size: int, antialias: bool) -> NDArray[np.uint8]:
    """Resize RGB pixels bilinearly, into a read-only square."""
    height, width, _ = crop.shape
    source = ImageData(width, height, PixelType.U8x3, crop.tobytes())
    options = ResizeOptions(ResizeAlg.convolution(FilterType.bilinear))
    if not antialias:
        # `ResizeAlg` has no way to ask for `interpolation`.
        algorithm = Algorithm.interpolation.value
        options.rust_options = options.rust_options.set_resize_alg(algorithm, FilterType.bilinear.value, 2)
    resized = ImageData(size, size, PixelType.U8x3)
    Resizer().resize(source, resized, options)
    return np.frombuffer(resized.get_buffer(), np.uint8).reshape(size, size, 3)
