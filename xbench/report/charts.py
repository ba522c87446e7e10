"""Which charts a report has, and what goes in each."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from xbench.report import drawing, words
from xbench.report.document import Chart
from xbench.report.drawing import Bar, Curve, Panel
from xbench.report.standings import FED, RATE, UTILISATION, WAIT, Measure, Row, Standings, best_of_each_backend, order
from xbench.results.statistics import Estimate

MOST_BARS = 14
MOST_CURVES = 8
_TITLES = {
    RATE: "Records per second (more is better)",
    WAIT: "Wait for the first batch (less is better)",
    UTILISATION: f"Utilisation of a simulated step (dashes: {FED:.0%})",
}


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:80].strip("-")


def case_charts(case: Standings, name: str, colours: dict[str, str]) -> list[Chart]:
    every = order(case.ranked, case.measure)
    if not every:
        return []
    kept = {*every[:MOST_BARS], *best_of_each_backend(case.rivals, case.measure).values(), case.baseline}
    rows = [row for row in every if row in kept]
    part = f"{len(rows)} of {len(every)} entries · " if len(rows) < len(every) else ""
    lines = "with 95% intervals" if rows[0].rounds > 1 else "from one round"

    def draw(suffix: str, title: str, panels: dict[str, Panel]) -> Chart:
        bars = [
            Bar(row.name, case.label(row), colours[row.entry.host], [_estimate(row, column) for column in panels])
            for row in rows
        ]
        svg = drawing.bars(title, part + _setting(case), list(panels.values()), bars)
        return Chart(name + suffix, f"{title}: {case.case.name}", svg)

    other = RATE if case.measure is WAIT else WAIT
    costs = {
        other.column: Panel(other.title, other.spell),
        "cores": Panel("cores", words.cores),
        "peak_memory_mb": Panel("peak MiB", words.whole),
    }
    return [
        draw("", _TITLES[case.measure], {case.measure.column: _panel(f"{case.measure.title}, {lines}", case.measure)}),
        draw("-costs", f"{'Rate' if other is RATE else 'Time to first batch'}, cores and memory", costs),
    ]


def setting_curves(cases: Sequence[Standings], colours: dict[str, str]) -> list[Chart]:
    """A chart for each set of cases that differ in one setting alone, and ran on one machine."""
    sweeps: dict[tuple[str, Hashable], list[Standings]] = defaultdict(list)
    for case in (case for case in cases if case.contenders):
        plan = case.case
        for setting, value in plan.settings.items():
            # The classic questions have tables for their choices, and a cluster is no step on a scale.
            if setting != "placement" and (_is_number(value) or plan.question is None):
                rest = frozenset(item for item in plan.settings.items() if item[0] != setting)
                sweeps[setting, (plan.scenario, plan.data, plan.question, case.machine, case.measure, rest)].append(
                    case
                )
    swept = [(setting, group) for (setting, _), group in sweeps.items() if len(group) > 1]
    return [_setting_curve(number, *sweep, colours) for number, sweep in enumerate(swept, 1)]


def _setting_curve(number: int, setting: str, cases: list[Standings], colours: dict[str, str]) -> Chart:
    numeric = all(_is_number(case.case.settings[setting]) for case in cases)
    if numeric:
        cases = sorted(cases, key=lambda case: float(case.case.settings[setting]))
    measure = cases[0].measure
    points: dict[str, dict[int, Estimate]] = defaultdict(dict)
    for x, case in enumerate(cases):
        for backend, row in best_of_each_backend(case.contenders, measure).items():
            points[backend][x] = row.estimate(measure.column)
    lines = [Curve(f"{backend}: its best entry at each point", colours[backend], points[backend]) for backend in points]
    shared = [part for part in _setting(cases[0]).split() if all(part in _setting(case).split() for case in cases)]
    ticks = [str(case.case.settings[setting]).lower() for case in cases]
    title = f"{measure.title.capitalize()} by {setting}"
    svg = drawing.curves(title, " ".join(shared), ticks, lines, _panel(setting, measure), joined=numeric)
    return Chart(f"sweep-{number}-{slug(setting)}", f"{title}: {' '.join(shared)}", svg)


def worker_curves(case: Standings, name: str, colours: dict[str, str]) -> list[Chart]:
    pipelines: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)
    for row in order(case.rivals, case.measure):
        if row.entry.workers is not None:
            pipelines[row.entry.host, row.entry.pipeline][row.entry.workers] = row
    swept = [(key, rows) for key, rows in pipelines.items() if len(rows) > 1]
    if not swept:
        return []
    counts = sorted({workers for _, rows in swept for workers in rows})
    lines = [
        Curve(
            f"{host}/{pipeline}",
            colours[host],
            {x: rows[workers].estimate(case.measure.column) for x, workers in enumerate(counts) if workers in rows},
        )
        for (host, pipeline), rows in swept[:MOST_CURVES]
    ]
    part = f"best {len(lines)} of {len(swept)} pipelines · " if len(lines) < len(swept) else ""
    title = f"{case.measure.title.capitalize()} by workers"
    panel = _panel("workers", case.measure)
    svg = drawing.curves(title, part + _setting(case), list(map(str, counts)), lines, panel, joined=True)
    return [Chart(f"{name}-workers", f"{title}: {case.case.name}", svg)]


def _setting(case: Standings) -> str:
    """A chart gets copied out of its report, so it says for itself where it was measured."""
    stand_in = " (CPU stand-in)" if case.on_cluster and not case.manifest.study.get("tpu") else ""
    return case.case.name + stand_in + (f" on {case.machine}" if len(case.manifest.machines) > 1 else "")


def _panel(title: str, measure: Measure) -> Panel:
    return Panel(title, measure.spell, FED if measure is UTILISATION else None)


def _estimate(row: Row, column: str) -> Estimate | None:
    return None if row.get(column) is None or math.isinf(row[column]) else row.estimate(column)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
