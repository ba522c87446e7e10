"""For someone who has already chosen a framework: which of its pipelines to use, and what that gains."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xbench.report import words
from xbench.report.findings import decision, ranking
from xbench.report.findings.standings import UTILISATION, WAIT, Gap, Row, Standings, best_first
from xbench.results.statistics import MARGIN


@dataclass(frozen=True)
class Advice:
    """For one framework in one case."""

    standings: Standings
    best: Row
    # Its best stock entry, and how `best` did against that. None where it has none.
    stock: Row | None
    gain: Gap | None
    is_alone: bool = False

    @property
    def gains(self) -> bool:
        """Whether the best entry is shown to gain on the stock one."""
        if self.gain is None or self.stock is None or self.best is self.stock:
            return False
        if self.standings.metric is UTILISATION and decision.is_fed(self.best):
            return True
        return self.gain.verdict == "faster"

    @property
    def may_gain(self) -> bool:
        """Whether it measured a gain that has no verdict."""
        if self.gains or self.best is self.stock or not (self.gain and self.gain.ratio):
            return False
        return self.gain.ratio.value > 1 + MARGIN

    @property
    def choice(self) -> Row:
        if self.stock and not (self.gains or self.may_gain):
            return self.stock
        return self.best

    @property
    def size(self) -> float:
        """Of the gain."""
        if self.choice is self.best and self.gain and self.gain.ratio:
            return self.gain.ratio.value
        return 1

    @property
    def verb(self) -> str:
        if self.may_gain:
            return "try"
        return "keep to" if self.choice is self.stock else "use"

    @property
    def reason(self) -> str:
        """What follows the choice's name."""
        if self.is_alone:
            return "it is the only one ranked"
        if self.stock is None or self.gain is None:
            return "no stock pipeline was ranked"
        if self.best is self.stock:
            return "no tuned one measured better"
        if self.choice is self.stock:
            return f"{self.best.name} is not shown to gain on it, at {self.gain.format()}"
        if self.standings.metric is UTILISATION:
            return (
                f"{decision.outcome(self.best)}, where the stock {self.stock.name} has {decision.outcome(self.stock)}"
            )
        quality = ranking.quality(self.standings.metric)
        if self.may_gain:
            return f"it measured {self.gain.format()} {quality} as the stock {self.stock.name}, which is no verdict"
        return f"{self.gain.format()} {quality} as the stock {self.stock.name}"

    @property
    def how(self) -> str:
        """What the chosen pipeline does, in its author's words."""
        entry = self.choice.entry
        backend = self.standings.manifest.backend_of(entry)
        if backend is None:
            return ""
        pipeline = backend.pipeline(self.standings.case.scenario, entry.pipeline)
        if pipeline is None:
            return ""
        return words.one_line(pipeline.doc).replace("`", "")


def by_framework(cases: Sequence[Standings]) -> dict[str, list[Advice]]:
    """In the plan's order of backends, and of cases."""
    found: dict[str, list[Advice]] = defaultdict(list)
    for standings in cases:
        if standings.is_of_loaders or standings.has_too_few_records:
            continue
        for framework in dict.fromkeys(entry.host for entry in standings.case.entries):
            rows = [row for row in standings.adoptable if row.entry.host == framework]
            if best_first(rows, standings.metric):
                found[framework].append(_advice(standings, rows))
    return found


def most_telling(advice: Sequence[Advice], most: int) -> list[Advice]:
    """The greatest gains, in their own order. Those in rate come before those in the wait for a first name."""
    by_gain = sorted(advice, key=lambda each: (each.gains, each.standings.metric is not WAIT, each.size), reverse=True)
    return [each for each in advice if each in by_gain[:most]]


def _advice(standings: Standings, rows: Sequence[Row]) -> Advice:
    best = _first_choice(standings, rows)
    assert best
    stock = _first_choice(standings, [row for row in rows if row in standings.stock])
    if stock is None or len(rows) == 1:
        return Advice(standings, best, stock, None, is_alone=len(rows) == 1)
    return Advice(standings, best, stock, standings.gap(best, stock, standings.metric))


def _first_choice(standings: Standings, rows: Sequence[Row]) -> Row | None:
    ranked = best_first(rows, standings.metric)
    if standings.metric is UTILISATION:
        ranked = decision.cheapest_fed(ranked) or ranked
    return next(iter(ranked), None)
