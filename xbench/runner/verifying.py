"""Proof before rank: all that an entry must show before it is timed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xbench.records import add_digests
from xbench.results.model import Case, DatasetInfo, Entry, Trial
from xbench.runner import figures, judge
from xbench.runner.freshness import WRITES
from xbench.runner.proving import Proof
from xbench.runner.site import Site
from xbench.trial.messages import Failure


def verify(
    sites: Sequence[Site],
    case: Case,
    entry: Entry,
    dataset: DatasetInfo,
    blank: Trial,
    *,
    fresh: bool = True,
    sampled: bool = True,
) -> Trial:
    """The line for the proof. `sites` has each rank's machine; `fresh` checks for stale values, `sampled` memory."""
    try:
        rehearsal = _rehearse(sites[0], case, entry) if fresh else None
        proofs = [site.prove(case, entry, rank, sampled) for rank, site in enumerate(sites)]
        blank = replace(
            blank,
            records=sum(proof.delivery.records for proof in proofs),
            digest=add_digests(proof.delivery.digest for proof in proofs),
            containers=max((proof.delivery.containers for proof in proofs), key=len),
            peak_memory_mb=sum(proof.peak_memory_mb for proof in proofs),
            mapped_memory_mb=sum(proof.mapped_memory_mb for proof in proofs),
            placement=proofs[0].placement,
            rank_records=[proof.delivery.records for proof in proofs] if len(proofs) > 1 else None,
        )
        _check_records(sites, case, entry, dataset, blank, proofs)
        for proof in proofs:
            if proof.fault:
                raise Failure("wrong", proof.fault)
        for rank, site in enumerate(sites if case.settings.get("deterministic") else []):
            if site.prove(case, entry, rank, False).delivery.order != proofs[rank].delivery.order:
                raise Failure("wrong", "two trials gave the records in different orders, though deterministic=true")
        if rehearsal:
            raise rehearsal
    except Failure as failure:
        if failure.ends_run:
            raise
        return figures.failed(blank, failure)
    return blank


def _rehearse(site: Site, case: Case, entry: Entry) -> Failure | None:
    """On a small dataset first, so that a pipeline that writes never meets the real one.

    Other faults are only returned, since the real data's account of them is the more useful.
    """
    try:
        site.check_freshness(case, entry)
    except Failure as failure:
        if WRITES in failure.reason or failure.status == "timeout" or failure.ends_run:
            raise
        return failure
    return None


def _check_records(
    sites: Sequence[Site], case: Case, entry: Entry, dataset: DatasetInfo, line: Trial, proofs: Sequence[Proof]
) -> None:
    epochs = int(case.settings.get("epochs", 1))
    if (line.records, line.digest) == (dataset.records * epochs, add_digests([dataset.digest] * epochs)):
        return
    delivered = np.concatenate([site.hashes(proof.hashes) for site, proof in zip(sites, proofs, strict=True)])
    reason = judge.explain(sites[0].reference(case), delivered, epochs, entry.workers or 1, len(sites))
    if "Likely cause" not in reason or not proofs[0].delivery.ended:
        reason += judge.hint(proofs[0].delivery, dataset.records * epochs, int(case.settings["batch_size"]))
    raise Failure("wrong", reason)
