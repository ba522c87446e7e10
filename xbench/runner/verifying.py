"""Putting an entry through its scenario's proofs."""

from dataclasses import replace

from xbench import scenarios
from xbench.proofs import epochs, places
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
    passes = candidate.gathered
    if passes and not any(one_pass.delivery.malformed for one_pass in passes):
        line = _with_passes(line, candidate)
    if finding:
        return replace(line, status=finding.status, reason=finding.reason)

    site = candidate.sites[0]
    case = candidate.case
    if "shuffle" in case.settings:
        line = replace(line, mixing=site.run(places.ordering, case, passes[0].hashes).mixing)
    if "epochs" in candidate.entry.supports and (case.stands_for_a_long_epoch or case.epochs > 1):
        line = replace(line, repeatable=site.run(epochs.rereads, case, candidate.entry))
    return line


def _total(figures: list[float | None]) -> float | None:
    if None in figures:
        return None
    return sum(filter(None, figures))


def _with_passes(line: Trial, candidate: Candidate) -> Trial:
    passes = candidate.gathered
    deliveries = [one_pass.delivery for one_pass in passes]
    rank_records = [delivery.records for delivery in deliveries]
    seconds = max(delivery.seconds for delivery in deliveries)
    line = replace(
        line,
        checked_records=sum(rank_records),
        containers=max((delivery.containers for delivery in deliveries), key=len),
        peak_memory_mb=_total([one_pass.peak_memory_mb for one_pass in passes]),
        mapped_memory_mb=_total([one_pass.mapped_memory_mb for one_pass in passes]),
        start_method=passes[0].start_method,
    )
    if candidate.is_partial:
        assert candidate.on_slice
        on_slice = candidate.on_slice.gathered
        return replace(
            line,
            records=candidate.records,
            slice_records=candidate.on_slice.dataset.records,
            untimed_pass_s=seconds * candidate.records / sum(rank_records),
            placement=on_slice[0].placement if on_slice else None,
            end_of_pass_s=on_slice[0].delivery.end_of_pass_s if on_slice else None,
        )
    return replace(
        line,
        records=sum(rank_records),
        digest=add_digests(delivery.digest for delivery in deliveries),
        untimed_pass_s=seconds,
        placement=passes[0].placement,
        end_of_pass_s=deliveries[0].end_of_pass_s,
        rank_records=rank_records if len(passes) > 1 else None,
    )
