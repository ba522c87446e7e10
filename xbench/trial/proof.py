"""An untimed pass that hashes every record."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import xxhash

from xbench import linux
from xbench.records import Aliases, Ledger
from xbench.trial.board import RECORDS, Board
from xbench.trial.forms import FORMS, Reader
from xbench.trial.messages import Delivery, Failure, Spec


def deliver(
    batches: Iterable[Any], spec: Spec, records: int, aliases: Aliases, board: Board, checkpoint: Callable[[], None]
) -> Delivery:
    """Hash a pass that should hold `records`, into the file `hashes` in the trial's scratch folder."""
    work, reader, order = spec.workload, Reader(spec.workload, aliases), xxhash.xxh3_64()
    # Far enough to show that each worker repeats the data, and no further, in case the pipeline never ends.
    cutoff = (work.workers + 2) * records + 1000
    count = short = largest = 0
    with Ledger(Path(spec.scratch, "hashes")) as ledger:
        for batch in batches:
            hashes = FORMS[spec.form].hashes(reader, batch)
            ledger.add(hashes)
            order.update(hashes.tobytes())
            board.cells[RECORDS] = ledger.records
            count, short, largest = count + 1, short + (len(hashes) < work.batch_size), max(largest, len(hashes))
            if math.log(count, 8).is_integer() or ledger.records == records:
                if any(at in span for span in linux.mappings(set(spec.files)) for at in reader.addresses):
                    raise Failure("wrong", "a batch is a view of the source file, not records in memory; copy them")
                checkpoint()
            reader.addresses.clear()
            if max(count, ledger.records) > cutoff:
                break
    ended = max(count, ledger.records) <= cutoff
    containers = ", ".join(reader.containers)
    return Delivery(ledger.records, ledger.digest, order.hexdigest(), count, short, largest, containers, ended)
