"""Proof that a pipeline reads its source in every pass: it must follow a dataset that changes under it."""

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Finding


def prove(candidate: Candidate) -> Finding | None:
    return candidate.rehearsal()
