"""Pipelines that decode images."""

from functools import partial
from typing import Any

import grain
from grain.experimental import InterleaveIterDataset, ParquetIterDataset, RepeatIterDataset, WindowShuffleIterDataset

from xbench import ImageWorkload
from xbench.formats import images, pixels, prefetch
from xbench_grain.base import RECORD_SETTINGS, WORKER_SETTINGS, backend


def decode_record(decode: images.Decoder, work: ImageWorkload, record: images.Record) -> tuple[pixels.Pixels, int]:
    encoded, label = record
    return decode(encoded, work), label


def records(work: ImageWorkload) -> Any:
    """Return this rank's records for every epoch. Grain has random access, so a shuffle permutes all of them."""
    if work.format == "array_record":
        examples = grain.MapDataset.source(grain.sources.ArrayRecordDataSource(work.files))
        dataset = examples.map(partial(images.parse_example, work=work))
    else:
        dataset = grain.MapDataset.source(images.Indexed(work))
    dataset = dataset[work.rank :: work.ranks]
    if work.shuffle and len(dataset):
        dataset = dataset.shuffle(seed=work.seed)
    return dataset.repeat(work.epochs)


def parquet_shares(work: ImageWorkload, threads: int) -> list[Any]:
    """Return each thread's records for every epoch. Parquet has no random access, so each reads its own shards."""
    shares = []
    for thread in range(threads):
        parts = images.parts_of(work, thread, threads)
        rows = every(ParquetIterDataset([part.path for part in parts]), parts[0].first, parts[0].step)
        rows = RepeatIterDataset(rows, work.epochs)
        if work.shuffle:
            rows = WindowShuffleIterDataset(rows, window_size=work.shuffle, seed=work.seed + thread)
        shares.append(rows.map(partial(images.record_in_row, work=work)))
    return shares


def every(rows: Any, first: int, step: int) -> Any:
    """Keep every `step`-th row, for a reader that shares a shard with others."""
    if step == 1:
        return rows
    numbered = rows.map_with_index(lambda index, row: (index, row))
    return numbered.filter(lambda pair: pair[0] % step == first).map(lambda pair: pair[1])


@backend.pipeline("image", supports=RECORD_SETTINGS)
def pillow_threads(work: ImageWorkload) -> Any:
    """Decode with Pillow in a `map`, on Grain's default of 16 threads.

    Guide: Grain's tutorial "Dataset basics".
    """
    options = grain.ReadOptions()
    if work.prefetch:
        options = grain.ReadOptions(prefetch_buffer_size=work.prefetch * work.batch_size)
    decode = partial(decode_record, pixels.with_pillow, work)
    if work.format == "parquet":
        threads = min(options.num_threads, len(images.parts_of(work)))
        shares = [share.map(decode) for share in parquet_shares(work, threads)]
        ahead = prefetch.per_worker(options.prefetch_buffer_size, threads)
        return InterleaveIterDataset(shares, cycle_length=threads, iter_buffer_size=ahead).batch(work.batch_size)
    return records(work).map(decode).to_iter_dataset(options).batch(work.batch_size)


def simd_batches(dataset: Any, work: ImageWorkload) -> Any:
    pixels.require_simd()
    return dataset.batch(work.batch_size, batch_fn=partial(images.decode_batch, work=work, decode=pixels.with_simd))


def simd_shares(work: ImageWorkload) -> list[Any]:
    return [simd_batches(share, work) for share in parquet_shares(work, work.workers)]


@backend.pipeline("image", supports=WORKER_SETTINGS, label="tuned")
def simd_threads(work: ImageWorkload) -> Any:
    """Decode with simplejpeg and cykooz.resizer, in threads that each make whole batches."""
    ahead = max(prefetch.tuned(work), work.workers)
    if work.format == "parquet":
        each_ahead = prefetch.per_worker(ahead, work.workers)
        return InterleaveIterDataset(simd_shares(work), cycle_length=work.workers, iter_buffer_size=each_ahead)
    threads = grain.ReadOptions(num_threads=work.workers, prefetch_buffer_size=ahead)
    return simd_batches(records(work), work).to_iter_dataset(threads)


@backend.pipeline("image", supports=WORKER_SETTINGS, label="tuned")
def simd_processes(work: ImageWorkload) -> Any:
    """Decode with simplejpeg and cykooz.resizer, in the worker processes of `mp_prefetch`."""
    if work.format == "parquet":
        batches = InterleaveIterDataset(simd_shares(work), cycle_length=1)
    else:
        no_threads = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)
        batches = simd_batches(records(work), work).to_iter_dataset(no_threads)
    ahead = prefetch.per_worker(prefetch.tuned(work), work.workers)
    return batches.mp_prefetch(grain.MultiprocessingOptions(work.workers, per_worker_buffer_size=ahead))
