"""Proof that batches have their scenario's form: decoded, and in memory."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding


def prove(candidate: Candidate) -> Finding | None:
    for one_pass in candidate.passes():
        if one_pass.delivery.malformed:
            return Finding(Fault.MALFORMED, one_pass.delivery.malformed)
    return None
