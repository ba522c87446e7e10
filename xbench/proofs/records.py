"""Proof of the right records, in any order: their count and the sum of their hashes must be the dataset's."""

import numpy as np

from xbench.proofs import differences
from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding
from xbench.records import Hashes, add_digests, read_hashes
from xbench.site.stage import Stage


def prove(candidate: Candidate) -> Finding | None:
    deliveries = [one_pass.delivery for one_pass in candidate.passes()]
    records = sum(delivery.records for delivery in deliveries)
    digest = add_digests(delivery.digest for delivery in deliveries)
    expected_digest = add_digests([candidate.dataset.digest] * candidate.case.epochs)
    if records == candidate.records and digest == expected_digest:
        return None
    return Finding(Fault.WRONG_RECORDS, _explain(candidate))


def _explain(candidate: Candidate) -> str:
    case = candidate.case
    by_rank = []
    for site, one_pass in zip(candidate.sites, candidate.passes(), strict=True):
        by_rank.append(site.run(_delivered, case, one_pass.hashes))
    reference = candidate.sites[0].run(_reference, case)
    difference = differences.compare(reference, np.concatenate(by_rank), case.epochs)

    cause = difference.likely_cause(candidate.entry.workers or 1, case.ranks)
    delivery = candidate.passes()[0].delivery
    if not delivery.ended:
        return f"{difference.describe(cause)}. The pass was cut off, since it seems never to end"
    lacks_part_of_a_batch = 0 < candidate.records - delivery.records < case.batch_size
    if cause is None and lacks_part_of_a_batch and not delivery.short_batches:
        cause = "the last, partial batch is dropped"
    return difference.describe(cause)


def _reference(stage: Stage) -> Hashes:
    return read_hashes(stage.dataset.hashes)


def _delivered(stage: Stage, path: str) -> Hashes:
    return read_hashes(path)
