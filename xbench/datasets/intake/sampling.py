"""Drawing a fair sample of a dataset, which is timed where a whole pass would take too long."""

import json
import os
import pickle
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from xbench.core.dataset import Dataset

_RUN_BYTES = "run_bytes.json"
_MOST_RUNS = 4096
_STANDARD_ERRORS = 3
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Records(Protocol):
    """A block of records, such as a list or an Arrow batch."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Self: ...


Block = TypeVar("Block", bound=Records)


@dataclass(frozen=True)
class Sample:
    """A sample is runs of consecutive records from all over a dataset, in shards of equal size."""

    dataset_records: int
    records: int
    shards: int
    # This is the sample's folder in the cache. The runs wait in a temporary file there, so that memory stays flat.
    scratch: Path

    def runs(self) -> list[range]:
        """Return the records' numbers in each run, in the dataset's order."""
        count = min(self.records, _MOST_RUNS)
        left_out = self.dataset_records - self.records
        rng = random.Random(0)
        runs = []
        for index in range(count):
            # Gaps of one length could fall in step with a pattern in the data.
            skipped = rng.randint(index * left_out // count, (index + 1) * left_out // count)
            start = skipped + index * self.records // count
            stop = skipped + (index + 1) * self.records // count
            runs.append(range(start, stop))
        return runs

    def draw(
        self, blocks: Iterable[Block], detach: Callable[[Block], Block] = lambda block: block
    ) -> Iterator[Iterator[Block]]:
        """Scan the dataset's blocks, and yield each shard's. Any stretch of a shard is spread over the whole dataset.

        A shard must be read before the next is asked for. `detach` copies a slice that would hold on to its block.
        """
        runs = self.runs()
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            offsets: list[list[int]] = [[] for _ in runs]
            run_bytes = [0] * len(runs)
            for index, piece in _pieces(blocks, runs):
                offsets[index].append(file.tell())
                run_bytes[index] += file.write(pickle.dumps(detach(piece)))
            (self.scratch / _RUN_BYTES).write_text(json.dumps(run_bytes))

            # Neighbours in this order lie far apart, and any number of them cover the dataset evenly.
            order = sorted(range(len(runs)), key=lambda index: index * _GOLDEN_RATIO % 1)
            shards = min(self.shards, len(runs))
            for shard in range(shards):
                start = shard * len(runs) // shards
                stop = (shard + 1) * len(runs) // shards
                yield _load(file, [offsets[index] for index in order[start:stop]])


def hidden_imbalance(dataset: Dataset, sample: Dataset, readers: int, is_sharded: bool) -> float:
    """Return the busiest reader's share of the data's bytes over its share of the sample's, which is even throughout.

    Readers may split the records into ranges, or take the shards in turn. The worse of the two counts.
    """
    run_bytes = np.array(json.loads(Path(sample.hashes).with_name(_RUN_BYTES).read_text()))
    by_ranges = _largest_range(run_bytes, readers)
    if not is_sharded:
        return by_ranges
    return max(by_ranges, _largest_share(dataset.files, readers) / _largest_share(sample.files, readers))


def _largest_range(run_bytes: NDArray[np.int64], readers: int) -> float:
    """Return the largest range's mean size over that of all, less what the luck of the draw could add to it."""
    if len(run_bytes) < 2:
        return 1
    ranges = np.array_split(run_bytes, min(readers, len(run_bytes)))
    # The steps between neighbours show the scatter without the trend.
    scatter = np.diff(run_bytes).std() / np.sqrt(2)
    largest = max(each.mean() - _STANDARD_ERRORS * scatter / np.sqrt(len(each)) for each in ranges)
    return max(1, float(largest / run_bytes.mean()))


def _largest_share(files: list[str], readers: int) -> float:
    sizes = list(map(os.path.getsize, files))
    return max(sum(sizes[reader::readers]) for reader in range(readers)) / sum(sizes)


def _pieces(blocks: Iterable[Block], runs: list[range]) -> Iterator[tuple[int, Block]]:
    """Yield each part of a block that lies in a run, with the run's index."""
    index = 0
    before = 0
    for block in blocks:
        end = before + len(block)
        while index < len(runs) and runs[index].start < end:
            run = runs[index]
            yield index, block[max(run.start - before, 0) : run.stop - before]
            if run.stop > end:
                break
            index += 1
        before = end


def _load(file: BinaryIO, runs: list[list[int]]) -> Iterator[Any]:
    for offsets in runs:
        for offset in offsets:
            file.seek(offset)
            yield pickle.load(file)
