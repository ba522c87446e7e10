"""Proof that a pipeline does not write to the data."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding


def prove(candidate: Candidate) -> Finding | None:
    finding = candidate.rehearsal()
    if finding and bars_real_data(finding):
        return finding
    return None


def bars_real_data(finding: Finding) -> bool:
    """Of a rehearsal. One that hangs has shown nothing, and would only hang again on the real data."""
    return finding.fault is Fault.WRITES or finding.status == "timeout"
