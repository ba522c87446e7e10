"""The tuned pipelines against their yardsticks, all in bare loops."""

import os

from benchmarks.bare import Bare, alternate, best, dataset
from benchmarks.rows import ratio

CPUS = len(os.sched_getaffinity(0))
# These are the tuned pipelines that start a pass at once. A bare loop would count the start of Grain's processes.
CSV = ["torch/arrow_blocks", "torch/arrow_workers", "tensorflow/arrow", "caffe2/shared_reader"]
PARQUET = [
    "torch/blocks",
    "torch/blocks_workers",
    "grain/row_groups",
    "datasets/blocks_workers",
    "tensorflow/blocks",
    "caffe2/cursor_per_thread",
]
IMAGE = [
    "torch/simd_workers",
    "grain/simd_threads",
    "datasets/simd_workers",
    "webdataset/simd_workers",
    "tensorflow/simd_map",
    "caffe2/simd_threads",
]
# A pass has several epochs, so that its start and its last batches count for little, as in a run.
CSV_EPOCHS = 4
PARQUET_EPOCHS = 8
IMAGE_EPOCHS = 4


def goals():
    yield from _csv()
    yield from _db()
    yield from _parquet("clicks")
    yield from _parquet("tokens")
    yield from _images()


def _loops(names, data, epochs):
    loops = {}
    for name in names:
        backend, pipeline = name.split("/")
        loops[name] = Bare(f"xbench_{backend}.{data.scenario}:{pipeline}", data, CPUS, epochs=epochs)
    return loops


def _best_of_each_backend(loops, rates):
    by_backend = {}
    for name in loops:
        by_backend.setdefault(name.partition("/")[0], []).append(name)
    for names in by_backend.values():
        fastest = best(rates, [loops[name] for name in names])
        yield next(name for name in names if loops[name] is fastest), rates[fastest]


def _csv():
    data = dataset("csv", dtype="float", columns=64, records=2**15)
    loops = _loops(CSV, data, CSV_EPOCHS)
    alone = Bare("benchmarks.yardsticks:arrow_stream", data)
    rates = alternate([alone, *loops.values()], 8)
    for name, own in _best_of_each_backend(loops, rates):
        yield ratio(f"float CSV: `{name}` / pyarrow", own, rates[alone], 0.8)

    tuned = Bare("xbench_tensorflow.csv:batch_decode", data)
    per_line = Bare("xbench_tensorflow.csv:per_line", data)
    rates = alternate([tuned, per_line], 6)
    yield ratio("float CSV: `tensorflow/batch_decode` / `per_line`", rates[tuned], rates[per_line], 5)


def _db():
    for size, spelled in ((100, "100 B"), (4096, "4 KiB")):
        data = dataset("db", record_bytes=size)
        cursor = Bare("xbench_caffe2.db:cursor", data)
        alone = Bare("benchmarks.yardsticks:Iternext", data)
        rates = alternate([cursor, alone], 30)
        yield ratio(f"LMDB at {spelled}: `caffe2/cursor` / LMDB's iterator", rates[cursor], rates[alone], 0.9)


def _parquet(table):
    data = dataset("parquet", table=table)
    readers = []
    for name in ("iter_batches", "iter_batches_in_one_thread"):
        readers.append(Bare(f"benchmarks.yardsticks:{name}", data, epochs=PARQUET_EPOCHS))
    loops = _loops(PARQUET, data, PARQUET_EPOCHS)
    rates = alternate([*readers, *loops.values()], 6)
    alone = rates[best(rates, readers)]
    for name, own in _best_of_each_backend(loops, rates):
        yield ratio(f"Parquet {table}: `{name}` / pyarrow", own, alone, 0.8)


def _images():
    # Each worker gets as many images as the others, as over a long epoch.
    data = dataset("image", format="tar", files=3 * CPUS, records=288 * CPUS)
    loops = _loops(IMAGE, data, IMAGE_EPOCHS)
    decoder = Bare("benchmarks.yardsticks:SimdLoop", data)
    rates = alternate([*loops.values(), decoder], 6)
    on_all_cpus = [CPUS * rate for rate in rates[decoder]]
    for name, loop in loops.items():
        yield ratio(f"JPEGs in tar: `{name}` / its decoder", rates[loop], on_all_cpus, 0.85)
