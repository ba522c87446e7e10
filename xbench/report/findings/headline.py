"""A run's answer in at most three sentences. They compare the frameworks, since raw cursors can't be adopted."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from xbench.report import words
from xbench.report.findings import decision, ranking
from xbench.report.findings.labels import short_names
from xbench.report.findings.ranking import Lead
from xbench.report.findings.sentences import answer
from xbench.report.findings.standings import RATE, UTILISATION, Gap, Row, Standings

_MOST_SENTENCES = 3
# With more cases, the chart gives the margins, and a sentence only names the leaders.
_MOST_MARGINS = 3
_MOST_NAMED = 4
_CURSORS = "raw cursors (caffe2), the reference for what this machine can do from Python"

Names = Mapping[Standings, str]


@dataclass(frozen=True)
class _Share:
    """A case's best framework against its best raw cursor."""

    case: str
    framework: str
    gap: Gap
    value: float


def headline(cases: Sequence[Standings]) -> list[str]:
    names = short_names(cases)
    on_speed = [standings for standings in cases if standings.metric is not UTILISATION]
    with_step = [standings for standings in cases if standings.metric is UTILISATION]
    if any(standings.is_of_loaders for standings in cases):
        return _case_by_case(cases, names)

    best = _leaders(on_speed, names, "With each framework's best pipeline", attrgetter("adoptable"))
    feeding = _feeding(with_step, names)
    stock = []
    if best and any(standings.stock != standings.adoptable for standings in on_speed):
        stock = _leaders(on_speed, names, "With stock pipelines alone", attrgetter("stock"))
    cursors = _against_cursors(on_speed, names)
    first = best + feeding or _case_by_case(cases, names)
    if len(first + stock + cursors) > _MOST_SENTENCES:
        stock = []
    return (first + stock + cursors)[:_MOST_SENTENCES]


def _case_by_case(cases: Sequence[Standings], names: Names) -> list[str]:
    """Where no two frameworks meet."""
    if len(cases) == 1:
        return [answer(cases[0])]
    if len(cases) > _MOST_SENTENCES:
        return [f"No two frameworks met in these {len(cases)} cases, so each has an answer of its own, below."]
    return [f"{names[standings]}: {answer(standings)}" for standings in cases]


def _leaders(
    cases: Sequence[Standings], names: Names, opening: str, rows_of: Callable[[Standings], list[Row]]
) -> list[str]:
    leads = []
    for standings in cases:
        lead = ranking.lead(standings, rows_of(standings))
        if lead:
            leads.append(lead)
    if not leads:
        return []
    if len(names) == 1:
        return [f"{opening}, {_in_one_case(leads[0])}."]

    by_winner: dict[str, list[Lead]] = defaultdict(list)
    for lead in leads:
        if lead.is_clear:
            by_winner[lead.best.entry.host].append(lead)
    clauses: list[str] = []
    for framework, won in sorted(by_winner.items(), key=lambda item: -len(item[1])):
        subject = framework if clauses else f"{framework} is the fastest"
        clauses.append(f"{subject} {_where(won, names, with_margins=len(leads) <= _MOST_MARGINS)}")
    undecided = [lead for lead in leads if not lead.is_clear]
    if undecided:
        clauses.append(f"none is shown to be ahead {_where(undecided, names, with_margins=False)}")
    return [f"{opening}, {'; '.join(clauses)}."]


def _in_one_case(lead: Lead) -> str:
    best = lead.best.entry.host
    other = lead.other.entry.host
    if lead.is_clear:
        return f"{best} is the fastest: {lead.margin} as {other}"
    if lead.standings.too_little:
        return f"{best} measured {lead.margin} as {other}, which is no verdict from {lead.standings.too_little}"
    if lead.gap.verdict == "equivalent":
        return f"{other} is {ranking.WITHIN_MARGIN} of {best}, which measured {lead.margin}"
    return f"{other} can't be told from {best}, which measured {lead.margin}"


def _where(leads: Sequence[Lead], names: Names, with_margins: bool) -> str:
    if with_margins:
        margins = [f"on {names[lead.standings]}, {lead.margin} as {lead.other.entry.host}" for lead in leads]
        return ", and ".join(margins)
    if len(leads) > _MOST_NAMED + 1:
        return f"in {len(leads)} cases"
    return f"on {words.join(names[lead.standings] for lead in leads)}"


def _feeding(cases: Sequence[Standings], names: Names) -> list[str]:
    if len(cases) == 1:
        sentence = answer(cases[0])
        return [sentence if len(names) == 1 else f"{names[cases[0]]}: {sentence}"]
    if not cases:
        return []
    fed: dict[str, int] = defaultdict(int)
    for standings in cases:
        for framework in dict.fromkeys(row.entry.host for row in standings.adoptable):
            rows = [row for row in standings.adoptable if row.entry.host == framework]
            fed[framework] += any(map(decision.is_fed, rows))
    counts = words.join(f"{framework} in {count}" for framework, count in fed.items())
    return [f"Of the {len(cases)} cases with a simulated step, it was kept {decision.TARGET} busy by {counts}."]


def _against_cursors(cases: Sequence[Standings], names: Names) -> list[str]:
    shares = []
    for standings in cases:
        if standings.cursors and standings.metric is RATE:
            best = standings.adoptable[0]
            gap = standings.gap(best, standings.cursors[0])
            if gap.ratio:
                shares.append(_Share(names[standings], best.entry.host, gap, gap.ratio.value))
    if not shares:
        return []
    shares.sort(key=lambda share: share.value)
    least = shares[0]
    most = shares[-1]
    if least is most:
        place = f" on {least.case}" if len(names) > 1 else ""
        return [f"Against {_CURSORS}, {least.framework} reaches {least.gap.format()} their rate{place}."]
    return [
        f"Against {_CURSORS}, the best framework reaches from {least.gap.format()} their rate on {least.case} "
        f"to {most.gap.format()} on {most.case}."
    ]
