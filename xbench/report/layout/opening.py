"""The first screen: the answer, one chart of every case, and what to do in each framework."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings import overview
from xbench.report.findings.headline import headline
from xbench.report.findings.labels import short_names
from xbench.report.findings.standings import TARGET_UTILISATION, UTILISATION, WAIT, Row, Standings, reciprocal
from xbench.report.layout import advice
from xbench.report.render import drawing
from xbench.report.render.document import Block, Chart, Charts, Heading, Opening, Paragraph, Span
from xbench.report.render.drawing import Bar, Group, Panel
from xbench.results.model import Manifest

_CHART_TITLE = "Each backend's best"


def first_screen(
    manifest: Manifest, cases: Sequence[Standings], leading: Sequence[Standings], colours: dict[str, str]
) -> list[Block]:
    answer: list[Block] = [Paragraph(sentence, "lead") for sentence in headline(leading)]
    for alert in overview.alerts(manifest, cases, leading):
        answer.append(Paragraph(alert, "warning"))
    caveats = [Paragraph([Span("Caveat:", strong=True), f" {caveat}"], "note") for caveat in overview.caveats(leading)]
    return [
        Heading(1, manifest.study.get("title") or _title(manifest)),
        Paragraph(overview.conditions(manifest, cases), "note"),
        Opening([*answer, *_chart(leading, colours), *advice.in_brief(leading, colours), *caveats]),
    ]


def _title(manifest: Manifest) -> str:
    if manifest.study.get("loaders"):
        return f"Loaders compared: {words.join([backend.key for backend in manifest.backends], most=4)}"
    scenarios = words.join(dict.fromkeys(case.scenario for case in manifest.plan))
    return f"Input pipelines compared: {scenarios or 'no cases'}"


def _chart(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    groups = []
    for standings, name in short_names(cases).items():
        best = standings.best_entries()
        bars = [_bar(standings, best[backend], colour) for backend, colour in colours.items() if backend in best]
        if bars:
            groups.append(Group(name, _panel(standings), bars))
    if not groups:
        return []
    svg = drawing.groups(
        _CHART_TITLE, "Longer is better. Lines are 95% intervals. Each case has its own scale.", groups
    )
    return [Charts([Chart("overview", f"{_CHART_TITLE} in every case", svg)])]


def _bar(standings: Standings, row: Row, colour: str) -> Bar:
    label = ""
    if standings.is_reference(row):
        label = "local"
    elif row in standings.cursors:
        label = "raw"
    value = row.estimate(standings.metric.column)
    if standings.metric is WAIT:
        value = reciprocal(value)
    return Bar(row.entry.host, label, colour, [value])


def _panel(standings: Standings) -> Panel:
    metric = standings.metric
    if metric is WAIT:
        return Panel(f"wait for the first {standings.batch_noun}", _wait_at)
    title = metric.title
    if standings.case.on_cluster and not standings.run_uses_tpu:
        title += ", CPU stand-in"
    if standings.run_has_several_machines:
        title += f", on {standings.machine}"
    return Panel(title, metric.format, goal=TARGET_UTILISATION if metric is UTILISATION else None)


def _wait_at(speed: float) -> str:
    return words.duration(1 / speed)
