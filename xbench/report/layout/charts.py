"""Which charts a report has, and what goes in each."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from xbench.report import words
from xbench.report.findings.standings import (
    RATE,
    TARGET_UTILISATION,
    UTILISATION,
    WAIT,
    Metric,
    Row,
    Standings,
    best_first,
    best_of_each_backend,
)
from xbench.report.layout.anchors import case_anchor, slug
from xbench.report.render import drawing
from xbench.report.render.document import Chart
from xbench.report.render.drawing import Bar, Curve, Panel, XAxis
from xbench.results.model import Case
from xbench.results.statistics import Estimate

MAX_BARS = 14
MAX_CURVES = 8
_TITLES = {
    RATE: "Records per second (more is better)",
    WAIT: "Wait for the first batch (less is better)",
    UTILISATION: f"Utilisation of a simulated step (dashes: {TARGET_UTILISATION:.0%})",
}


def case_charts(standings: Standings, colours: dict[str, str]) -> list[Chart]:
    """Bars of the deciding figure, and of what it cost."""
    metric = standings.metric
    every_row = best_first(standings.ranked, metric)
    if not every_row:
        return []
    leaders = best_of_each_backend(standings.rivals, metric).values()
    charted = {*every_row[:MAX_BARS], *leaders, standings.baseline}
    rows = [row for row in every_row if row in charted]
    subtitle = _subtitle(standings)
    if len(rows) < len(every_row):
        subtitle = f"{len(rows)} of {len(every_row)} entries · {subtitle}"

    def draw(name: str, title: str, panels: dict[str, Panel]) -> Chart:
        bars = []
        for row in rows:
            values = [_estimate(row, column) for column in panels]
            bars.append(Bar(row.name, standings.label(row), colours[row.entry.host], values))
        svg = drawing.bars(title, subtitle, list(panels.values()), bars)
        return Chart(name, f"{title}: {standings.case.name}", svg)

    basis = "with 95% intervals" if rows[0].rounds > 1 else "from one round"
    main_panels = {metric.column: _panel(f"{metric.title}, {basis}", metric)}
    if metric is WAIT:
        secondary = RATE
        costs_title = "Rate, cores and memory"
    else:
        secondary = WAIT
        costs_title = "Time to first batch, cores and memory"
    cost_panels = {
        secondary.column: _panel(secondary.title, secondary),
        "cores": Panel("cores", words.cores),
    }
    if all(row.get("peak_memory_mb") is not None for row in rows):
        cost_panels["peak_memory_mb"] = Panel("peak MiB", words.whole)
    name = case_anchor(standings)
    return [draw(name, _TITLES[metric], main_panels), draw(f"{name}-costs", costs_title, cost_panels)]


def worker_curves(standings: Standings, colours: dict[str, str]) -> list[Chart]:
    metric = standings.metric
    swept = _pipelines_with_several_worker_counts(standings)
    if not swept:
        return []
    worker_counts = sorted(set().union(*swept.values()))
    lines = []
    for (host, pipeline), rows in list(swept.items())[:MAX_CURVES]:
        points = {}
        for x, workers in enumerate(worker_counts):
            if workers in rows:
                points[x] = rows[workers].estimate(metric.column)
        lines.append(Curve(f"{host}/{pipeline}", colours[host], points))
    title = f"{metric.title.capitalize()} by workers"
    subtitle = _subtitle(standings)
    if len(lines) < len(swept):
        subtitle = f"best {len(lines)} of {len(swept)} pipelines · {subtitle}"
    x_axis = XAxis("workers", [str(workers) for workers in worker_counts], is_scale=True)
    svg = drawing.curves(title, subtitle, lines, x_axis, _panel(metric.title, metric))
    return [Chart(f"{case_anchor(standings)}-workers", f"{title}: {standings.case.name}", svg)]


def setting_curves(cases: Sequence[Standings], colours: dict[str, str]) -> list[Chart]:
    """A chart for each set of cases that differ in one setting alone, and ran on one machine."""
    sweeps: dict[tuple[str, Hashable], list[Standings]] = defaultdict(list)
    for standings in cases:
        if not standings.contenders:
            continue
        for setting in standings.case.settings:
            if _can_be_swept(standings.case, setting):
                sweeps[setting, _held_constant(standings, setting)].append(standings)
    charts: list[Chart] = []
    for (setting, _), sweep in sweeps.items():
        if len(sweep) > 1:
            charts.append(_setting_curve(len(charts) + 1, setting, sweep, colours))
    return charts


def _pipelines_with_several_worker_counts(standings: Standings) -> dict[tuple[str, str], dict[int, Row]]:
    """By host and pipeline, the best first, and then by workers."""
    pipelines: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
    for row in best_first(standings.rivals, standings.metric):
        entry = row.entry
        if entry.workers is not None:
            pipelines[entry.host, entry.pipeline][entry.workers] = row
    return {key: rows for key, rows in pipelines.items() if len(rows) > 1}


def _can_be_swept(case: Case, setting: str) -> bool:
    # A cluster is no step on a scale.
    if setting == "placement":
        return False
    # The classic questions have tables for their other choices.
    return case.question is None or _is_number(case.settings[setting])


def _held_constant(standings: Standings, setting: str) -> Hashable:
    """What the cases in a sweep over `setting` have in common."""
    case = standings.case
    others = dict(case.settings)
    del others[setting]
    return case.scenario, case.data, case.question, standings.machine, standings.metric, frozenset(others.items())


def _setting_curve(number: int, setting: str, cases: list[Standings], colours: dict[str, str]) -> Chart:
    is_numeric = all(_is_number(standings.case.settings[setting]) for standings in cases)
    if is_numeric:
        cases = sorted(cases, key=lambda standings: float(standings.case.settings[setting]))
    metric = cases[0].metric
    ticks = []
    points: dict[str, dict[int, Estimate]] = defaultdict(dict)
    entries: dict[str, set[str]] = defaultdict(set)
    for x, standings in enumerate(cases):
        ticks.append(str(standings.case.settings[setting]).lower())
        for backend, row in best_of_each_backend(standings.contenders, metric).items():
            points[backend][x] = row.estimate(metric.column)
            entries[backend].add(f"{row.name} · {standings.label(row)}")
    lines = [Curve(_curve_name(backend, entries[backend]), colours[backend], points[backend]) for backend in points]
    title = f"{metric.title.capitalize()} by {setting}"
    subtitle = _shared_subtitle(cases)
    x_axis = XAxis(setting, ticks, is_scale=is_numeric)
    svg = drawing.curves(title, subtitle, lines, x_axis, _panel(metric.title, metric))
    return Chart(f"sweep-{number}-{slug(setting)}", f"{title}: {subtitle}", svg)


def _curve_name(backend: str, entries: set[str]) -> str:
    if len(entries) > 1:
        return f"{backend}: its best entry at each point"
    (entry,) = entries
    return entry


def _subtitle(standings: Standings) -> str:
    """A chart gets copied out of its report, so it says for itself where it was measured."""
    subtitle = standings.case.name
    if standings.case.on_cluster and not standings.run_uses_tpu:
        subtitle += " (CPU stand-in)"
    if standings.run_has_several_machines:
        subtitle += f" on {standings.machine}"
    return subtitle


def _shared_subtitle(cases: Sequence[Standings]) -> str:
    shared = _subtitle(cases[0]).split()
    for standings in cases[1:]:
        parts = _subtitle(standings).split()
        shared = [part for part in shared if part in parts]
    return " ".join(shared)


def _panel(title: str, metric: Metric) -> Panel:
    goal = TARGET_UTILISATION if metric is UTILISATION else None
    return Panel(title, metric.format, goal)


def _estimate(row: Row, column: str) -> Estimate | None:
    if row.get(column) is None or math.isinf(row[column]):
        return None
    return row.estimate(column)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
