"""An untimed pass that hashes every record."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from xbench.core import linux
from xbench.core.batches import Batches, Malformed
from xbench.core.records import Ledger
from xbench.trial.counters import RECORDS, SharedCounters
from xbench.trial.timing import LONGEST_FIRST_BURST_S


@dataclass(frozen=True)
class Limit:
    """An untimed pass may stop once it has gone this far in both records and seconds."""

    records: int
    seconds: float


@dataclass
class Delivery:
    """What an untimed pass delivered."""

    # The file that holds each record's hash, in order.
    hashes: str
    records: int = 0
    digest: str = ""
    # A digest that depends on the order.
    order: str = ""
    batches: int = 0
    short_batches: int = 0
    largest_batch: int = 0
    containers: str = ""
    # This is false for a pass that was cut off, far past the dataset's size.
    ended: bool = True
    # What was wrong with the batch at which the pass stopped, if it stopped at one.
    malformed: str | None = None
    # The pass reached its limit before its end.
    stopped: bool = False
    # The time to its last batch, less the waits that may be start-up, and from there to its iterator's end.
    seconds: float = 0
    end_of_pass_s: float = 0
    # What `Batches.evidence` returned.
    evidence: object = None


class Hasher:
    """A hasher hashes one pass. Now and then it calls `checkpoint`, with a batch in hand."""

    def __init__(
        self, form: Batches[Any], files: list[str], counters: SharedCounters, checkpoint: Callable[[], None] | None
    ) -> None:
        self.form = form
        self.files = files
        self.counters = counters
        self.checkpoint = checkpoint

    def hash_pass(self, batches: Iterable[Any], expected: int, limit: Limit | None, path: str) -> Delivery:
        delivery = Delivery(path)
        with Ledger(Path(path)) as ledger:
            try:
                self._hash_all(batches, expected, limit, ledger, delivery)
            except Malformed as problem:
                delivery.malformed = str(problem)
        delivery.records = ledger.records
        delivery.digest = ledger.digest
        delivery.containers = ", ".join(self.form.containers)
        delivery.evidence = self.form.evidence()
        return delivery

    def _hash_all(
        self, batches: Iterable[Any], expected: int, limit: Limit | None, ledger: Ledger, delivery: Delivery
    ) -> None:
        work = self.form.work
        # This is far enough to show that each worker repeats the data, and stops a pipeline that never ends.
        far_too_many = (work.workers + 2) * expected + 1000
        order = xxhash.xxh3_64()
        began = self.counters.now()
        elapsed_s = start_up_s = 0.0
        # The iterator is kept, since a pass that is stopped need not wait for its teardown.
        self.iterator = iter(batches)
        for batch in self.iterator:
            wait_s = self.counters.now() - began - elapsed_s
            # A worker's start says nothing of how long more records would take.
            if wait_s > LONGEST_FIRST_BURST_S:
                start_up_s += wait_s
            self.form.addresses.clear()
            hashes = self.form.hashes(batch)
            ledger.add(hashes)
            order.update(hashes.tobytes())
            self.counters.cells[RECORDS] = ledger.records

            delivery.batches += 1
            delivery.largest_batch = max(delivery.largest_batch, len(hashes))
            if len(hashes) < work.batch_size:
                delivery.short_batches += 1
            if limit and limit.records <= ledger.records < expected:
                delivery.stopped = elapsed_s >= limit.seconds

            is_last = ledger.records == expected or delivery.stopped
            if is_last or math.log(delivery.batches, 8).is_integer():
                self._inspect_memory()
            elapsed_s = self.counters.now() - began
            delivery.seconds = elapsed_s - start_up_s
            delivery.ended = max(delivery.batches, ledger.records) <= far_too_many
            if delivery.stopped or not delivery.ended:
                break
        else:
            del self.iterator
        delivery.end_of_pass_s = self.counters.now() - began - elapsed_s
        delivery.order = order.hexdigest()

    def _inspect_memory(self) -> None:
        """Refuse a batch that lies in a mapped data file, and let the runner sample the trial's memory."""
        for span in linux.mappings(set(self.files)):
            if any(address in span for address in self.form.addresses):
                raise Malformed("a batch is a view of the source file, not records in memory; copy them")
        if self.checkpoint:
            self.checkpoint()
