"""A run's answer in a few sentences. They compare the frameworks, and raw cursors win nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xbench.core.words import counted, listed
from xbench.matrix.findings import equality
from xbench.report import words
from xbench.report.findings import feeding
from xbench.report.findings.answer import advantage
from xbench.report.use import UNEQUAL, CaseView
from xbench.results.metrics import RATE, UTILISATION
from xbench.results.result import EntryRole, Result, best_of_each_backend, untuned
from xbench.results.standings import RAW_BACKEND, Standings

# A framework that leads in more cases than this has them counted rather than named.
_MOST_NAMED = 5


@dataclass(frozen=True)
class Lead:
    """The best entry against the other frameworks'."""

    best: Result
    # The runner-up is the best entry of any other framework.
    runner_up: Result
    # A lead is clear when every entry of the other frameworks is shown to be slower.
    is_clear: bool


def lead(standings: Standings, among_untuned: bool = False) -> Lead | None:
    """Return who leads a case, or None unless two frameworks met in it."""
    results = standings.contenders
    if among_untuned:
        results = untuned(results)
    others = [result for result in results if result.entry.host != results[0].entry.host]
    if not others:
        return None
    verdicts = {standings.compare(other, results[0], standings.metric).verdict for other in others}
    return Lead(results[0], others[0], is_clear=verdicts == {"slower"})


def headline(views: Sequence[CaseView]) -> list[str]:
    """Say which framework leads in which cases."""
    with_step = [view for view in views if view.standings.metric is UTILISATION]
    leaders = _leaders(_on_speed(views), "With each framework's best pipeline", among_untuned=False)
    return leaders + _feeding(with_step) + _unequal_work(views)


def perspective(views: Sequence[CaseView]) -> list[str]:
    """Say who leads without tuned pipelines, and how near the frameworks come to the raw cursors."""
    on_speed = _on_speed(views)
    # Cases with a step have a sentence in the headline, which leaves no room for a third here.
    has_room = len(on_speed) == len(views)
    sentences = []
    if has_room and any(map(_has_tuned_entries, views)):
        if len(views) == 1:
            sentences = _untuned_in_one_case(views[0])
        else:
            sentences = _leaders(views, _untuned_opening(views), among_untuned=True)
    return sentences + _against_cursors(on_speed, names_cases=len(views) > 1)


def _on_speed(views: Sequence[CaseView]) -> list[CaseView]:
    return [view for view in views if view.standings.metric is not UTILISATION]


def _has_tuned_entries(view: CaseView) -> bool:
    return untuned(view.standings.contenders) != view.standings.contenders


def _unequal_work(views: Sequence[CaseView]) -> list[str]:
    if not any(view.is_unequal or _untuned_are_unequal(view.standings) for view in views):
        return []
    return [f"{UNEQUAL} marks unequal work: text or lists end in unlike forms, or a read goes through Python."]


def _untuned_opening(views: Sequence[CaseView]) -> str:
    """Open a sentence on the untuned pipelines, and say whose are plain, and in which scenarios."""
    plain: dict[str, dict[str, None]] = defaultdict(dict)
    labels = set()
    for view in views:
        standings = view.standings
        for framework, result in best_of_each_backend(untuned(standings.contenders), standings.metric).items():
            labels.add(result.entry.label)
            if result.entry.label == "plain":
                plain[framework][standings.case.scenario] = None
    if not plain:
        return "With stock pipelines alone"
    if "stock" not in labels:
        return "With plain pipelines alone (no guide)"
    whose = listed(plain)
    if len({view.standings.case.scenario for view in views}) > 1:
        whose = "; ".join(f"{framework} in {listed(names)}" for framework, names in plain.items())
    return f"With stock pipelines, or plain ones where there is no guide ({whose})"


def _untuned_in_one_case(view: CaseView) -> list[str]:
    standings = view.standings
    found = lead(standings, among_untuned=True)
    if found is None:
        return []
    opening = _untuned_opening([view])
    margin = f"{advantage(standings, found.best, found.runner_up)} as {found.runner_up.entry.host}"
    margin += equality.aside(standings, found.best, found.runner_up)
    if found.is_clear:
        return [f"{opening}, {found.best.entry.host} is the fastest: {margin}."]
    return [f"{opening}, none is shown to be ahead: {found.best.entry.host} measured {margin}."]


def _leaders(views: Sequence[CaseView], opening: str, among_untuned: bool) -> list[str]:
    won: dict[str, list[str]] = defaultdict(list)
    undecided = []
    for view in views:
        found = lead(view.standings, among_untuned)
        title = view.marked_title
        if among_untuned and not view.is_unequal and _untuned_are_unequal(view.standings):
            title += UNEQUAL
        if found and found.is_clear:
            won[found.best.entry.host].append(title)
        elif found:
            undecided.append(title)

    clauses: list[str] = []
    for framework in sorted(won, key=lambda name: len(won[name]), reverse=True):
        subject = framework if clauses else f"{framework} is the fastest"
        clauses.append(f"{subject} {_where(won[framework])}")
    if undecided:
        clauses.append(f"none is shown to be ahead {_where(undecided)}")
    if not clauses:
        return []
    return [f"{opening}, {'; '.join(clauses)}."]


def _untuned_are_unequal(standings: Standings) -> bool:
    return equality.is_unequal(standings, untuned(standings.contenders))


def _where(titles: Sequence[str]) -> str:
    if len(titles) > _MOST_NAMED:
        return f"in {len(titles)} cases"
    return f"on {listed(titles)}"


def _feeding(views: Sequence[CaseView]) -> list[str]:
    """Count the cases in which each framework kept a simulated step fed."""
    counts: Counter[str] = Counter()
    for view in views:
        contenders = view.standings.having(EntryRole.CONTENDER)
        fed = {result.entry.host for result in contenders if result.is_fed}
        for framework in dict.fromkeys(result.entry.host for result in contenders):
            counts[framework] += framework in fed
    if not counts:
        return []
    tallies = listed(f"by {framework} in {count}" for framework, count in counts.items())
    return [f"Of {counted(len(views), 'case')} with a simulated step, it was kept {feeding.TARGET} busy {tallies}."]


def _against_cursors(views: Sequence[CaseView], names_cases: bool) -> list[str]:
    """Give the range of the best framework's rate over the best raw cursor's."""
    ratios = []
    for view in views:
        standings = view.standings
        cursors = standings.having(EntryRole.RAW)
        if not cursors or standings.metric is not RATE:
            continue
        ratio = standings.compare(standings.contenders[0], cursors[0]).ratio
        if ratio:
            place = f" on {view.title}" if names_cases else ""
            place += equality.aside(standings, standings.contenders[0], cursors[0])
            ratios.append((ratio.value, words.with_interval(ratio), place))
    if not ratios:
        return []

    opening = f"Against xbench's own raw cursors ({RAW_BACKEND}), the best framework reaches"
    _, least, where_least = min(ratios)
    _, most, where_most = max(ratios)
    if len(ratios) == 1:
        return [f"{opening} {least} their rate{where_least}."]
    return [f"{opening} from {least} their rate{where_least} to {most}{where_most}."]
