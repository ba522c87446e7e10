"""`xbench compare`."""

from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xbench.cli import terminal
from xbench.errors import XbenchError

if TYPE_CHECKING:
    from xbench.results.compare import Change, Comparison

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
    found = comparing.compare(load(old), load(new))
    _show(found)
    if not (found.changes or found.broken):
        raise XbenchError(
            f"{old} and {new} have no ranked entry in common, with the same settings and data. Repeat the old run "
            f"with: xbench matrix --study {old / 'study.toml'}"
        )
    terminal.warn(DRIFT)
    if fail_if_slower is not None and not _passes(found, fail_if_slower):
        raise typer.Exit(1)


def _show(found: "Comparison") -> None:
    from xbench.report import words
    from xbench.results.statistics import LEAST_ROUNDS

    if found.differences:
        terminal.table(["what differs", "old", "new"], [(each.what, each.old, each.new) for each in found.differences])
    else:
        terminal.say("Both runs record the same kind of machine and the same versions.")
    headers = ["entry", "old records/s", "new records/s", "new/old (95% interval)", "verdict"]
    for case, changes in groupby(found.changes, lambda change: change.case):
        terminal.say(f"\n{case}", "bold")
        rows = [
            (c.entry, words.rate(c.old_rate), words.rate(c.new_rate), words.spread(c.ratio, words.ratio), c.verdict)
            for c in changes
        ]
        terminal.table(headers, rows, right=headers[1:4])
    if found.unmatched:
        terminal.say("\nNot compared", "bold")
    for each in found.unmatched:
        terminal.say(f"  {', '.join(filter(None, [each.case, each.entry]))}: {each.reason}")
    if verdicts := Counter(change.verdict for change in found.changes):
        tally = words.listing(f"{amount} {verdict}" for verdict, amount in verdicts.most_common())
        few = any(change.ratio.samples < LEAST_ROUNDS for change in found.changes)
        hint = f" A verdict needs {LEAST_ROUNDS} rounds in both runs." if few else ""
        terminal.say(f"\nIn the new run: {tally}.{hint}")


def _passes(found: "Comparison", percent: float) -> bool:
    regressions = found.regressions(percent)
    for change in found.changes:
        if change in regressions:
            terminal.say(f"Regression: {_fall(change)}.", "red")
        elif change.looks_slower(percent):
            terminal.warn(f"Not counted, as its interval includes 1: {_fall(change)}. More --rounds would tell.")
    for each in found.broken:
        terminal.say(f"Regression: {each.case}, {each.entry} {each.reason}.", "red")
    if regressions or found.broken:
        return False
    terminal.say(f"No entry was shown to be more than {percent:g}% slower.")
    return True


def _fall(change: "Change") -> str:
    return f"{change.case}, {change.entry} measured {1 - change.ratio.value:.1%} slower"
