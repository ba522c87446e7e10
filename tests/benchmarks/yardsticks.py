"""The libraries alone, for pipelines to be held against."""

from itertools import islice

import lmdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from xbench.formats import images, pixels
from xbench.formats.batching import batched

# The image loops decode this many images, from memory.
IN_MEMORY = 90


def arrow_stream(work):
    types = {column.name: pa.float32() if column.type == "number" else pa.string() for column in work.columns}
    names = pyarrow.csv.ReadOptions(column_names=list(types))
    for file in work.files:
        for rows in pyarrow.csv.open_csv(file, names, convert_options=pyarrow.csv.ConvertOptions(column_types=types)):
            yield (rows,)


class Iternext:
    """LMDB's own iterator. The store stays open between passes, as in the pipelines."""

    def __init__(self, work):
        self.env, self.size = lmdb.open(work.path, readonly=True, lock=False), work.batch_size

    def __iter__(self):
        with self.env.begin() as txn:
            records = txn.cursor().iternext()
            while batch := list(islice(records, self.size)):
                yield tuple(zip(*batch))  # noqa: B905


def iter_batches(work, use_threads=True):
    for path in work.files * work.epochs:
        yield from pq.ParquetFile(path).iter_batches(work.batch_size, use_threads=use_threads)


def iter_batches_in_one_thread(work):
    yield from iter_batches(work, use_threads=False)


def _in_memory(work):
    return [encoded for encoded, _ in next(batched(images.one_epoch(work), IN_MEMORY))]


class SimdLoop:
    def __init__(self, work):
        self.work = work
        self.encoded = _in_memory(work)

    def __iter__(self):
        for encoded in self.encoded:
            yield ([pixels.with_simd(encoded, self.work)],)
