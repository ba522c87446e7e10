"""Advice for someone who has already chosen a framework: which of its pipelines to use, and what that gains."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from xbench.core.words import counted
from xbench.matrix.findings import equality, raw
from xbench.report import words
from xbench.report.findings import feeding
from xbench.report.findings.answer import advantage
from xbench.report.layout.anchors import slug, source_anchor
from xbench.report.render.colours import backend_colours
from xbench.report.render.document import Block, Bullets, Paragraph, Span, Table, Text, prose
from xbench.report.use import CaseView
from xbench.results.metrics import UTILISATION, WAIT
from xbench.results.result import Result, untuned
from xbench.results.standings import Standings
from xbench.results.statistics import MARGIN

TITLE = "What to use in each framework"
_NOTE = (
    "A name links to the code that was measured. `xbench export RUN ENTRY --case CASE` prints it as one file that "
    "runs alone. The last column names xbench's own reader, which has no framework in it, where that is shown to do "
    "better than the framework's best."
)


class Verb(Enum):
    # The choice is shown to gain on the untuned pipeline, or there is none.
    USE = "use"
    # The choice measured a gain, but without a verdict.
    TRY = "try"
    KEEP = "keep to"


@dataclass(frozen=True)
class Tip:
    """The advice for one framework in one case."""

    view: CaseView
    verb: Verb
    choice: Result
    # The reason follows the choice's name.
    reason: str
    # The gain is the choice's ratio to the framework's best untuned entry.
    gain: float = 1


def by_framework(views: Sequence[CaseView]) -> dict[str, list[Tip]]:
    """Return each framework's tips, in the plan's order of backends and of cases."""
    tips: dict[str, list[Tip]] = defaultdict(list)
    for view in views:
        standings = view.standings
        if standings.has_too_few_records:
            continue
        for framework in dict.fromkeys(entry.host for entry in standings.case.entries):
            own = [result for result in standings.contenders if result.entry.host == framework]
            if own:
                tips[framework].append(_tip(view, own))
    return tips


def in_brief(tips: Mapping[str, Sequence[Tip]], views: Sequence[CaseView]) -> list[Block]:
    """Give each framework's most telling tip, for the first screen."""
    names_cases = len(views) > 1
    items: list[Text] = []
    for framework, own in tips.items():
        tip = max(own, key=_weight)
        colour = backend_colours(tip.view.standings.manifest)[framework]
        place = f" for {tip.view.title}" if names_cases else ""
        item: list[str | Span] = [Span(f"If you use {framework}", strong=True, colour=colour)]
        item += [f"{place}, {tip.verb.value} ", _link(tip.view.standings, tip.choice), f": {tip.reason}."]
        if tip.verb is Verb.USE and tip.gain > 1:
            item += _description(tip)
        if len(own) > 1:
            item += [" ", Span(f"All {len(own)} cases", quiet=True, link=slug(TITLE))]
        items.append(item)
    if names_cases:
        items += _without_a_framework(views)
    return [Bullets(items)] if items else []


def in_full(tips: Mapping[str, Sequence[Tip]]) -> list[Block]:
    """Tabulate every tip, unless the first screen has given them all."""
    if all(len(own) == 1 for own in tips.values()):
        return []
    rows: list[list[Text]] = []
    for framework, own in tips.items():
        colour = backend_colours(own[0].view.standings.manifest)[framework]
        for tip in own:
            advice: Text = [f"{tip.verb.value} ", _link(tip.view.standings, tip.choice)]
            rows.append([Span(framework, colour=colour), tip.view.title, advice, tip.reason, _raw_cell(tip)])
    return [Paragraph(prose(_NOTE), "note"), Table(["framework", "case", "advice", "why", "without a framework"], rows)]


def _without_a_framework(views: Sequence[CaseView]) -> list[Text]:
    """Give the case in which a raw cursor gains most on the best of all the frameworks, if it does in any."""
    gains: list[tuple[tuple[bool, float], CaseView, Result]] = []
    for view in views:
        standings = view.standings
        if not standings.contenders:
            continue
        cursor = raw.ahead_of(standings, standings.contenders[0])
        if cursor:
            ratio = standings.compare(cursor, standings.contenders[0], standings.metric).ratio
            assert ratio
            gains.append(((standings.metric is not WAIT, ratio.value), view, cursor))
    if not gains:
        return []
    _, view, cursor = max(gains, key=lambda gain: gain[0])
    standings = view.standings
    colour = backend_colours(standings.manifest)[cursor.entry.host]
    item: list[str | Span] = [Span("If you need no framework", strong=True, colour=colour)]
    item += [f" for {view.title}, use ", _link(standings, cursor), f", {raw.described(cursor)}: "]
    item.append(f"{raw.margin(standings, cursor, standings.contenders[0])}.")
    if len(gains) > 1:
        item.append(Span(f" Such a reader is ahead in {counted(len(gains), 'case')}.", quiet=True))
    return [item]


def _raw_cell(tip: Tip) -> Text:
    standings = tip.view.standings
    best = next(result for result in standings.contenders if result.entry.host == tip.choice.entry.host)
    cursor = raw.ahead_of(standings, best)
    if cursor is None:
        return words.NONE
    return [_link(standings, cursor), f": {raw.margin(standings, cursor, best)}"]


def _tip(view: CaseView, results: Sequence[Result]) -> Tip:
    """Advise among one framework's results, which come best first."""
    standings = view.standings
    best = _first_choice(standings, results)
    starts = untuned(results)
    if not starts:
        return Tip(view, Verb.USE, best, "no stock or plain pipeline was ranked")
    start = _first_choice(standings, starts)
    if best is start:
        reason = "it is the only one ranked" if len(results) == 1 else "no tuned one measured better"
        return Tip(view, Verb.KEEP, start, reason)

    comparison = standings.compare(best, start, standings.metric)
    gain = comparison.ratio.value if comparison.ratio else 1
    is_shown = comparison.verdict == "faster"
    if standings.metric is UTILISATION:
        is_shown = is_shown or best.is_fed
        reason = f"{feeding.outcome(best)}, where {_named(start)} has {feeding.outcome(start)}"
    else:
        reason = f"{advantage(standings, best, start)} as {_named(start)}"
    reason += equality.aside(standings, best, start)

    if is_shown:
        return Tip(view, Verb.USE, best, reason, gain)
    if gain > 1 + MARGIN:
        return Tip(view, Verb.TRY, best, f"it measured {reason}, which is no verdict", gain)
    reason = f"{best.name} is not shown to gain on it, at {words.with_interval(comparison.ratio)}"
    return Tip(view, Verb.KEEP, start, reason)


def _named(result: Result) -> str:
    if result.entry.label == "plain":
        return f"the plain {result.name} (no guide)"
    return f"the stock {result.name}"


def _first_choice(standings: Standings, results: Sequence[Result]) -> Result:
    if standings.metric is UTILISATION:
        results = feeding.cheapest_fed(standings, results) or results
    return results[0]


def _weight(tip: Tip) -> tuple[bool, bool, float]:
    """Rank a shown gain above a measured one, a gain in rate above one in waiting, and then by size."""
    is_shown = tip.verb is Verb.USE and tip.gain > 1
    return is_shown, tip.view.standings.metric is not WAIT, tip.gain


def _link(standings: Standings, result: Result) -> Span:
    return Span(result.name, link=source_anchor(standings.manifest, standings.case, result.entry))


def _description(tip: Tip) -> list[Span]:
    """Say what the chosen pipeline does, in its author's words."""
    standings = tip.view.standings
    backend = standings.manifest.backend_of(tip.choice.entry)
    if backend is None:
        return []
    pipeline = backend.pipeline(standings.case.scenario, tip.choice.entry.pipeline)
    if pipeline is None or not pipeline.doc:
        return []
    return [Span(part.text, quiet=True, code=part.code) for part in prose(f" {pipeline.doc}")]
