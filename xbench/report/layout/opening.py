"""The first screen: the answer, what must stand beside it, and one chart of every case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from xbench.core.words import counted, listed
from xbench.report import words
from xbench.report.findings.cautions import bears_on_headline
from xbench.report.layout import charts
from xbench.report.render.document import Block, Charts, FirstScreen, Heading, Paragraph, prose
from xbench.report.use import CaseView, Overview
from xbench.results.model import FAULTS, Manifest
from xbench.results.result import Result

# A run of up to this many cases opens with their own answers, and a longer one with its headline.
_MOST_ANSWERS = 3


def first_screen(
    manifest: Manifest, views: Sequence[CaseView], overview: Overview
) -> tuple[list[Block], list[CaseView]]:
    """Return the first screen, and the views without what it has said for them."""
    answered: Sequence[CaseView] = []
    if len(overview.leading) <= _MOST_ANSWERS:
        answered = overview.leading
    sentences = _answers(answered, names_cases=len(views) > 1) or overview.headline
    if not sentences:
        sentences = [f"Each of these {len(overview.leading)} cases has an answer of its own, below."]

    shared = _shared_cautions(views)
    remaining = []
    for view in views:
        own_cautions = [caution for caution in view.cautions if caution.text not in shared]
        rest = replace(view, cautions=own_cautions)
        if view in answered:
            rest = replace(rest, premises=[], answer=None, advice=[])
        remaining.append(rest)
    alerts = [*shared, *_pointers(remaining, overview), *_left_out(manifest, views, overview)]

    blocks: list[Block] = [Paragraph(prose(sentence), "lead") for sentence in [*sentences, *overview.perspective]]
    blocks += [Paragraph(alert, "warning") for alert in alerts]
    chart = charts.overview_chart(overview.leading)
    if chart:
        blocks.append(Charts(chart))
    title = Heading(1, manifest.study.get("title") or overview.title)
    return [title, Paragraph(_byline(manifest, views), "note"), FirstScreen([*blocks, *overview.advice])], remaining


def _answers(views: Sequence[CaseView], names_cases: bool) -> list[str]:
    sentences = []
    for view in views:
        prefix = f"{view.title}: " if names_cases else ""
        sentences += [prefix + conclusion for conclusion in view.conclusions]
    return sentences


def _byline(manifest: Manifest, views: Sequence[CaseView]) -> str:
    if len(manifest.machines) == 1:
        machine = manifest.machines[0]
        hardware = f"{counted(machine.cpus_used, 'CPU')} of {machine.cpu}"
        if machine.cpu_quota and machine.cpu_quota < machine.cpus_used:
            hardware += f", throttled to {machine.cpu_quota:g}"
    else:
        hardware = counted(len(manifest.machines), "machine")
    ranked = sum(len(view.standings.ranked) for view in views)
    entries = counted(len(_results(views)), "entry", "entries")
    date = manifest.started[:10]
    rounds = counted(max(view.standings.planned_rounds for view in views), "round")
    return f"xbench, {date} · {hardware} · {rounds} · {ranked} of {entries} verified and ranked"


def _shared_cautions(views: Sequence[CaseView]) -> list[str]:
    """Return the cautions that bear on the headline and that every case has, so that they are given once."""
    counts: Counter[str] = Counter()
    for view in views:
        for caution in view.cautions:
            if bears_on_headline(caution, view.standings):
                counts[caution.text] += 1
    return [text for text, count in counts.items() if count == len(views)]


def _pointers(views: Sequence[CaseView], overview: Overview) -> list[str]:
    """Name the cases whose own cautions bear on the first screen. Those about a whole case come first."""
    leading = [view.standings for view in overview.leading]
    on_cases: dict[str, list[str]] = defaultdict(list)
    on_entries: dict[str, list[str]] = defaultdict(list)
    for view in views:
        for caution in view.cautions:
            if not caution.about:
                on_cases[caution.topic].append(view.title)
            elif view.standings in leading and bears_on_headline(caution, view.standings):
                on_entries[caution.topic].append(view.title)
    clauses = []
    for topic, titles in (on_cases | on_entries).items():
        clauses.append(f"{topic} in {listed(dict.fromkeys(titles), most=3)}")
    if not clauses:
        return []
    return [f"Before quoting these figures, read the cautions on {'; '.join(clauses)}."]


def _left_out(manifest: Manifest, views: Sequence[CaseView], overview: Overview) -> list[str]:
    """Say which backends and entries were not ranked, and so might have changed the answer."""
    alerts = []
    missing = [backend.key for backend in manifest.backends if backend.status == "unavailable"]
    if missing:
        alerts.append(f"Not installed, and so not compared: {listed(missing)}.")
    alerts += _refused(overview.leading)
    faults = Counter(result.status for result in _results(views) if result.status in FAULTS)
    if faults:
        tally = words.tally(faults.items())
        alerts.append(f"Some entries are not ranked because of faults: {tally}. Each case gives the reasons.")
    return alerts


def _refused(views: Sequence[CaseView]) -> list[str]:
    """Name the entries that were refused, and in which cases, since they may be ranked in the others."""
    names: dict[str, None] = {}
    titles: dict[str, None] = {}
    for view in views:
        for result in view.standings.results:
            if result.status == "unsupported" and result.entry.status == "ok":
                names[result.name] = None
                titles[view.title] = None
    if not names:
        return []
    return [f"Refused for {listed(titles, most=3)}, where each case says why: {listed(names, most=3)}."]


def _results(views: Sequence[CaseView]) -> list[Result]:
    results = []
    for view in views:
        results += view.standings.results
    return results
