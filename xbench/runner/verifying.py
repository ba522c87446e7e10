"""Putting an entry through its scenario's proofs."""

from dataclasses import replace

from xbench import scenarios
from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding
from xbench.records import add_digests
from xbench.results.model import Trial
from xbench.trial.messages import Failure


def first_finding(candidate: Candidate) -> Finding | None:
    """None for an entry that passes every proof."""
    try:
        for prove in scenarios.get(candidate.case.scenario).proofs:
            finding = prove(candidate)
            if finding:
                return finding
    except Failure as failure:
        if failure.ends_run:
            raise
        return Finding(Fault.BROKE_OFF, failure.reason, failure.status)
    return None


def verify(candidate: Candidate, machine: str) -> Trial:
    """The proof's line for trials.jsonl."""
    line = Trial(candidate.case.name, candidate.entry.name, "proof", machine=machine)
    finding = first_finding(candidate)
    if finding:
        line = replace(line, status=finding.status, reason=finding.reason)

    passes = candidate.gathered
    deliveries = [one_pass.delivery for one_pass in passes]
    if not passes or any(delivery.malformed for delivery in deliveries):
        return line
    rank_records = [delivery.records for delivery in deliveries]
    return replace(
        line,
        records=sum(rank_records),
        digest=add_digests(delivery.digest for delivery in deliveries),
        containers=max((delivery.containers for delivery in deliveries), key=len),
        peak_memory_mb=sum(one_pass.peak_memory_mb for one_pass in passes),
        mapped_memory_mb=sum(one_pass.mapped_memory_mb for one_pass in passes),
        placement=passes[0].placement,
        rank_records=rank_records if len(passes) > 1 else None,
    )
