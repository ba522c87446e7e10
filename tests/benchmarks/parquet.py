"""Whether the tuned Parquet pipelines keep up with the reader that they are built on."""

import pyarrow.parquet as pq

from benchmarks.bare import Bare, alternate, best, dataset, ratio

# Each backend's tuned pipeline, and its goal.
TUNED = {"torch": ("blocks_threads", 0.8), "caffe2": ("cursor_per_thread", 0.8), "tensorflow": ("stacks", 0.35)}
EPOCHS = 8


def iter_batches(work, use_threads=True):
    for path in work.files * work.epochs:
        yield from pq.ParquetFile(path).iter_batches(work.batch_size, use_threads=use_threads)


def iter_batches_in_one_thread(work):
    yield from iter_batches(work, use_threads=False)


def parquet():
    for table in ("clicks", "tokens"):
        yield from _against_pyarrow(table)


def _against_pyarrow(table):
    data = dataset("parquet", table=table)
    readers = []
    for name in ("iter_batches", "iter_batches_in_one_thread"):
        readers.append(Bare(f"benchmarks.parquet:{name}", data, epochs=EPOCHS))
    loops = {}
    for backend, (name, _) in TUNED.items():
        loops[backend] = Bare(f"xbench_{backend}.parquet:{name}", data, epochs=EPOCHS)
    rates = alternate([*readers, *loops.values()], 8)
    alone = best(rates, readers)
    for backend, (name, least) in TUNED.items():
        what = f"{backend}'s best on Parquet {table} (`{name}`) / pyarrow's `iter_batches` alone"
        yield ratio(what, rates, loops[backend], alone, least)
