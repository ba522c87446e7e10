"""`versus --fail-if-slower`: each loader's best entry against the first loader's."""

from dataclasses import dataclass

from xbench.report.findings.standings import RATE, Row, Standings, best_first
from xbench.results import measured, statistics


@dataclass(frozen=True)
class Ruling:
    passes: bool
    sentence: str


def rulings(standings: Standings, percent: float) -> list[Ruling]:
    found = []
    for row in standings.rows:
        if row.status != "ok":
            found.append(Ruling(False, f"{row.name} is not ranked: {row.status}."))
    first, *others = _best_entries(standings)
    if first is None:
        return found
    rivals = [row for row in others if row]
    family = statistics.Family(1 + len(rivals), baseline_is_named=True)
    for row in rivals:
        ratio = measured.ratio(row.measured, first.measured, family)
        assert ratio
        found.append(_on_speed(row, first, ratio, percent))
    return found


def _best_entries(standings: Standings) -> list[Row | None]:
    """For each loader, in the order given. None where it has no ranked entry."""
    best: dict[tuple[str, str], Row | None] = {(each.host, each.pipeline): None for each in standings.case.entries}
    for row in reversed(best_first(standings.ranked, RATE)):
        best[row.entry.host, row.entry.pipeline] = row
    return list(best.values())


def _on_speed(row: Row, first: Row, ratio: statistics.Estimate, percent: float) -> Ruling:
    """As for a verdict, the estimate must be beyond the margin, and the interval exclude 1."""
    least = 1 - percent / 100
    rate = f"{row.name} has {ratio.value:.2f} ({ratio.low:.2f} to {ratio.high:.2f}) of the rate of {first.name}"
    if ratio.value < least and ratio.high < 1:
        return Ruling(False, f"{rate}: more than {percent:g}% slower.")
    if ratio.value < least:
        return Ruling(True, f"{rate}: it looks over {percent:g}% slower, but that may be noise. Raise --rounds.")
    return Ruling(True, f"{rate}: not shown to be more than {percent:g}% slower.")
