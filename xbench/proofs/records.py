"""Proof of the right records, in any order: their count and the sum of their hashes must be the dataset's."""

from collections.abc import Iterator

from xbench.proofs import differences
from xbench.proofs.candidate import Candidate
from xbench.proofs.differences import Part, Tally
from xbench.proofs.finding import Fault, Finding
from xbench.records import add_digests
from xbench.site.stage import Stage


def prove(candidate: Candidate) -> Finding | None:
    """A pass that was stopped part-way is left to `large_data`."""
    if candidate.is_partial:
        return None
    deliveries = [one_pass.delivery for one_pass in candidate.passes()]
    records = sum(delivery.records for delivery in deliveries)
    digest = add_digests(delivery.digest for delivery in deliveries)
    expected_digest = add_digests([candidate.dataset.digest] * candidate.case.epochs)
    if records == candidate.records and digest == expected_digest:
        return None
    return Finding(Fault.WRONG_RECORDS, _explain(candidate))


def _explain(candidate: Candidate) -> str:
    case = candidate.case
    difference = differences.compare(_tallies(candidate), case.epochs)
    cause = difference.likely_cause(candidate.entry.workers or 1, case.ranks)
    delivery = candidate.passes()[0].delivery
    if not delivery.ended:
        return f"{difference.describe(cause)}. The pass was cut off, since it seems never to end"
    lacks_part_of_a_batch = 0 < candidate.records - delivery.records < case.batch_size
    if cause is None and lacks_part_of_a_batch and not delivery.short_batches:
        cause = "the last, partial batch is dropped"
    return difference.describe(cause)


def _tallies(candidate: Candidate) -> Iterator[tuple[Tally, Tally]]:
    """The dataset's records and the delivered ones, a part at a time."""
    passes = candidate.passes()
    delivered = sum(one_pass.delivery.records for one_pass in passes)
    for part in differences.parts(max(candidate.dataset.records, delivered)):
        by_rank = []
        for site, one_pass in zip(candidate.sites, passes, strict=True):
            by_rank.append(site.run(_tally, candidate.case, one_pass.hashes, part))
        yield candidate.sites[0].run(_tally, candidate.case, None, part), differences.merge(by_rank)


def _tally(stage: Stage, path: str | None, part: Part) -> Tally:
    return differences.tally(path or stage.dataset.hashes, part)
