"""Says how much of a pass was timed, where that was only a part."""

from collections.abc import Sequence

from xbench.core.words import counted, duration, listed, size
from xbench.report import words
from xbench.results.parts import Cause, Doubt
from xbench.results.result import Result
from xbench.results.standings import Standings


def timed_parts(standings: Standings) -> str | None:
    """Return a clause for the case's answer, or None if no pass was cut off."""
    cut = [result for result in standings.rivals if result.was_cut]
    if not cut:
        return None
    drawn = [result for result in cut if result.was_drawn]
    leading = [result for result in cut if not result.was_drawn]
    clauses = []
    if drawn:
        clauses.append(f"for {_whose(drawn, standings)}, {_extent(drawn)} was timed, drawn from all over the data")
    if leading:
        clauses.append(
            f"for {_whose(leading, standings)}, only the first {_extent(leading)} was timed, and no later epoch"
        )
    return "; ".join(clauses)


def how_drawn(standings: Standings) -> list[str]:
    """Return a sentence for the case's conditions, if any entry's part was drawn from all over the data."""
    ways: dict[str, list[Result]] = {}
    for result in standings.rivals:
        if not result.was_drawn:
            continue
        way = "the files in a new order each round"
        if result.pilot and result.pilot.sample_records:
            records = counted(result.pilot.sample_records, "record")
            way = f"a sample of {records} drawn evenly from all the data, and its start was timed once on the whole"
        ways.setdefault(way, []).append(result)
    if not ways:
        return []
    clauses = [f"{_whose(results, standings)} read {way}" for way, results in ways.items()]
    return [f"A pass was too long to time whole, so {'; '.join(clauses)}.", *_imbalance(standings)]


def _imbalance(standings: Standings) -> list[str]:
    factors = {}
    for result in standings.rivals:
        if result.pilot and result.pilot.hidden_imbalance:
            factors[result] = result.pilot.hidden_imbalance
    if not factors:
        return []
    return [
        f"The data is less even than its sample, so {words.names(factors)} may take up to "
        f"{words.times(max(factors.values()))} as long if workers split it by ranges or by files. No verdict is given "
        "that this could change; for one, raise --pass-seconds until a whole pass fits."
    ]


def _whose(results: Sequence[Result], standings: Standings) -> str:
    if len(results) == len(standings.rivals):
        return "each"
    return words.names(results)


def _extent(cut: Sequence[Result]) -> str:
    shares = [result.timed_share for result in cut if result.timed_share is not None]
    if len(shares) < len(cut):
        seconds = min(result.mean("seconds") or 0 for result in cut)
        return f"{duration(seconds)} or so of an epoch of unknown length"
    ends = dict.fromkeys(f"{100 * share:.2g}%" for share in (min(shares), min(max(shares), 0.99)))
    return f"{' to '.join(ends)} of an epoch"


def doubted(doubts: Sequence[Doubt]) -> str:
    """Return a clause on entries that get no verdict."""
    reasons = [_reason(doubt) for doubt in doubts if doubt.cause is not Cause.EMULATOR]
    held_back = [doubt.result for doubt in doubts if doubt.cause is Cause.EMULATOR]
    if held_back:
        reasons.append(f"the storage emulator itself was the limit for {words.names(held_back)}")
    return listed(reasons, most=3)


def remedy(doubt: Doubt) -> str:
    if doubt.cause is Cause.EMULATOR:
        return "Raise latency_ms, lower bandwidth, or measure a real mount."
    if doubt.cause is Cause.OWN_COPY:
        return "If it keeps a copy of the data, or loads any while it is built, turn that off."
    return "Raise --pass-seconds."


def _reason(doubt: Doubt) -> str:
    name = doubt.result.name
    if doubt.cause is Cause.GROWTH:
        return f"the memory of {name} grew steadily, by {size(doubt.factor)}, as with a cache for later epochs"
    if doubt.cause is Cause.OWN_COPY and doubt.factor:
        return f"{name} read data while it was built, and only {doubt.factor:.0%} of a rival's bytes while it was timed"
    if doubt.cause is Cause.OWN_COPY:
        return f"{name} read no bytes from the slow storage while it was timed"
    if doubt.cause is Cause.DRIFT:
        change = words.times(doubt.factor)
        return f"the rate of {name} drifts within the part that was timed ({change} from one half to the next)"
    if doubt.rival:
        return (
            f"{doubt.rival.name} went further than {name}, and took {words.times(doubt.factor)} as long as the same "
            "part of its own epoch foretold"
        )
    return f"{name} starts late in an epoch that was cut off, so it may have done work for the part that was not timed"
