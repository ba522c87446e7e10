"""Decides whether a loader delivers what the reference does, by the strongest evidence first. See docs/agreement.md."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from xbench.versus.agreement import (
    distribution,
    facts,
    fixed_seeds,
    in_step,
    lengths,
    loose_parts,
    overlap,
    packing,
    pairing,
    precision,
    randomness,
    same_records,
)
from xbench.versus.agreement.loader import Loader
from xbench.versus.agreement.outcome import Outcome, quoted
from xbench.versus.agreement.pair import Pair


def alone(loader: Loader) -> Outcome:
    """Judge a loader that has nothing to be compared with: it is the reference, unless it has a fault of its own."""
    fault = facts.own_fault(loader)
    return Outcome("different", fault) if fault else Outcome("reference", "")


def aligned(reference: Loader, loader: Loader, maps: Sequence[tuple[str, str]] = ()) -> Loader:
    """Return the loader with the reference's names for its leaves."""
    renamed = facts.new_names(reference.plain, loader.plain, maps)
    return replace(loader, renamed=renamed) if renamed else loader


def compare(reference: Loader, loader: Loader) -> Outcome:
    """Compare two loaders that have been aligned."""
    difference = facts.own_fault(loader) or facts.of_form(reference.plain, loader.plain)
    if difference:
        return Outcome("different", difference)
    return _gravest(_findings(Pair(reference, loader)))


def _gravest(findings: Iterable[Outcome | None]) -> Outcome:
    """Return the first difference, or else the first doubt, or else the last agreement."""
    outcomes = []
    for outcome in filter(None, findings):
        if outcome.agreement == "different":
            return outcome
        outcomes.append(outcome)
    doubts = [outcome for outcome in outcomes if outcome.agreement == "unproven"]
    return doubts[0] if doubts else outcomes[-1]


def _findings(pair: Pair) -> Iterator[Outcome | None]:
    yield lengths.judge(pair)
    yield lengths.of_second_epochs(pair)
    matched = _match(pair)
    if matched:
        yield matched
        yield randomness.of_later_epochs(pair)
        yield distribution.of_second_epochs(pair)
        yield from _check_frequencies(pair)
    elif (name := packing.repacked_leaf(pair)) is not None:
        yield packing.difference(pair, name)
        yield _with_context(distribution.judge(pair), f"{quoted(name)} packs the same text into other rows")
    else:
        yield from _without_a_match(pair)
    yield precision.judge(pair)
    yield loose_parts.judge(pair)
    yield loose_parts.of_late_parts(pair)


def _match(pair: Pair) -> Outcome | None:
    """Compare the loaders record by record. Return None if something random or unread keeps them from matching."""
    # The readings that every loader gets settle most pairs, and so spare a further process.
    if pair.have_shown_all:
        outcome = same_records.judge(pair, pair.names)
        return outcome if outcome.agreement == "records" else in_step.judge(pair)
    partial = same_records.judge_part(pair)
    if partial and partial.agreement == "records":
        return partial
    return in_step.judge(pair) or partial


def _check_frequencies(pair: Pair) -> Iterator[Outcome]:
    """Endless loaders may come round to the same records, but draw some of them more often."""
    if pair.have_shown_all and not pair.are_complete:
        outcome = distribution.judge(pair)
        if outcome.agreement == "different":
            yield outcome


def _without_a_match(pair: Pair) -> Iterator[Outcome | None]:
    if pair.fixed:
        yield fixed_seeds.reconsidered(pair, same_records.judge(pair, pair.fixed))
    if pair.fixed == pair.names:
        return
    yield overlap.conflict(pair)
    yield randomness.of_one_side(pair)
    context = randomness.described(pair) if pair.have_shown_all else "an epoch was too long to read whole"
    alike = distribution.judge(pair)
    yield _with_context(alike, context)
    yield overlap.other_population(pair)
    yield pairing.judge(pair)
    if alike.agreement == "distribution":
        yield pairing.of_targets(pair)


def _with_context(outcome: Outcome, context: str) -> Outcome:
    if outcome.agreement != "distribution":
        return outcome
    return replace(outcome, detail=f"{outcome.detail}; {context}")
