"""One case's section of a report."""

from collections import defaultdict
from collections.abc import Sequence

from xbench.report import charts, sources, tables, words
from xbench.report.cautions import cautions
from xbench.report.document import Block, Bullets, Charts, Folded, Heading, Paragraph, Span, Table, Text
from xbench.report.findings import findings
from xbench.report.standings import RATE, WAIT, Row, Standings

OPEN_ROWS = 20
LONGEST_REASON = 600


def anchor(case: Standings) -> str:
    """Numbered, since two names may differ only in characters that a file name can't hold."""
    number = [each.name for each in case.manifest.plan].index(case.case.name) + 1
    return charts.slug(f"{number:02} {case.case.name}")


def case_section(case: Standings, colours: dict[str, str], folded: bool) -> list[Block]:
    answer, *rest = findings(case)
    notes = [*(case.dataset.notes if case.dataset else []), *case.case.notes]
    blocks: list[Block] = [
        Heading(3, case.case.name, anchor(case)),
        Paragraph(_conditions(case), "note"),
        *(Paragraph(note, "note") for note in notes),
        Paragraph(answer, "lead"),
        *([Bullets(rest)] if rest else []),
        *(Paragraph(text, "warning") for text in cautions(case)),
    ]
    evidence = [*_figures(case, colours), *_placement(case), *_unranked(case)]
    return blocks + ([Folded("Charts and tables", evidence)] if folded and case.ranked else evidence)


def _conditions(case: Standings) -> str:
    facts = []
    if data := case.dataset:
        origin = "Generated data" if case.case.data is None else data.name
        held = [words.count(data.records, "record")]
        held += [words.count(data.files, "file")] if data.files else []
        held += [words.size(data.size_bytes)] if data.size_bytes else []
        facts.append(f"{origin} ({data.format}): {', '.join(held)}.")
    facts.append(f"Batch size {case.batch_size:,}.")
    if case.ranked:
        row = case.ranked[0]
        how = "in turns" if row.text("method") == "turns" else "solo"
        where = "" if case.machine == "local" else f" on {case.machine}"
        why = f": {row.text('method_reason').rstrip('.')}" if row.text("method_reason") else ""
        facts.append(f"Measured over {words.count(row.rounds, 'round')}{where}, {how}{why}.")
    return " ".join(facts)


def _figures(case: Standings, colours: dict[str, str]) -> list[Block]:
    rows = tables.ranked_rows(case)
    if not rows:
        return []

    def table(columns: Sequence[tables.Column], shown: Sequence[Row]) -> Table:
        cells: list[list[Text]] = [
            [
                Span(
                    row.name, link=sources.anchor(case.manifest, case.case, row.entry), colour=colours[row.entry.host]
                ),
                *(column.cell(row) for column in columns),
            ]
            for row in shown
        ]
        right = [index for index, column in enumerate(columns, 1) if column.is_figure]
        return Table(["entry", *(column.header for column in columns)], cells, right)

    drawn = charts.case_charts(case, anchor(case), colours)
    blocks: list[Block] = [Charts(drawn), table(tables.columns(case), rows[:OPEN_ROWS])]
    if rest := rows[OPEN_ROWS:]:
        blocks.append(Folded(words.count(len(rest), "more entry", "more entries"), [table(tables.columns(case), rest)]))
    if case.measure is WAIT:
        blocks.append(Paragraph("Verdict: the entry's wait against the shortest.", "note"))
    elif case.baseline and case.measure is RATE:
        blocks.append(Paragraph(f"Ratio: the entry's rate over that of {case.baseline.name}.", "note"))
    settings = ", ".join(f"{name}={str(value).lower()}" for name, value in case.case.settings.items())
    digest = f" Dataset digest: {case.dataset.digest}." if case.dataset else ""
    more: list[Block] = [table(tables.detail_columns(case), rows), Paragraph(f"Settings: {settings}.{digest}", "note")]
    if curves := charts.worker_curves(case, anchor(case), colours):
        # A line between two points adds little to the bars.
        brief = len({row.entry.workers for row in rows} - {None}) < 3
        blocks.append(Folded("Curves over workers", [Charts(curves)]) if brief else Charts(curves))
    return [*blocks, Folded("Other clocks, memory, containers and settings", more)]


def _placement(case: Standings) -> list[Block]:
    proofs = {row.name: trial.placement for row in case.rows for trial in row.measured.trials if trial.placement}
    if not proofs:
        return []
    jobs = list(dict.fromkeys(job for proof in proofs.values() for job in proof.bytes_read))
    rows = [
        [name, proof.iterator_device, *(words.maybe(proof.bytes_read.get(job), words.size) for job in jobs)]
        for name, proof in proofs.items()
    ]
    headers = ["entry", "iterator's device", *(f"read by {job}" for job in jobs)]
    title: Text = [Span("Evidence of placement", strong=True), ", from one untimed pass:"]
    return [Paragraph(title), Table(headers, rows, range(2, len(headers)))]


def _unranked(case: Standings) -> list[Block]:
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in case.unranked:
        groups[row.text("status"), row.text("reason")].append(row.name)
    items: list[Text] = [
        [Span(status, strong=True), f": {words.listing(entries)}. {words.clip(reason, LONGEST_REASON)}"]
        for (status, reason), entries in groups.items()
    ]
    return [Paragraph(Span("Not ranked", strong=True)), Bullets(items)] if items else []
