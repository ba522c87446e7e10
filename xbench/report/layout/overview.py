"""Each case's answer, and a table of backends by case."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings import ranking
from xbench.report.findings.labels import short_names
from xbench.report.findings.sentences import answer
from xbench.report.findings.standings import UTILISATION, Standings
from xbench.report.layout.anchors import case_anchor
from xbench.report.render.document import Block, Bullets, Paragraph, Span, Table, Text


def in_brief(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    if len(cases) < 2:
        return []
    answers: list[Text] = []
    for standings, name in short_names(cases).items():
        answers.append([Span(name, strong=True, link=case_anchor(standings)), f": {answer(standings)}"])
    return [Bullets(answers), backend_table(cases, colours), _table_key(cases)]


def backend_table(cases: Sequence[Standings], colours: dict[str, str]) -> Table:
    entered = set()
    for standings in cases:
        entered |= {row.entry.host for row in standings.rows}
    backends = [name for name in colours if name in entered]
    headers: list[Text] = ["case"]
    headers += [Span(name, colour=colours[name]) for name in backends]
    rows = [_case_cells(standings, name, backends) for standings, name in short_names(cases).items()]
    return Table(headers, rows, right=range(1, len(headers)))


def _table_key(cases: Sequence[Standings]) -> Paragraph:
    key = (
        "Each backend's best entry, with its 95% interval. Bold: ahead of every other framework by a verdict, which "
        "pairs the rounds and so may be clear where intervals overlap. Compare along a row only."
    )
    if any(standings.case.on_cluster for standings in cases):
        key += " Local: a reference that reads the files itself, in a case about streaming through a cluster."
    return Paragraph(key, "note")


def _case_cells(standings: Standings, name: str, backends: Sequence[str]) -> list[Text]:
    detail = standings.metric.title
    if standings.machine and standings.run_has_several_machines:
        detail += f", on {standings.machine}"
    cells: list[Text] = [[Span(name, link=case_anchor(standings)), Span(f" ({detail})", quiet=True)]]
    lead = ranking.lead(standings, standings.adoptable)
    winner = None
    if lead and lead.is_clear and standings.metric is not UTILISATION:
        winner = lead.best.entry.host
    for backend in backends:
        cells.append(_backend_cell(standings, backend, won=backend == winner))
    return cells


def _backend_cell(standings: Standings, backend: str, won: bool) -> Text:
    metric = standings.metric
    best = standings.best_entries().get(backend)
    if best:
        shown = words.with_interval(best.estimate(metric.column), metric.format, brief=True)
        figure, bracket, interval = shown.partition(" (")
        place = " local" if standings.is_reference(best) else ""
        return [Span(figure, strong=won), Span(bracket + interval + place, quiet=True)]
    statuses = dict.fromkeys(row.status for row in standings.unranked if row.entry.host == backend)
    return Span(", ".join(statuses) or words.NONE, quiet=True)
