"""Proof that two trials give the records in the same order, where the case demands that."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding


def prove(candidate: Candidate) -> Finding | None:
    if not candidate.case.settings.get("deterministic"):
        return None
    for first, second in zip(candidate.passes(), candidate.new_passes(), strict=True):
        if first.delivery.order != second.delivery.order:
            reason = "two trials gave the records in different orders, though deterministic=true"
            return Finding(Fault.NOT_DETERMINISTIC, reason)
    return None
