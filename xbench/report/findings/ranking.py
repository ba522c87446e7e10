"""Sentences on who won. "Fastest" needs a verdict over every rival; "highest rate" is only what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass

from xbench.report import words
from xbench.report.findings.standings import (
    RATE,
    WAIT,
    Gap,
    Metric,
    Row,
    Standings,
    best_first,
    best_of_each_backend,
    names,
)
from xbench.results.statistics import MARGIN

WITHIN_MARGIN = f"within {MARGIN:.0%}"


@dataclass(frozen=True)
class _Claims:
    """What may follow the best entry's name, by the strength of the evidence."""

    won: str
    led: str
    unopposed: str


@dataclass(frozen=True)
class Lead:
    """The best entry against the other backends'."""

    standings: Standings
    best: Row
    # The first that has no verdict against it, or else the best of them.
    other: Row
    # Of `other` against `best`.
    gap: Gap

    @property
    def is_clear(self) -> bool:
        return self.gap.verdict == "slower"

    @property
    def margin(self) -> str:
        return self.gap.format(f" {quality(self.standings.metric)}", inverse=True)


def lead(standings: Standings, rows: Sequence[Row]) -> Lead | None:
    """None unless two backends meet in these rows."""
    ranked = best_first(rows, standings.metric)
    leads = []
    for row in ranked[1:]:
        if row.entry.host != ranked[0].entry.host:
            leads.append(Lead(standings, ranked[0], row, standings.gap(row, ranked[0], standings.metric)))
    doubtful = [each for each in leads if not each.is_clear]
    return next(iter(doubtful + leads), None)


def winner(standings: Standings, rows: Sequence[Row], metric: Metric) -> str:
    """One sentence."""
    best, *others = best_first(rows, metric)
    claims = _claims(standings, best, metric)
    if not others:
        rival = "streaming rival" if standings.case.on_cluster and standings.contenders else "rival"
        return f"{best.name} {claims.unopposed}; no {rival} was ranked."
    outsider = _first_from_another_backend(others, best)
    if standings.too_little:
        runner_up = outsider or others[0]
        ratio = words.times(best[metric.column] / runner_up[metric.column])
        return f"{best.name} {claims.led}, {ratio} that of {runner_up.name}; no verdict from {standings.too_little}."

    verdicts = {row: standings.gap(row, best, metric).verdict for row in others}
    beaten = [row for row in others if verdicts[row] == "slower"]
    # The margin over a sibling with one worker fewer is seldom what a reader came for.
    if outsider in beaten:
        beaten.sort(key=lambda row: row is not outsider)
    if len(beaten) == len(others):
        return f"{best.name} {claims.won}: {_margin(standings, best, beaten[0], metric)}."
    ties = _ties(verdicts, outsider)
    if outsider in beaten or (beaten and not outsider):
        return f"{best.name} {claims.led} and is {_margin(standings, best, beaten[0], metric)}, but {ties}."
    return f"{best.name} {claims.led}, but {ties}."


def other_backends(standings: Standings, rows: Sequence[Row], metric: Metric) -> list[str]:
    """The leader against each other backend's best, where there are more than `winner` names."""
    best, *others = best_of_each_backend(rows, metric).values()
    if len(others) < 2 or standings.too_little:
        return []
    relations = [relation(standings, best, other, metric) for other in others]
    return [f"Against each other framework's best, {best.name} is {words.join(relations, most=4)}."]


def against_cursors(standings: Standings, best: Row, metric: Metric) -> list[str]:
    cursors = best_first(standings.cursors, metric)
    if not cursors or standings.too_little:
        return []
    return [f"Against the best raw cursor, {best.name} is {relation(standings, best, cursors[0], metric)}."]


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
    return f"slower than {other.name}, at {gap.format(' its speed')}"


def _claims(standings: Standings, best: Row, metric: Metric) -> _Claims:
    if metric is not WAIT:
        rate = words.with_interval(best.estimate(RATE.column), words.rate)
        return _Claims(won="is the fastest", led="had the highest rate", unopposed=f"delivers {rate} records/s")
    batch_size = standings.case.batch_size
    first = "first name" if batch_size == 1 else f"first batch of up to {batch_size:,} names"
    wait = words.with_interval(best.estimate(WAIT.column), words.duration) + ", build included"
    return _Claims(
        won=f"gives its {first} soonest",
        led=f"had the shortest wait for its {first}",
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
    gap = standings.gap(beaten, best, metric)
    return gap.format(f" {quality(metric)} as {beaten.name}", inverse=True)


def quality(metric: Metric) -> str:
    return "as quick to start" if metric is WAIT else "as fast"
