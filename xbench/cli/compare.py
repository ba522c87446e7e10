"""`xbench compare`."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xbench.cli import terminal
from xbench.errors import XbenchError

if TYPE_CHECKING:
    from xbench.results.compare import Change, Comparison, Difference, Unmatched

DRIFT = (
    "Separate runs drift: the intervals are unpaired and cover the scatter within each run, not a change in the "
    "machine between them. To settle a small difference, run both versions in the same rounds with --python."
)


def compare(
    old: Annotated[Path, typer.Argument(help="The earlier run's folder.", metavar="OLD")],
    new: Annotated[Path, typer.Argument(help="The later run's folder.", metavar="NEW")],
    fail_if_slower: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Exit 1 if an entry's rate fell by more than this, or an entry broke."),
    ] = None,
) -> None:
    """Show what changed between two runs."""
    from xbench.results import compare as comparing
    from xbench.results.folder import load

    if fail_if_slower is not None and not 0 <= fail_if_slower < 100:
        raise XbenchError(f"--fail-if-slower is {fail_if_slower:g}, but must be a percentage from 0 to under 100.")
    comparison = comparing.compare(load(old), load(new))
    _show(comparison)
    if not (comparison.changes or comparison.broken):
        raise XbenchError(
            f"{old} and {new} have no ranked entry in common, with the same settings and data. Repeat the old run "
            f"with: xbench matrix --study {old / 'study.toml'}"
        )
    terminal.warn(DRIFT)
    if fail_if_slower is not None and not _passes(comparison, fail_if_slower):
        raise typer.Exit(1)


def _show(comparison: "Comparison") -> None:
    _show_differences(comparison.differences)
    _show_changes(comparison.changes)
    _show_unmatched(comparison.unmatched)
    _show_verdicts(comparison.changes)


def _show_differences(differences: Sequence["Difference"]) -> None:
    if not differences:
        terminal.say("Both runs record the same kind of machine and the same versions.")
        return
    rows = [(difference.what, difference.old, difference.new) for difference in differences]
    terminal.table(["what differs", "old", "new"], rows)


def _show_changes(changes: Sequence["Change"]) -> None:
    from xbench.report import words

    figures = ["old records/s", "new records/s", "new/old (95% interval)"]
    for case, changes_in_case in groupby(changes, attrgetter("case")):
        rows = []
        for change in changes_in_case:
            ratio = words.with_interval(change.ratio, words.ratio)
            rows.append((change.entry, words.rate(change.old_rate), words.rate(change.new_rate), ratio, change.verdict))
        terminal.section(f"{case}")
        terminal.table(["entry", *figures, "verdict"], rows, right=figures)


def _show_unmatched(unmatched: Sequence["Unmatched"]) -> None:
    if unmatched:
        terminal.section("Not compared")
    for each in unmatched:
        name = f"{each.case}, {each.entry}" if each.entry else each.case
        terminal.say(f"  {name}: {each.reason}")


def _show_verdicts(changes: Sequence["Change"]) -> None:
    from xbench.report import words
    from xbench.results.statistics import LEAST_ROUNDS

    if not changes:
        return
    verdicts = Counter(change.verdict for change in changes)
    sentence = f"In the new run: {words.tally(verdicts.most_common())}."
    if any(change.ratio.samples < LEAST_ROUNDS for change in changes):
        sentence += f" A verdict needs {LEAST_ROUNDS} rounds in both runs."
    terminal.section(f"{sentence}", None)


def _passes(comparison: "Comparison", percent: float) -> bool:
    regressions = comparison.regressions(percent)
    for change in comparison.changes:
        if change in regressions:
            terminal.say(f"Regression: {_slowdown(change)}.", "red")
        elif change.looks_slower(percent):
            terminal.warn(f"Not counted, as its interval includes 1: {_slowdown(change)}. More --rounds would tell.")
    for each in comparison.broken:
        terminal.say(f"Regression: {each.case}, {each.entry} {each.reason}.", "red")
    if regressions or comparison.broken:
        return False
    terminal.say(f"No entry was shown to be more than {percent:g}% slower.")
    return True


def _slowdown(change: "Change") -> str:
    return f"{change.case}, {change.entry} measured {1 - change.ratio.value:.1%} slower"
