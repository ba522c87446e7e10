"""Sentences on who won. "Fastest" needs a verdict over every rival; "highest rate" is only what was measured."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.standings import RATE, WAIT, Measure, Row, Standings, best_of_each_backend, names, order
from xbench.results.statistics import LEAST_ROUNDS, MARGIN

WITHIN = f"within {MARGIN:.0%}"


def winner(case: Standings, rows: Sequence[Row], measure: Measure) -> str:
    best, *others = order(rows, measure)
    if measure is WAIT:
        first = "first name" if case.batch_size == 1 else f"first batch of up to {case.batch_size:,} names"
        figure = words.spread(best.estimate(WAIT.column), words.duration, ", build included")
        won, led = f"gives its {first} soonest, after {figure}", f"had the shortest wait for its {first}, {figure}"
        alone = f"gives its {first} after {figure}"
    else:
        figure = f"{words.rate(best[RATE.column])} records/s"
        won, led, alone = f"is the fastest, at {figure}", f"had the highest rate, {figure}", f"delivers {figure}"
    if not others:
        return f"{best.name} {alone}; no {'streaming ' if case.on_cluster and case.contenders else ''}rival was ranked."
    if best.rounds < LEAST_ROUNDS:
        against = f"{words.times(best[measure.column] / others[0][measure.column])} that of {others[0].name}"
        return f"{best.name} {led}, {against}; no verdict from {words.count(best.rounds, 'round')}."
    verdicts = {row: case.gap(row, best, measure).verdict for row in others}
    beaten = [row for row in others if verdicts[row] == "slower"]
    # The margin over a sibling with one worker fewer is seldom what a reader came for.
    outsider = next((row for row in others if row.entry.host != best.entry.host), None)
    if outsider and outsider in beaten[1:]:
        margin = f"{_margin(case, best, outsider, measure)}, the best from another backend"
    else:
        margin = _margin(case, best, beaten[0], measure) if beaten else ""
    if len(beaten) == len(others):
        return f"{best.name} {won}: {margin}."
    # A long list is cut short, and must not hide that another backend is level.
    others.sort(key=lambda row: row is not outsider)
    level = [row for row in others if verdicts[row] == "equivalent"]
    unsure = [row for row in others if verdicts[row] not in ("slower", "equivalent")]
    ties = [f"{names(level)} {'is' if len(level) == 1 else 'are'} {WITHIN} of it"] if level else []
    ties += [f"{names(unsure)} can't be told from it"] if unsure else []
    sentence = f"{best.name} {led}, but {', and '.join(ties)}."
    return sentence + (f" {best.name} is {margin}." if beaten else "")


def other_backends(case: Standings, rows: Sequence[Row], measure: Measure) -> list[str]:
    """The leader against each other backend's best, where there are more than `winner` names."""
    best, *others = best_of_each_backend(rows, measure).values()
    if len(others) < 2 or best.rounds < LEAST_ROUNDS:
        return []
    claims = words.listing((standing(case, best, other, measure) for other in others), most=4)
    return [f"Against each other backend's best, {best.name} is {claims}."]


def standing(case: Standings, one: Row, other: Row, measure: Measure = RATE) -> str:
    """What follows "`one` is"."""
    # The summary judges the lesser against the greater, and the margin is not quite the same in reverse.
    ahead = order([one, other], measure)[0] is one
    gap = case.gap(other, one, measure) if ahead else case.gap(one, other, measure)
    if gap.verdict == "equivalent":
        return f"{WITHIN} of {other.name}"
    if gap.verdict != "slower":
        return f"not shown to differ from {other.name}"
    if ahead:
        return _margin(case, one, other, measure)
    return f"slower than {other.name}, at {gap.spelled(' its rate')}"


def _margin(case: Standings, best: Row, beaten: Row, measure: Measure) -> str:
    quality = "as quick to start" if measure is WAIT else "as fast"
    return case.gap(beaten, best, measure).spelled(f" {quality} as {beaten.name}", inverse=True)
