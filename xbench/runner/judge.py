"""Whether an entry delivered the dataset, and if not, what went wrong. It names records by place, never by content."""

from collections.abc import Iterator

import numpy as np

from xbench.records import Hashes
from xbench.trial.messages import Delivery

_SAMPLE = 2**16


def explain(reference: Hashes, delivered: Hashes, epochs: int, workers: int, ranks: int) -> str:
    """How a pass's records differ from the dataset's."""
    known, first_at, copies = np.unique(reference, return_index=True, return_counts=True)
    slots = np.minimum(np.searchsorted(known, delivered), len(known) - 1)
    foreign = known[slots] != delivered
    seen, wanted = np.bincount(slots[~foreign], minlength=len(known)), copies * epochs
    lacking, repeated = int(np.maximum(wanted - seen, 0).sum()), int(np.maximum(seen - wanted, 0).sum())
    altered = min(lacking, int(foreign.sum()))
    counts = {"missing": lacking - altered, "repeated": repeated, "altered": altered, "extra": foreign.sum() - altered}
    tally = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    if lacking:
        place = first_at[seen < wanted].min() + 1
        example = f"record {place:,} of the dataset " + ("never came as it is stored" if altered else "is missing")
    elif repeated:
        which = np.flatnonzero(seen > wanted)[first_at[seen > wanted].argmin()]
        example = f"record {first_at[which] + 1:,} of the dataset came {seen[which]:,} times"
    else:
        example = f"record {foreign.argmax() + 1:,} of the pass is not in the dataset"
    text = f"{tally} of {len(reference) * epochs:,} records; for example, {example}"
    times = seen[0] // wanted[0]
    if times > 1 and np.array_equal(seen, wanted * times):
        each = f"each record came {'twice' if times == 2 else f'{times} times'}"
        if times in (workers, ranks):
            who = "workers" if times == workers else "ranks"
            return f"{text}. Likely cause: {each} with {times} {who}, so each reads everything; shard among the {who}"
        return f"{text}. Likely cause: {each}, so the pipeline repeats the data"
    if epochs > 1 and np.array_equal(seen, copies):
        return f"{text}. Likely cause: the pipeline ignores work.epochs"
    if altered == len(reference) * epochs:
        return f"{text}. Likely cause: all are altered alike, as by a kept line end, or columns out of order"
    return text


def hint(delivery: Delivery, records: int, batch_size: int) -> str:
    """A likely cause that the batches' sizes give away."""
    if not delivery.ended:
        return ". The pass was cut off, since it seems never to end"
    if 0 < records - delivery.records < batch_size and not delivery.short_batches:
        return ". Likely cause: the last, partial batch is dropped"
    return ""


def misshapen(delivery: Delivery, batch_size: int, short_allowed: int) -> str | None:
    if delivery.largest_batch > batch_size:
        return f"a batch holds {delivery.largest_batch:,} records, but batch_size is {batch_size:,}"
    if delivery.short_batches > short_allowed:
        return (
            f"{delivery.short_batches:,} of {delivery.batches:,} batches hold fewer than batch_size={batch_size:,} "
            "records; only the last of each file or worker may"
        )
    return None


def in_file_order(reference_path: str, delivered_path: str, ranks: int) -> bool:
    """Whether nearly all of a pass's first records directly follow the one before them in the dataset.

    A shuffle buffer of any size breaks at least half of those links, where interleaving whole batches breaks few.
    """
    delivered = np.fromfile(delivered_path, np.uint64, _SAMPLE)
    known, slots = np.unique(delivered, return_inverse=True)
    places, copies = np.zeros(len(known), np.int64), np.zeros(len(known), np.int64)
    for start, chunk in _chunks(reference_path) if len(known) else ():
        found = np.minimum(np.searchsorted(known, chunk), len(known) - 1)
        hits = np.flatnonzero(known[found] == chunk)
        places[found[hits]] = start + hits
        np.add.at(copies, found[hits], 1)
    # A record that the dataset holds twice has no one place.
    sure = copies[slots] == 1
    steps = np.diff(places[slots])[sure[1:] & sure[:-1]]
    # Fewer could stay in order by chance. A rank may take every n-th record.
    return len(steps) >= 30 and bool(np.isin(steps, (1, ranks)).mean() > 0.85)


def _chunks(path: str) -> Iterator[tuple[int, Hashes]]:
    start = 0
    while len(chunk := np.fromfile(path, np.uint64, _SAMPLE, offset=8 * start)):
        yield start, chunk
        start += len(chunk)
