"""Sentences on who won. "Fastest" needs a verdict over every rival; "highest rate" is only what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass

from xbench.report import words
from xbench.report.findings.standings import RATE, WAIT, Metric, Row, Standings, best_first, best_of_each_backend, names
from xbench.results.statistics import MARGIN

WITHIN_MARGIN = f"within {MARGIN:.0%}"


@dataclass(frozen=True)
class _Claims:
    """What may follow the best entry's name, by the strength of the evidence."""

    won: str
    led: str
    unopposed: str


def winner(standings: Standings, rows: Sequence[Row], metric: Metric) -> str:
    best, *others = best_first(rows, metric)
    claims = _claims(standings, best, metric)
    if not others:
        rival = "streaming rival" if standings.case.on_cluster and standings.contenders else "rival"
        return f"{best.name} {claims.unopposed}; no {rival} was ranked."
    if standings.too_little:
        runner_up = others[0]
        ratio = words.times(best[metric.column] / runner_up[metric.column])
        return f"{best.name} {claims.led}, {ratio} that of {runner_up.name}; no verdict from {standings.too_little}."

    verdicts = {row: standings.gap(row, best, metric).verdict for row in others}
    beaten = [row for row in others if verdicts[row] == "slower"]
    outsider = _first_from_another_backend(others, best)
    # The margin over a sibling with one worker fewer is seldom what a reader came for.
    if outsider and outsider in beaten[1:]:
        margin = f"{_margin(standings, best, outsider, metric)}, the best from another backend"
    elif beaten:
        margin = _margin(standings, best, beaten[0], metric)
    else:
        margin = ""
    if len(beaten) == len(others):
        return f"{best.name} {claims.won}: {margin}."
    sentence = f"{best.name} {claims.led}, but {_ties(verdicts, outsider)}."
    if beaten:
        sentence += f" {best.name} is {margin}."
    return sentence


def other_backends(standings: Standings, rows: Sequence[Row], metric: Metric) -> list[str]:
    """The leader against each other backend's best, where there are more than `winner` names."""
    best, *others = best_of_each_backend(rows, metric).values()
    if len(others) < 2 or standings.too_little:
        return []
    relations = [relation(standings, best, other, metric) for other in others]
    return [f"Against each other backend's best, {best.name} is {words.join(relations, most=4)}."]


def relation(standings: Standings, one: Row, other: Row, metric: Metric = RATE) -> str:
    """What follows "`one` is"."""
    is_ahead = best_first([one, other], metric)[0] is one
    gap = standings.gap(other, one, metric) if is_ahead else standings.gap(one, other, metric)
    if gap.verdict == "equivalent":
        return f"{WITHIN_MARGIN} of {other.name}"
    if gap.verdict != "slower":
        return f"not shown to differ from {other.name}"
    if is_ahead:
        return _margin(standings, one, other, metric)
    return f"slower than {other.name}, at {gap.format(' its rate')}"


def _claims(standings: Standings, best: Row, metric: Metric) -> _Claims:
    if metric is not WAIT:
        rate = f"{words.rate(best[RATE.column])} records/s"
        return _Claims(
            won=f"is the fastest, at {rate}", led=f"had the highest rate, {rate}", unopposed=f"delivers {rate}"
        )
    batch_size = standings.case.batch_size
    first = "first name" if batch_size == 1 else f"first batch of up to {batch_size:,} names"
    wait = words.with_interval(best.estimate(WAIT.column), words.duration) + ", build included"
    return _Claims(
        won=f"gives its {first} soonest, after {wait}",
        led=f"had the shortest wait for its {first}, {wait}",
        unopposed=f"gives its {first} after {wait}",
    )


def _first_from_another_backend(rows: Sequence[Row], best: Row) -> Row | None:
    for row in rows:
        if row.entry.host != best.entry.host:
            return row
    return None


def _ties(verdicts: dict[Row, str], outsider: Row | None) -> str:
    """Names the rivals that were not shown to be slower."""
    rows = list(verdicts)
    # A long list is cut short, and must not hide that another backend is level.
    if outsider:
        rows.remove(outsider)
        rows.insert(0, outsider)
    equivalent = [row for row in rows if verdicts[row] == "equivalent"]
    undecided = [row for row in rows if verdicts[row] not in ("slower", "equivalent")]
    clauses = []
    if equivalent:
        verb = "is" if len(equivalent) == 1 else "are"
        clauses.append(f"{names(equivalent)} {verb} {WITHIN_MARGIN} of it")
    if undecided:
        clauses.append(f"{names(undecided)} can't be told from it")
    return ", and ".join(clauses)


def _margin(standings: Standings, best: Row, beaten: Row, metric: Metric) -> str:
    quality = "as quick to start" if metric is WAIT else "as fast"
    gap = standings.gap(beaten, best, metric)
    return gap.format(f" {quality} as {beaten.name}", inverse=True)
