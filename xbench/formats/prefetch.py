"""How far ahead a pipeline reads. The unit is always batches, summed over its threads or processes."""

from xbench.core.workloads.base import RecordWorkload

# This many smooth out a reader that delivers several batches at a time, as one that parses large blocks does.
TUNED_BATCHES = 16


def stock(work: RecordWorkload) -> int:
    """Return how many batches a stock pipeline keeps ready: by default two for each worker, as a DataLoader does."""
    return work.prefetch or 2 * work.workers


def tuned(work: RecordWorkload) -> int:
    """Return how many batches a tuned pipeline of any backend keeps ready: never fewer than a stock one."""
    return work.prefetch or max(TUNED_BATCHES, stock(work))


def per_worker(batches: int, workers: int) -> int:
    """Return each worker's share of `batches`, which is at least one."""
    return max(1, batches // workers)
