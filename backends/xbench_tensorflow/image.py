"""Pipelines that decode images."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from xbench import ImageWorkload, Unsupported
from xbench.formats import images, pixels, prefetch
from xbench.formats.batching import batched, repeated
from xbench_tensorflow.base import WORKER_SETTINGS, as_written, backend, plain
from xbench_tensorflow.bridge import strings

# One call into Python brings at most this many images.
HAND_OVER = 16
# Besides JPEG and PNG, `decode_image` gives RGB pixels for these kinds.
OTHER_KINDS = {"BMP RGB", "GIF P", "GIF L", "WEBP RGB"}


def from_folder(work: ImageWorkload) -> tf.data.Dataset:
    """Return the files' names with their labels. The parallel `map` reads the files later."""
    paths = [os.fsencode(path) for path in work.files]
    files = tf.data.Dataset.from_tensor_slices((paths, tf.constant(work.labels, tf.int64)))
    return files.shard(work.ranks, work.rank).repeat(work.epochs)


def from_tfrecords(work: ImageWorkload) -> tf.data.Dataset:
    features = {work.image_key: tf.io.FixedLenFeature([], tf.string)}
    if work.label_key:
        features[work.label_key] = tf.io.FixedLenFeature([], tf.int64)

    @plain
    def parse(record: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        example = tf.io.parse_single_example(record, features)
        return example[work.image_key], example.get(work.label_key, tf.constant(0, tf.int64))

    parts = images.parts_of(work)
    paths = [os.fsencode(part.path) for part in parts]
    records = tf.data.TFRecordDataset(paths, num_parallel_reads=min(work.workers, len(paths)))
    # A rank that shares a file with others reads only that file, and keeps every `step`-th record.
    return records.shard(parts[0].step, parts[0].first).repeat(work.epochs).map(parse)


def from_python(work: ImageWorkload) -> tf.data.Dataset:
    """Read several tar, ArrayRecord or Parquet shards at once in Python, since TensorFlow has no op for them."""
    readers = min(work.workers, len(images.parts_of(work)))

    def read(reader: int) -> Iterator[Any]:
        pairs = repeated(lambda: images.one_epoch(work, reader, readers), work.epochs)
        for group in batched(pairs, HAND_OVER):
            encoded, labels = zip(*group, strict=True)
            yield strings(encoded), np.array(labels, np.int64)

    @plain
    def share(reader: tf.Tensor) -> tf.data.Dataset:
        signature = tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int64)
        return tf.data.Dataset.from_generator(read, output_signature=signature, args=[reader])

    shares = tf.data.Dataset.range(readers)
    return shares.interleave(share, readers, num_parallel_calls=readers, deterministic=work.deterministic).unbatch()


def require_decoders(work: ImageWorkload) -> None:
    for kind in work.other_kinds:
        if kind not in OTHER_KINDS or (kind.startswith("WEBP") and not hasattr(tf.io, "decode_webp")):
            raise Unsupported(f"TensorFlow can't decode images of the kind {kind} to RGB")


def records(work: ImageWorkload) -> tf.data.Dataset:
    """Return this rank's (source, label) pairs, repeated and shuffled. A source is a file's name or its bytes."""
    if work.format == "folder":
        pairs = from_folder(work)
    elif work.format == "tfrecord":
        pairs = from_tfrecords(work)
    else:
        pairs = from_python(work)
    if work.shuffle:
        return pairs.shuffle(work.shuffle, seed=work.seed)
    return pairs


@plain
def encoded_of(source: tf.Tensor, work: ImageWorkload) -> tf.Tensor:
    if work.format == "folder":
        return tf.io.read_file(source)
    return source


@plain
def square(shape: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Return the top, left and side of an image's central square."""
    side = tf.minimum(shape[0], shape[1]) * 7 // 8
    return (shape[0] - side) // 2, (shape[1] - side) // 2, side


@plain
def decode_then_crop(encoded: tf.Tensor, work: ImageWorkload) -> tf.Tensor:
    if work.other_kinds:
        image = tf.io.decode_image(encoded, channels=3, expand_animations=False)
    else:
        # Despite its name, this decodes PNGs too.
        image = tf.io.decode_jpeg(encoded, channels=3)
    top, left, side = square(tf.shape(image))
    return tf.slice(image, [top, left, 0], [side, side, 3])


@plain
def decode_square(encoded: tf.Tensor) -> tf.Tensor:
    top, left, side = square(tf.io.extract_jpeg_shape(encoded))
    return tf.io.decode_and_crop_jpeg(encoded, [top, left, side, side], channels=3)


@plain
def resize(crop: tf.Tensor, work: ImageWorkload) -> tf.Tensor:
    return tf.cast(tf.image.resize(crop, [work.size, work.size], antialias=work.antialias), tf.uint8)


@backend.pipeline("image", supports=WORKER_SETTINGS)
def parallel_map(work: ImageWorkload) -> tf.data.Dataset:
    """Decode with TensorFlow's `decode_jpeg` and `resize`, in a parallel `map`.

    Guide: TensorFlow's tutorial "Load and preprocess images", and "Better performance with the tf.data API".
    """
    require_decoders(work)

    @plain
    def load(source: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return resize(decode_then_crop(encoded_of(source, work), work), work), label

    return (
        records(work)
        .map(load, num_parallel_calls=tf.data.AUTOTUNE, deterministic=work.deterministic)
        .batch(work.batch_size)
        .prefetch(work.prefetch or tf.data.AUTOTUNE)
    )


@backend.pipeline("image", supports=WORKER_SETTINGS, label="tuned")
def simd_map(work: ImageWorkload) -> tf.data.Dataset:
    """Decode with simplejpeg and cykooz.resizer, a batch at a time, in a parallel `map` of `numpy_function`."""
    pixels.require_simd()

    def decode(sources: Any, labels: Any) -> Any:
        if work.format == "folder":
            sources = map(images.read_file, sources)
        decoded, _ = images.decode_batch(list(zip(sources, labels, strict=True)), work, pixels.with_simd)
        return decoded

    @plain
    def load(sources: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        decoded = tf.numpy_function(decode, [sources, labels], tf.uint8)
        return tf.ensure_shape(decoded, [None, work.size, work.size, 3]), labels

    batches = records(work).batch(work.batch_size).prefetch(1)
    decoded = batches.map(load, num_parallel_calls=work.workers, deterministic=work.deterministic)
    # Each call holds a thread for a whole batch, so the readers need threads besides those.
    options = tf.data.Options()
    options.threading.private_threadpool_size = 2 * work.workers
    return as_written(decoded.prefetch(prefetch.tuned(work)).with_options(options))


@backend.pipeline("image", supports=WORKER_SETTINGS, label="tuned")
def decode_and_crop(work: ImageWorkload) -> tf.data.Dataset:
    """Decode with TensorFlow's `decode_and_crop_jpeg`, which skips what lies outside the square, and `resize`."""
    require_decoders(work)

    @plain
    def load(source: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        encoded = encoded_of(source, work)
        crop = tf.cond(tf.io.is_jpeg(encoded), lambda: decode_square(encoded), lambda: decode_then_crop(encoded, work))
        return resize(crop, work), label

    # Each worker has two calls in flight, so that none waits for the next image to be handed out.
    decoded = records(work).map(load, num_parallel_calls=2 * work.workers, deterministic=work.deterministic)
    options = tf.data.Options()
    options.threading.private_threadpool_size = work.workers
    options.threading.max_intra_op_parallelism = 1
    return as_written(decoded.batch(work.batch_size).prefetch(prefetch.tuned(work)).with_options(options))
