"""One rank's proof trial."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from xbench.results.model import Entry, Placement
from xbench.runner import judge, placement
from xbench.runner.memory import Peak
from xbench.runner.stage import Stage
from xbench.trial.messages import Delivery


@dataclass(frozen=True)
class Proof:
    delivery: Delivery
    # A file on the machine that ran it, until the next proof of this rank.
    hashes: str
    peak_memory_mb: float
    mapped_memory_mb: float
    placement: Placement | None
    # What is wrong with it, other than its records.
    fault: str | None


def prove(stage: Stage, entry: Entry, rank: int, sampled: bool) -> Proof:
    settings, dataset, host = stage.case.settings, stage.dataset, stage.hosts[entry.host]
    kept = host.revive() / f"hashes-{rank}"
    peak = Peak(host.process.pid)
    with closing(stage.start(entry, rank)) as trial:
        if sampled:
            trial.on_watch = lambda: peak.sample(trial.pid)
        trial.call("build")
        delivery: Delivery = trial.call("prove", stage.records, dataset.aliases, sampled)
        os.replace(Path(trial.spec.scratch, "hashes"), kept)
        trial.on_watch = None
        watched = trial.spec.servers and delivery.records == stage.records
        evidence = placement.observe(trial, delivery.records) if watched else None

    work = trial.spec.workload
    sources = len(getattr(work, "files", [None])) + work.workers - 1
    fault = judge.misshapen(delivery, work.batch_size, sources * int(settings.get("epochs", 1)))
    shuffle, ranks = int(settings.get("shuffle", 0)), int(settings.get("ranks", 1))
    if not fault and shuffle > 1 and judge.in_file_order(dataset.hashes, str(kept), ranks):
        fault = f"the records came in file order, though shuffle={shuffle}"
    if not fault and evidence:
        fault = placement.misplaced(evidence, dataset.size_bytes, stage.study.tpu)
    return Proof(delivery, str(kept), peak.held_mb, peak.mapped_mb, evidence, fault)
