"""Pipelines that decode CSV files."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch.utils.data import DataLoader

from xbench import CsvWorkload
from xbench.formats import csv, csv_arrow
from xbench.formats.batching import shuffled
from xbench_dataloader.blocks import BlockLoader, Parcel, parcels
from xbench_dataloader.options import as_tensor, in_block_workers, in_workers, pins
from xbench_torch.base import BLOCK_SETTINGS, RECORD_SETTINGS, WORKER_SETTINGS, Shares, backend


def parse_with_pandas(block: bytes, work: CsvWorkload) -> Iterator[tuple[Any, ...]]:
    """Return a block's rows, each as an array of its numbers and then its texts."""
    numeric = csv.positions(work, "number")
    textual = csv.positions(work, "text")
    types: dict[Any, Any] = dict.fromkeys(numeric, np.float32) | dict.fromkeys(textual, object)
    missing: dict[Any, Any] = {index: ["", work.na] for index in numeric}
    frame = pd.read_csv(
        # Without a line before it, a first cell that starts with U+FEFF would be taken for a byte order mark.
        io.BytesIO(b"\n" + block),
        skiprows=1,
        sep=work.delimiter,
        names=list(range(len(work.columns))),
        dtype=types,
        na_values=missing,
        keep_default_na=False,
        skip_blank_lines=False,
    )
    numbers = np.ascontiguousarray(frame[numeric].to_numpy(np.float32))
    return zip(numbers, *(frame[index].tolist() for index in textual), strict=True)


def pandas_rows(work: CsvWorkload, worker: int, workers: int) -> Iterator[tuple[Any, ...]]:
    rows = chain.from_iterable(parse_with_pandas(block, work) for block in csv.blocks(work, worker, workers))
    return shuffled(rows, work, worker)


def stack(rows: list[tuple[Any, ...]]) -> tuple[torch.Tensor, list[tuple[str, ...]]]:
    """Make one tensor for the whole batch. The default collation would need one for each row."""
    numbers, *texts = zip(*rows, strict=True)
    return torch.from_numpy(np.array(numbers)), texts


@backend.pipeline("csv", supports=WORKER_SETTINGS)
def pandas_workers(work: CsvWorkload) -> DataLoader[Any]:
    """Parse with pandas in worker processes, each on its own range of bytes.

    Guide: PyTorch's tutorial "Datasets & DataLoaders" reads its table with pandas. This reads a chunk at a time.
    """
    rows = Shares(pandas_rows, work)
    return DataLoader(rows, work.batch_size, collate_fn=stack, pin_memory=pins(work), **in_workers(work))


def cut(chunk: csv_arrow.Chunk, size: int, pinned: bool) -> Iterator[tuple[torch.Tensor, list[pa.Array]]]:
    for index, numbers in enumerate(as_tensor(chunk.numbers, pinned).split(size)):  # type: ignore[no-untyped-call]
        yield numbers, [column.slice(index * size, size) for column in chunk.texts]


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="tuned")
def arrow_blocks(work: CsvWorkload) -> DataLoader[Any]:
    """Parse large blocks with pyarrow, with no workers."""
    return BlockLoader(Shares(csv_arrow.chunks_of, work), partial(cut, size=work.batch_size, pinned=pins(work)))


def arrow_parcels(work: CsvWorkload, worker: int, workers: int) -> Iterator[Parcel]:
    return parcels(csv_arrow.chunks_of(work, worker, workers))


@backend.pipeline("csv", supports=BLOCK_SETTINGS, label="tuned")
def arrow_workers(work: CsvWorkload) -> DataLoader[Any]:
    """Parse large blocks with pyarrow in worker processes, which hand them over in shared memory."""
    batches_of = partial(cut, size=work.batch_size, pinned=pins(work))
    return BlockLoader(Shares(arrow_parcels, work), batches_of, **in_block_workers(work))


def text_rows(work: CsvWorkload, worker: int, workers: int) -> Iterator[list[str]]:
    return shuffled(csv.rows(work, worker, workers), work, worker)


def decode(work: CsvWorkload, batch: list[list[str]]) -> tuple[torch.Tensor, list[list[str]]]:
    numbers, texts = csv.decode(batch, work)
    return torch.from_numpy(numbers), texts


@backend.pipeline("csv", supports=RECORD_SETTINGS, label="classic")
def csv_module(work: CsvWorkload) -> DataLoader[Any]:
    """Parse a row at a time with the `csv` module, and collate each batch into one tensor."""
    rows = Shares(text_rows, work)
    return DataLoader(rows, work.batch_size, collate_fn=partial(decode, work), pin_memory=pins(work))
