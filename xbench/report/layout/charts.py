"""Which charts a report has, and what goes in each."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from xbench.core.settings import spell
from xbench.core.words import duration
from xbench.report import words
from xbench.report.layout import tables
from xbench.report.layout.anchors import case_anchor, slug
from xbench.report.render.chart import Bar, BarChart, Chart, Curve, CurveChart, Group, GroupChart, Panel, XAxis
from xbench.report.render.colours import backend_colours
from xbench.report.use import UNEQUAL, CaseView
from xbench.results.metrics import EPOCH, RATE, TARGET_UTILISATION, UTILISATION, WAIT, Metric
from xbench.results.model import Case
from xbench.results.result import EntryRole, Result, best_first, best_of_each_backend
from xbench.results.standings import Standings

_MOST_BARS = 14
_MOST_CURVES = 8
_TITLES = {
    RATE: "Records per second (more is better)",
    EPOCH: "Time for an epoch (less is better)",
    WAIT: "Wait for the first batch (less is better)",
    UTILISATION: f"Utilisation of a simulated step (dashes: {TARGET_UTILISATION:.0%})",
}
_MARKS = {EntryRole.LOCAL: "local", EntryRole.RAW: "raw"}


def overview_chart(views: Sequence[CaseView]) -> list[Chart]:
    """Chart each backend's best in every case, if anything was ranked."""
    groups = [_group(view) for view in views if view.standings.rivals]
    if not groups:
        return []
    subtitle = "Longer is better. Lines are 95% intervals. Each case has its own scale."
    notes = []
    if any(view.is_unequal for view in views):
        notes.append(f"{UNEQUAL} Unequal work: unlike forms of text or lists, or a read through Python.")
    if any(view.standings.having(EntryRole.RAW) for view in views):
        notes.append("raw: xbench's own reader, with no framework in it.")
    return [GroupChart("overview", "Each backend's best", subtitle, groups, notes)]


def case_chart(view: CaseView) -> Chart:
    """Chart the deciding figure of a case's leading entries."""
    standings = view.standings
    metric = standings.metric
    colours = backend_colours(standings.manifest)
    everyone = best_first(standings.ranked, metric)
    leaders = best_of_each_backend(standings.rivals, metric).values()
    charted = {*everyone[:_MOST_BARS], *leaders, standings.baseline}
    results = [result for result in everyone if result in charted]
    subtitle = view.title + _place(standings)
    if len(results) < len(everyone):
        subtitle = f"{len(results)} of {len(everyone)} entries · {subtitle}"

    bars = []
    for result in results:
        bars.append(Bar(result.name, tables.label(result), colours[result.entry.host], result.known(metric)))
    basis = "with 95% intervals" if standings.rounds > 1 else "from one round"
    return BarChart(case_anchor(standings), _TITLES[metric], subtitle, _panel(metric, f", {basis}"), bars)


def worker_curves(view: CaseView) -> list[Chart]:
    """Chart the pipelines that were tried with several numbers of workers, if there are any."""
    standings = view.standings
    metric = standings.metric
    colours = backend_colours(standings.manifest)
    pipelines: dict[tuple[str, str], dict[int, Result]] = defaultdict(dict)
    for result in best_first(standings.rivals, metric):
        if result.entry.workers is not None:
            pipelines[result.entry.host, result.entry.pipeline].setdefault(result.entry.workers, result)
    swept = {key: by_workers for key, by_workers in pipelines.items() if len(by_workers) > 1}
    if not swept:
        return []

    worker_counts = sorted(set().union(*swept.values()))
    curves = []
    for (host, pipeline), by_workers in list(swept.items())[:_MOST_CURVES]:
        points = {}
        for workers in sorted(by_workers):
            points[worker_counts.index(workers)] = by_workers[workers].known(metric)
        curves.append(Curve(f"{host}/{pipeline}", colours[host], points))
    subtitle = view.title + _place(standings)
    if len(curves) < len(swept):
        subtitle = f"best {len(curves)} of {len(swept)} pipelines · {subtitle}"
    title = f"{metric.title.capitalize()} by workers"
    x_axis = XAxis("workers", [str(workers) for workers in worker_counts], is_scale=True)
    return [CurveChart(f"{case_anchor(standings)}-workers", title, subtitle, curves, x_axis, _panel(metric))]


def setting_curves(cases: Sequence[Standings]) -> list[Chart]:
    """Chart each set of cases that differ in one setting alone, and ran on one machine."""
    sweeps: dict[tuple[str, Hashable], list[Standings]] = defaultdict(list)
    for standings in cases:
        if not standings.having(EntryRole.CONTENDER):
            continue
        for setting in standings.case.settings:
            if _can_be_swept(standings.case, setting):
                sweeps[setting, _held_constant(standings, setting)].append(standings)
    charts: list[Chart] = []
    # A report folds away all but its first few charts, and those over the latency are the point of their run.
    for setting, constant in sorted(sweeps, key=lambda key: key[0] != "latency_ms"):
        sweep = sweeps[setting, constant]
        if len(sweep) > 1:
            charts.append(_setting_curve(f"sweep-{len(charts) + 1}-{slug(setting)}", setting, sweep))
    return charts


def _group(view: CaseView) -> Group:
    standings = view.standings
    metric = standings.metric
    best = standings.best_of_each_backend()
    bars = []
    for backend, colour in backend_colours(standings.manifest).items():
        if backend not in best:
            continue
        value = best[backend].known(metric)
        # A longer bar is better in every case, so a wait is drawn as a speed.
        if metric is WAIT:
            value = value.reciprocal
        bars.append(Bar(backend, _MARKS.get(best[backend].role, ""), colour, value))
    if metric is WAIT:
        return Group(view.marked_title, Panel(f"wait for the first batch{_place(standings)}", _wait_at), bars)
    return Group(view.marked_title, _panel(metric, _place(standings)), bars)


def _wait_at(speed: float) -> str:
    return duration(1 / speed)


def _can_be_swept(case: Case, setting: str) -> bool:
    # A cluster is no step on a scale.
    if setting == "placement":
        return False
    # The classic questions have a table for their other choices.
    return case.question is None or _is_number(case.settings[setting])


def _held_constant(standings: Standings, setting: str) -> Hashable:
    """Return what the cases in a sweep over `setting` have in common."""
    case = standings.case
    others = dict(case.settings)
    del others[setting]
    return case.scenario, case.data, case.question, standings.machine, standings.metric, frozenset(others.items())


def _setting_curve(name: str, setting: str, cases: list[Standings]) -> Chart:
    """Chart each backend's best at each value of the setting."""
    is_numeric = all(_is_number(standings.case.settings[setting]) for standings in cases)
    if is_numeric:
        cases = sorted(cases, key=lambda standings: float(standings.case.settings[setting]))
    metric = cases[0].metric
    best: dict[str, dict[int, Result]] = defaultdict(dict)
    for x, standings in enumerate(cases):
        results = standings.having(EntryRole.CONTENDER, EntryRole.RAW)
        for backend, result in best_of_each_backend(results, metric).items():
            best[backend][x] = result

    colours = backend_colours(cases[0].manifest)
    curves = []
    for backend, by_position in best.items():
        entries = {f"{result.name} · {result.entry.label}".removesuffix(" · ") for result in by_position.values()}
        legend = entries.pop() if len(entries) == 1 else f"{backend}: its best entry at each point"
        points = {x: result.known(metric) for x, result in by_position.items()}
        curves.append(Curve(legend, colours[backend], points))

    shared = [word for word in cases[0].case.name.split() if not word.startswith(f"{setting}=")]
    subtitle = " ".join(shared) + _place(cases[0])
    ticks = [spell(standings.case.settings[setting]) for standings in cases]
    x_axis = XAxis(setting, ticks, is_scale=is_numeric)
    return CurveChart(name, f"{metric.title.capitalize()} by {setting}", subtitle, curves, x_axis, _panel(metric))


def _place(standings: Standings) -> str:
    """Say where a case was measured, if that needs saying, since a chart gets copied out of its report."""
    place = ""
    if standings.is_on_stand_in:
        place += ", CPU stand-in"
    if len(standings.manifest.machines) > 1:
        place += f", on {standings.machine}"
    return place


def _panel(metric: Metric, suffix: str = "") -> Panel:
    goal = TARGET_UTILISATION if metric is UTILISATION else None
    return Panel(metric.title + suffix, words.FORMATS[metric], goal)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
