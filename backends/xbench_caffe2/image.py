"""Pipelines that decode images."""

from collections.abc import Iterator

from xbench import ImageWorkload
from xbench.formats import images, pixels, prefetch
from xbench.formats.batching import batched
from xbench.formats.threads import Locked, from_threads
from xbench_caffe2.base import SHARED_SETTINGS, THREAD_SETTINGS, backend


@backend.pipeline("image", supports=SHARED_SETTINGS, label="plain")
def shared_reader(work: ImageWorkload) -> Iterator[images.Batch]:
    """Decode with Pillow, in threads that share one reader, as Caffe2's ImageInput does."""
    reader = Locked(batched(images.records(work), work.batch_size))

    def decode() -> Iterator[images.Batch]:
        for batch in reader:
            yield images.decode_batch(batch, work, pixels.with_pillow)

    ahead = prefetch.per_worker(prefetch.stock(work), work.workers)
    yield from from_threads([decode() for _ in range(work.workers)], ahead=ahead)


@backend.pipeline("image", supports=THREAD_SETTINGS, label="tuned")
def simd_threads(work: ImageWorkload) -> Iterator[images.Batch]:
    """Decode with simplejpeg and cykooz.resizer, in threads that each have their own cursor."""
    yield from images.simd_batches_from_threads(work)
