"""A raw cursor wins nothing for a framework, but is the advice where it is shown to be faster."""

from collections.abc import Sequence

from xbench.core.words import counted, listed
from xbench.matrix.findings import equality
from xbench.report.findings import feeding
from xbench.report.findings.answer import advantage
from xbench.results.metrics import UTILISATION
from xbench.results.result import EntryRole, Result, best_first, best_of_each_backend
from xbench.results.standings import Standings


def ahead_of(standings: Standings, result: Result) -> Result | None:
    """Return the best raw cursor, if it is shown to do better than a result."""
    cursors = best_first(standings.having(EntryRole.RAW), standings.metric)
    # A step that is kept fed has nothing to gain.
    if not cursors or (standings.metric is UTILISATION and result.is_fed):
        return None
    is_shown = standings.compare(cursors[0], result, standings.metric).verdict == "faster"
    return cursors[0] if is_shown else None


def advice(standings: Standings) -> list[str]:
    """Say which frameworks' best entries a raw cursor beats, and by how much it beats the nearest."""
    best = best_of_each_backend(standings.contenders, standings.metric).values()
    beaten = [result for result in best if ahead_of(standings, result)]
    if not beaten:
        return []
    cursor = ahead_of(standings, beaten[0])
    assert cursor
    return [
        f"In place of {_hosts(beaten)}, you can use {cursor.name}, {described(cursor)}: "
        f"{margin(standings, cursor, beaten[0])}. 'xbench export' prints it."
    ]


def described(cursor: Result) -> str:
    workers = cursor.entry.workers or 1
    threads = f" in {counted(workers, 'thread')}" if workers > 1 else ""
    return f"xbench's own reader{threads}, with no framework in it"


def margin(standings: Standings, cursor: Result, result: Result) -> str:
    if standings.metric is UTILISATION:
        figures = f"{feeding.outcome(cursor)}, where {result.name} has {feeding.outcome(result)}"
    else:
        figures = f"{advantage(standings, cursor, result)} as {result.name}"
    return figures + equality.aside(standings, cursor, result)


def _hosts(results: Sequence[Result]) -> str:
    return listed(result.entry.host for result in results).replace(" and ", " or ")
