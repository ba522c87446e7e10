"""Proof that a pipeline does not write to the data."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding


def prove(candidate: Candidate) -> Finding | None:
    finding = candidate.rehearsal()
    if finding is None:
        return None
    # One that hangs has shown nothing, and would only hang again on the real data.
    if finding.fault is Fault.WRITES or finding.status == "timeout":
        return finding
    return None
