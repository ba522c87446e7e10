"""The first screen: the findings, and a table of backends by case."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings import overview
from xbench.report.findings.sentences import answer
from xbench.report.findings.standings import UTILISATION, Standings, best_of_each_backend
from xbench.report.layout.anchors import case_anchor
from xbench.report.render.document import Block, Bullets, Folded, Heading, Paragraph, Span, Table, Text
from xbench.results.model import Manifest

OPEN_FINDINGS = 8


def opening(manifest: Manifest, cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    scenarios = words.join(dict.fromkeys(case.scenario for case in manifest.plan))
    title = f"Input pipelines compared: {scenarios or 'no cases'}"
    if manifest.study.get("loaders"):
        title = f"Loaders compared: {words.join([backend.key for backend in manifest.backends], most=4)}"
    # The classic cases have a section of their own, where there are others to lead with.
    leading = [standings for standings in cases if standings.case.question is None] or cases
    blocks: list[Block] = [
        Heading(1, manifest.study.get("title") or title),
        Paragraph(overview.conditions(manifest, cases), "note"),
        Heading(2, "Findings"),
    ]
    for alert in overview.alerts(manifest, cases):
        blocks.append(Paragraph(alert, "warning"))
    for sentence in overview.wins(leading):
        blocks.append(Paragraph(sentence, "lead"))
    blocks += _answers(leading)
    blocks.append(backend_table(leading, colours))
    blocks.append(_table_key(leading))
    for caveat in overview.caveats(manifest):
        blocks.append(Paragraph([Span("Caveat:", strong=True), f" {caveat}"], "note"))
    return blocks


def backend_table(cases: Sequence[Standings], colours: dict[str, str]) -> Table:
    entered = set()
    for standings in cases:
        entered |= {row.entry.host for row in standings.rows}
    backends = [name for name in colours if name in entered]
    headers: list[Text] = ["case"]
    headers += [Span(name, colour=colours[name]) for name in backends]
    rows = [_case_cells(standings, backends) for standings in cases]
    return Table(headers, rows, right=range(1, len(headers)))


def _answers(cases: Sequence[Standings]) -> list[Block]:
    items: list[Text] = []
    for standings in cases:
        items.append([_link(standings, strong=True), f": {answer(standings)}"])
    blocks: list[Block] = [Bullets(items[:OPEN_FINDINGS])]
    rest = items[OPEN_FINDINGS:]
    if rest:
        blocks.append(Folded(words.count(len(rest), "more case"), [Bullets(rest)]))
    return blocks


def _table_key(cases: Sequence[Standings]) -> Paragraph:
    key = (
        "Each backend's best entry, and its label. Bold: ahead of every other backend by a verdict. Compare along a "
        "row only. Ranges in brackets are 95% intervals. The findings hold for these pipelines, data and hardware."
    )
    if any(standings.case.on_cluster for standings in cases):
        key += " Local: a reference that reads the files itself, in a case about streaming through a cluster."
    return Paragraph(key, "note")


def _case_cells(standings: Standings, backends: Sequence[str]) -> list[Text]:
    detail = standings.metric.title
    if standings.machine and standings.run_has_several_machines:
        detail += f", on {standings.machine}"
    cells: list[Text] = [[_link(standings), Span(f" ({detail})", quiet=True)]]
    winner = None if standings.metric is UTILISATION else standings.winning_backend()
    for backend in backends:
        cells.append(_backend_cell(standings, backend, won=backend == winner))
    return cells


def _backend_cell(standings: Standings, backend: str, won: bool) -> Text:
    metric = standings.metric
    # A local reference stands for its backend only where none of the backend's entries streams.
    for rows in (standings.contenders, standings.rivals):
        best = best_of_each_backend(rows, metric).get(backend)
        if best:
            figure = metric.format(best[metric.column])
            return [Span(figure, strong=won), Span(f" {standings.label(best)}", quiet=True)]
    statuses = dict.fromkeys(row.status for row in standings.unranked if row.entry.host == backend)
    return Span(", ".join(statuses) or words.NONE, quiet=True)


def _link(standings: Standings, strong: bool = False) -> Span:
    return Span(standings.case.name, strong=strong, link=case_anchor(standings))
