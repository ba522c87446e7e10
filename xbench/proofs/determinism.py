"""Proof that two trials give the records in the same order, where the case demands that."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding
from xbench.proofs.untimed import Request
from xbench.trial.messages import Limit


def prove(candidate: Candidate) -> Finding | None:
    if not candidate.case.settings.get("deterministic"):
        return None
    finding = _repeat_passes(candidate)
    if finding is None and candidate.is_partial:
        # A pass that was stopped may never have left its first file.
        assert candidate.on_slice
        return _repeat_passes(candidate.on_slice)
    return finding


def _repeat_passes(candidate: Candidate) -> Finding | None:
    for rank, first in enumerate(candidate.passes()):
        as_far = Limit(first.delivery.records, seconds=0) if first.delivery.stopped else None
        # Trials of one host share Python's hash seed, and so would iterate a set alike.
        (second,) = candidate.make_passes([Request(candidate.entry, rank, as_far, other_hash_seed=True)])
        if first.delivery.order != second.delivery.order:
            reason = "two trials gave the records in different orders, though deterministic=true"
            return Finding(Fault.NOT_DETERMINISTIC, reason)
    return None
