"""Comparisons of chosen entries, in one case or across two, and what they add up to."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations

from xbench.report import words
from xbench.report.document import Table
from xbench.report.ranking import WITHIN
from xbench.report.standings import RATE, Gap, Measure, Row, Standings
from xbench.results import statistics
from xbench.scenarios.settings import spell


@dataclass(frozen=True)
class Duel:
    where: str
    one: Row
    other: Row
    gap: Gap
    # What the sentences call the two sides.
    subject: str
    against: str


def pipeline(row: Row) -> str:
    return f"{row.entry.backend}/{row.entry.pipeline}"


def within(cases: Sequence[Standings], challengers: Sequence[str], reference: str) -> list[Duel]:
    """Each entry of the challenging pipelines against the reference pipeline's best, in the same rounds."""
    found = []
    for case in cases:
        rows = [row for row in case.rivals if pipeline(row) in challengers]
        for row in sorted(rows, key=lambda row: (challengers.index(pipeline(row)), row.entry.workers or 0)):
            others = [r for r in case.rivals if pipeline(r) == reference and r.entry.host == row.entry.host]
            if others:
                found.append(Duel(_where(case, cases), row, others[0], case.gap(row, others[0]), row.name, reference))
    return found


def across(cases: Sequence[Standings], setting: str, measure: Measure, wanted: Callable[[Row], bool]) -> list[Duel]:
    """The same entry in two cases that differ in one setting: a higher number, or false, against the other."""
    matches = []
    for case, base in permutations(cases, 2):
        ours, theirs = case.case.settings, base.case.settings
        differing = {name for name in ours | theirs if ours.get(name) != theirs.get(name)}
        if differing != {setting} or case.machine != base.machine or setting not in ours.keys() & theirs.keys():
            continue
        if ours[setting] is False or (ours[setting] is not True and float(ours[setting]) > float(theirs[setting])):
            twins = {row.name: row for row in base.rivals if wanted(row) and row.get(measure.column)}
            rows = [row for row in case.rivals if row.name in twins and row.get(measure.column)]
            matches += [(case, base, row, twins[row.name]) for row in sorted(rows, key=lambda row: row.name)]
    found = []
    for case, base, one, other in matches:
        samples = [list(row.measured.by_round(measure.of_trial).values()) for row in (one, other)]
        top, bottom = reversed(samples) if measure.less_is_better else samples
        ratio = statistics.unpaired_ratio(top, bottom, len(matches))
        subject, against = (f"{setting}={spell(each.case.settings[setting])}" for each in (case, base))
        found.append(Duel(_where(case, cases), one, other, Gap(ratio, statistics.verdict(ratio)), subject, against))
    return found


def tallies(duels: Sequence[Duel]) -> list[str]:
    """A sentence for each pair of sides, counting its verdicts."""
    groups: dict[tuple[str, str], dict[str, list[Duel]]] = defaultdict(lambda: defaultdict(list))
    for duel in duels:
        groups[duel.subject, duel.against][duel.gap.verdict].append(duel)
    outcomes = {
        "faster": "faster",
        "slower": "slower",
        "equivalent": WITHIN,
        "inconclusive": "not shown to be faster or slower",
    }
    sentences = []
    for (subject, against), verdicts in groups.items():
        total = sum(map(len, verdicts.values()))
        parts = []
        for verdict, outcome in outcomes.items():
            if own := verdicts.get(verdict):
                share = f" in {len(own)} of {total} comparisons" if total > 1 else ""
                parts.append(outcome + share + (f", at {_range(own)} the rate" if outcome == verdict else ""))
        sentences.append(f"Against {against}, {subject} was {'; '.join(parts)}.")
    return sentences


def table(duels: Sequence[Duel]) -> Table:
    rows = [
        [
            duel.where,
            duel.one.name,
            words.rate(duel.one[RATE.column]),
            duel.against if duel.one.name == duel.other.name else duel.other.name,
            words.rate(duel.other[RATE.column]),
            duel.gap.spelled(),
            duel.gap.verdict,
        ]
        for duel in duels
    ]
    return Table(["case", "entry", "records/s", "against", "records/s", "ratio", "verdict"], rows, (2, 4, 5))


def _range(duels: Sequence[Duel]) -> str:
    ratios = sorted(duel.gap.ratio.value for duel in duels if duel.gap.ratio)
    low, high = words.times(ratios[0]), words.times(ratios[-1])
    return low if low == high else f"{low} to {high}"


def _where(case: Standings, cases: Sequence[Standings]) -> str:
    """The settings that tell it from the others, defaults too, which its name leaves out."""
    parts = [set(each.case.name.split()) for each in cases]
    telling = {part.partition("=")[0] for part in set.union(*parts) - set.intersection(*parts)}
    own = [f"{name}={spell(value)}" for name, value in case.case.settings.items() if name in telling]
    where = f" on {case.machine}" if len(case.manifest.machines) > 1 else ""
    return (" ".join(own) or case.case.name) + where
