"""Image pipelines for a folder: two honest ones, and one for each usual mistake."""

import numpy as np
from PIL import Image

import xbench
from xbench.formats import pixels

backend = xbench.Backend("mistakes")


def load(path, work, shift=0, resample=Image.Resampling.BILINEAR, draft=None):
    image = Image.open(path)
    if draft:
        image.draft("RGB", (draft, draft))
    left, top, right, bottom = pixels.square(*image.size)
    crop = image.convert("RGB").crop((left + shift, top, right + shift, bottom))
    return np.asarray(crop.resize((work.size, work.size), resample))


def batches(work, transform=load, files=None, labels=None):
    files = files or work.files
    labels = labels or work.labels
    for start in range(0, len(files), work.batch_size):
        images = np.stack([transform(path, work) for path in files[start : start + work.batch_size]])
        yield images, labels[start : start + work.batch_size]


def register(name, transform):
    def pipeline(work):
        yield from batches(work, transform)

    pipeline.__name__ = name
    backend.pipeline("image")(pipeline)


register("honest", load)
register("channels_first_and_darker", lambda path, work: np.maximum(load(path, work), 1).transpose(2, 0, 1) - 1)
register("bgr", lambda path, work: load(path, work)[:, :, ::-1])
register("flipped", lambda path, work: load(path, work)[:, ::-1])
register("shifted", lambda path, work: load(path, work, shift=1))
register("nearest", lambda path, work: load(path, work, resample=Image.Resampling.NEAREST))
register("small_decode", lambda path, work: load(path, work, draft=work.size // 2))
register("no_antialias", lambda path, work: pixels.resize(square_of(path), work.size, antialias=False))
register("floats", lambda path, work: load(path, work).astype(np.float32))


def square_of(path):
    image = Image.open(path).convert("RGB")
    return image.crop(pixels.square(*image.size))


@backend.pipeline("image")
def shifted_labels(work):
    yield from batches(work, labels=[*work.labels[1:], work.labels[0]])


@backend.pipeline("image")
def loses_one(work):
    yield from batches(work, files=work.files[:-1], labels=work.labels[:-1])


@backend.pipeline("image")
def repeats_one(work):
    """In place of another of its class."""
    first_of_last_class = work.files[work.labels.index(work.labels[-1])]
    yield from batches(work, files=[*work.files[:-1], first_of_last_class])


@backend.pipeline("image")
def preloads(work):
    return list(batches(work))
