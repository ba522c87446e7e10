"""One case's section of a report."""

from collections import defaultdict
from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings import loaders, repeating
from xbench.report.findings.cautions import case_cautions
from xbench.report.findings.sentences import case_findings, conditions
from xbench.report.findings.standings import RATE, WAIT, Row, Standings
from xbench.report.layout import charts, tables
from xbench.report.layout.anchors import case_anchor, source_anchor
from xbench.report.render.document import Block, Bullets, Charts, Code, Folded, Heading, Paragraph, Span, Table, Text
from xbench.results.model import Placement

OPEN_ROWS = 20
LONGEST_REASON = 600


def case_section(standings: Standings, colours: dict[str, str], folded: bool) -> list[Block]:
    heading = Heading(3, standings.case.name, case_anchor(standings))
    evidence = [*_figures(standings, colours), *_placement(standings), *_unranked(standings)]
    if folded and standings.ranked:
        evidence = [Folded("Charts and tables", evidence)]
    return [heading, *_notes(standings), *_findings(standings), *evidence]


def _notes(standings: Standings) -> list[Block]:
    notes = [conditions(standings)]
    if standings.dataset:
        notes += standings.dataset.notes
    notes += standings.case.notes
    return [Paragraph(note, "note") for note in notes]


def _findings(standings: Standings) -> list[Block]:
    answer, *details = case_findings(standings)
    blocks: list[Block] = [Paragraph(sentence, "lead") for sentence in [*loaders.agreement(standings), answer]]
    if details:
        blocks.append(Bullets(details))
    for caution in case_cautions(standings):
        blocks.append(Paragraph(caution, "warning"))
    return blocks


def _figures(standings: Standings, colours: dict[str, str]) -> list[Block]:
    rows = tables.ranked_rows(standings)
    if not rows:
        return []
    details = _table(standings, tables.detail_columns(standings), rows, colours)
    return [
        Charts(charts.case_charts(standings, colours)),
        *_main_table(standings, rows, colours),
        *_causes(standings, rows, colours),
        *_worker_curves(standings, colours),
        Folded("Other clocks, memory, containers and settings", [details, _settings(standings)]),
    ]


def _main_table(standings: Standings, rows: Sequence[Row], colours: dict[str, str]) -> list[Block]:
    columns = tables.main_columns(standings)
    blocks: list[Block] = [_table(standings, columns, rows[:OPEN_ROWS], colours)]
    rest = rows[OPEN_ROWS:]
    if rest:
        title = words.count(len(rest), "more entry", "more entries")
        blocks.append(Folded(title, [_table(standings, columns, rest, colours)]))
    if standings.metric is WAIT:
        blocks.append(Paragraph("Verdict: the entry's wait against the shortest.", "note"))
    elif standings.baseline and standings.metric is RATE:
        blocks.append(Paragraph(f"Ratio: the entry's rate over that of {standings.baseline.name}.", "note"))
    return blocks


def _causes(standings: Standings, rows: Sequence[Row], colours: dict[str, str]) -> list[Block]:
    if not standings.is_of_loaders:
        return []
    blocks: list[Block] = [
        Paragraph(Span("Why each is no faster", strong=True)),
        _table(standings, tables.cause_columns(standings), rows, colours),
    ]
    profiles = loaders.hot_lines(standings)
    if profiles:
        blocks.append(Paragraph(loaders.PROFILE_NOTE, "note"))
    for name, lines in profiles.items():
        blocks += [Paragraph(Span(name, strong=True)), Code("\n".join(lines), "text")]
    return blocks


def _table(
    standings: Standings, columns: Sequence[tables.Column], rows: Sequence[Row], colours: dict[str, str]
) -> Table:
    body: list[list[Text]] = []
    for row in rows:
        source = source_anchor(standings.manifest, standings.case, row.entry)
        name = Span(row.name, link=source, colour=colours[row.entry.host])
        cells = [column.cell(row) for column in columns]
        body.append([name, *cells])
    headers = [column.header for column in columns]
    right = [index for index, column in enumerate(columns, 1) if column.is_figure]
    return Table(["entry", *headers], body, right)


def _worker_curves(standings: Standings, colours: dict[str, str]) -> list[Block]:
    curves = charts.worker_curves(standings, colours)
    if not curves:
        return []
    worker_counts = {row.entry.workers for row in standings.ranked} - {None}
    # A line between two points adds little to the bars.
    if len(worker_counts) < 3:
        return [Folded("Curves over workers", [Charts(curves)])]
    return [Charts(curves)]


def _settings(standings: Standings) -> Paragraph:
    settings = [f"{name}={str(value).lower()}" for name, value in standings.case.settings.items()]
    note = f"Settings: {', '.join(settings)}."
    if standings.dataset:
        note += f" Dataset digest: {standings.dataset.digest}."
    if standings.case.question and repeating.columns(standings):
        note += f" Columns: {repeating.columns(standings)}."
    return Paragraph(note, "note")


def _placement(standings: Standings) -> list[Block]:
    placements = _placements(standings)
    if not placements:
        return []
    jobs: list[str] = []
    for placement in placements.values():
        jobs += [job for job in placement.bytes_read if job not in jobs]
    rows = []
    for name, placement in placements.items():
        sizes = [words.optional(placement.bytes_read.get(job), words.size) for job in jobs]
        rows.append([name, placement.iterator_device, *sizes])
    headers = ["entry", "iterator's device"] + [f"read by {job}" for job in jobs]
    title: Text = [Span("Evidence of placement", strong=True), ", from one untimed pass:"]
    return [Paragraph(title), Table(headers, rows, right=range(2, len(headers)))]


def _placements(standings: Standings) -> dict[str, Placement]:
    placements = {}
    for row in standings.rows:
        for trial in row.measured.trials:
            if trial.placement:
                placements[row.name] = trial.placement
    return placements


def _unranked(standings: Standings) -> list[Block]:
    if not standings.unranked:
        return []
    by_outcome: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in standings.unranked:
        by_outcome[row.status, row.text("reason")].append(row.name)
    items: list[Text] = []
    for (status, reason), entries in by_outcome.items():
        items.append([Span(status, strong=True), f": {words.join(entries)}. {words.clip(reason, LONGEST_REASON)}"])
    return [Paragraph(Span("Not ranked", strong=True)), Bullets(items)]
