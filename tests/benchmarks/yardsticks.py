"""The libraries alone, for pipelines to be held against."""

from itertools import islice

import lmdb
import pyarrow as pa
import pyarrow.csv


def arrow_stream(work):
    types = {column.name: pa.float32() if column.type == "number" else pa.string() for column in work.columns}
    names = pyarrow.csv.ReadOptions(column_names=list(types))
    for file in work.files:
        for rows in pyarrow.csv.open_csv(file, names, convert_options=pyarrow.csv.ConvertOptions(column_types=types)):
            yield (rows,)


class Iternext:
    """It keeps the store open between passes, as the pipelines do."""

    def __init__(self, work):
        self.env, self.size = lmdb.open(work.path, readonly=True, lock=False), work.batch_size

    def __iter__(self):
        with self.env.begin() as txn:
            records = txn.cursor().iternext()
            while batch := list(islice(records, self.size)):
                yield tuple(zip(*batch))  # noqa: B905
