"""The datasets backend, and the loader that its pipelines share."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import datasets

import xbench
from xbench_dataloader.blocks import BlockLoader
from xbench_dataloader.options import Work, start

# Workers that hand over blocks can't count their look-ahead in batches, so those pipelines leave out "prefetch".
BLOCK_SETTINGS = ["workers", "epochs", "shuffle", "deterministic", "ranks"]
WORKER_SETTINGS = ["prefetch", *BLOCK_SETTINGS]

# A program may have imported `datasets` before this package could set its offline variables.
datasets.config.HF_HUB_OFFLINE = True
# The library sleeps for 5 s after a shuffled pass, in case the interpreter exits. That would look like slow reading.
datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
datasets.disable_progress_bars()


def whole(batch: Any) -> list[Any]:
    return [batch]


class StreamLoader(BlockLoader):
    """A DataLoader over a streaming dataset, which divides its own shards among the workers."""

    dataset: datasets.IterableDataset

    def __init__(
        self,
        stream: datasets.IterableDataset,
        work: Work,
        cut: Callable[[Any], Iterable[Any]] = whole,
        **options: Any,
    ) -> None:
        super().__init__(stream, cut, **options)
        self.shuffles = work.shuffle > 0

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        # `set_epoch` gives the pass a new order. It would reorder the shards of an unshuffled stream too.
        if self.shuffles:
            self.dataset.set_epoch(self.dataset.epoch + 1)
        return super().__iter__()


def repeated_and_shuffled(stream: datasets.IterableDataset, work: Work) -> datasets.IterableDataset:
    stream = stream.repeat(work.epochs)
    if not work.shuffle:
        return stream
    # Drawing from several shards at once would repeat each for all the epochs before opening the next.
    return stream.shuffle(seed=work.seed, buffer_size=work.shuffle, max_buffer_input_shards=1)


backend = xbench.Backend(
    "datasets",
    caveat="Hugging Face datasets is measured with streaming=True. Without it, the library converts the data once "
    "and then reads its own Arrow copy, which is different work.",
    start=start,
)
