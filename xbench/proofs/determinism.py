"""Proof that two trials give the records in the same order, where the case demands that."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding
from xbench.proofs.untimed import Request
from xbench.trial.messages import Limit

# A set of fewer files too often comes in the same order under two hash seeds.
_ENOUGH_FILES = 6
_SLICE_RECORDS = 600


def prove(candidate: Candidate) -> Finding | None:
    if not candidate.case.settings.get("deterministic"):
        return None
    finding = _repeat_passes(candidate)
    if finding:
        return finding
    # A pass that was stopped may never have left its first file.
    if not (candidate.is_partial or 1 < candidate.dataset.files < _ENOUGH_FILES):
        return None
    on_slice = candidate.on_slice or candidate.sliced(_SLICE_RECORDS)
    if on_slice is None:
        return None
    return _repeat_passes(on_slice)


def _repeat_passes(candidate: Candidate) -> Finding | None:
    for rank, first in enumerate(candidate.passes()):
        as_far = Limit(first.delivery.records, seconds=0) if first.delivery.stopped else None
        # Trials of one host share Python's hash seed, and so would iterate a set alike.
        (second,) = candidate.make_passes([Request(candidate.entry, rank, as_far, other_hash_seed=True)])
        if first.delivery.order != second.delivery.order:
            reason = "two trials gave the records in different orders, though deterministic=true"
            return Finding(Fault.NOT_DETERMINISTIC, reason)
    return None
