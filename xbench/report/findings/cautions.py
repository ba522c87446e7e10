"""Reasons to doubt a case's figures, each with what to do about it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from xbench.report import words
from xbench.report.findings import extent
from xbench.results.metrics import UTILISATION
from xbench.results.result import EntryRole, Result, best_first, best_of_each_backend, untuned
from xbench.results.standings import Comparison, Standings
from xbench.results.statistics import LEAST_RECORDS, LEAST_ROUNDS, MARGIN

# Other load matters once it takes this many cores, and enough of the CPUs to change a verdict.
_MAX_OTHER_CORES = 0.2
_MAX_SUGGESTED_ROUNDS = 200
# The limit is for each core in use. A fault takes from under 1 µs to over 5 µs, on a virtual machine.
_MAX_PAGE_FAULTS_PER_S = 75_000
# An interval within this factor is tight. If it gives no verdict, that is because the entries are close.
_WIDE_INTERVAL = 1.15


@dataclass(frozen=True)
class Caution:
    # The topic is a few words, by which the first screen refers to it.
    topic: str
    text: str
    # A caution that names no results puts all of its case's figures in doubt.
    about: Sequence[Result] = ()


def cautions(standings: Standings) -> list[Caution]:
    """Return the cautions that any case may have, the gravest first."""
    checks = (
        *(_unfinished, _too_little, _doubted_storage, _doubted_parts),
        *(_false_verdicts, _other_load, _page_faults, _wide_intervals),
    )
    found: list[Caution] = []
    for check in checks:
        found += check(standings)
    return found


def bears_on_headline(caution: Caution, standings: Standings) -> bool:
    """Tell whether a caution is about a whole case, a backend's best entry, or a framework's best untuned one."""
    plain = untuned(standings.contenders)
    quoted = [*standings.best_of_each_backend().values(), *best_of_each_backend(plain, standings.metric).values()]
    return not caution.about or any(result in quoted for result in caution.about)


def _unfinished(standings: Standings) -> Iterator[Caution]:
    planned = standings.planned_rounds
    sound = [result for result in standings.results if not result.failure]
    done = min((result.rounds for result in sound), default=planned)
    if done < planned:
        yield Caution("unfinished rounds", f"Only {done} of {planned} rounds finished. Go on with --resume.")


def _too_little(standings: Standings) -> Iterator[Caution]:
    if len(standings.rivals) < 2:
        return
    if standings.has_too_few_records:
        text = f"Verdicts need at least {LEAST_RECORDS} records, since a pass over fewer is all start and end."
        yield Caution("too few records", text)
    elif standings.planned_rounds < standings.least_rounds:
        text = f"Verdicts need at least {LEAST_ROUNDS} rounds, so this is a first look. Use --rounds {LEAST_ROUNDS}."
        yield Caution("too few rounds", text)


def _doubted_storage(standings: Standings) -> Iterator[Caution]:
    by_cause = defaultdict(list)
    for doubt in standings.doubts(standings.rivals):
        if doubt.is_of_storage:
            by_cause[doubt.cause].append(doubt)
    for doubts in by_cause.values():
        text = f"Some figures are not those of the stated storage: {extent.doubted(doubts)}. {extent.remedy(doubts[0])}"
        yield Caution("the emulated storage", text, [doubt.result for doubt in doubts])


def _doubted_parts(standings: Standings) -> Iterator[Caution]:
    doubts = standings.doubts(standings.rivals, standings.metric)
    doubted = [doubt.result for doubt in doubts if not doubt.is_of_storage]
    if doubted:
        text = (
            f"The rate of {words.names(doubted)} is extended from a part that can't stand for the rest, and may be "
            "far off. Raise --pass-seconds until a whole epoch fits."
        )
        yield Caution("too short a part", text, doubted)


def _false_verdicts(standings: Standings) -> Iterator[Caution]:
    for control in standings.having(EntryRole.CONTROL):
        comparison = standings.against_twin(control)
        if comparison and comparison.verdict in ("faster", "slower"):
            yield Caution(
                "a false verdict on the control",
                f"The control was called {comparison.verdict} than its identical twin, so other verdicts in this "
                "case may be false too. Repeat the run on a quieter machine.",
            )


def _other_load(standings: Standings) -> Iterator[Caution]:
    loads = [result.other_load for result in standings.ranked if result.other_load is not None]
    if loads and fmean(loads) > max(_MAX_OTHER_CORES, MARGIN * standings.cpus):
        yield Caution(
            "load from other programs",
            f"Other programs or virtual machines used {fmean(loads):.1f} cores during the timings, which can hurt "
            "parallel entries most. Stop them, or use a quieter machine, and repeat the run.",
        )


def _page_faults(standings: Standings) -> Iterator[Caution]:
    if standings.case.settings.get("allocator") == "retain":
        return
    if all("MALLOC_TRIM_THRESHOLD_" in machine.variables for machine in standings.manifest.machines):
        return
    faulting = {}
    for result in standings.rivals:
        faults = result.page_faults_per_s
        if faults and faults > _MAX_PAGE_FAULTS_PER_S * max(1, result.cores):
            faulting[result] = faults
    if faulting:
        yield Caution(
            "page faults",
            f"Fresh memory may slow {words.names(faulting)}: up to {max(faulting.values()):,.0f} page faults a "
            "second. glibc may be returning each batch to the kernel, which depends on the heap's layout and can "
            "cost up to 4×. To see how much it costs here, compare with --set allocator=retain.",
            list(faulting),
        )


def _wide_intervals(standings: Standings) -> Iterator[Caution]:
    if not standings.allows_verdicts or standings.metric is UTILISATION:
        return
    # No number of rounds would settle a rate whose timed part is in doubt.
    if standings.doubts(standings.rivals):
        return
    undecided = _undecided(standings)
    if not undecided:
        return
    feasible = []
    for comparison in undecided.values():
        if comparison.rounds_needed and comparison.rounds_needed <= _MAX_SUGGESTED_ROUNDS:
            feasible.append(comparison.rounds_needed)
    if feasible:
        which = "that" if len(feasible) == len(undecided) else f"{len(feasible)} of the {len(undecided)}"
        remedy = f"If the estimates and the scatter hold, --rounds {max(feasible)} would settle {which}."
    else:
        remedy = f"Even --rounds {_MAX_SUGGESTED_ROUNDS} may not settle that; try a quieter machine, or accept a tie."
    text = f"The intervals are too wide for a verdict on {words.names(undecided)}. {remedy}"
    yield Caution("wide intervals", text, list(undecided))


def _undecided(standings: Standings) -> dict[Result, Comparison]:
    """Find the results whose interval is too wide for a verdict against the best, or else against the baseline."""
    # A local reference wins nothing, so it needs no verdict.
    results = best_first(standings.having(EntryRole.CONTENDER, EntryRole.RAW), standings.metric)
    undecided = {}
    for result in results:
        comparisons = [standings.against_baseline(result)]
        if result is not results[0]:
            comparisons.insert(0, standings.compare(result, results[0], standings.metric))
        too_wide = list(filter(_is_too_wide, comparisons))
        if too_wide:
            undecided[result] = too_wide[0]
    return undecided


def _is_too_wide(comparison: Comparison) -> bool:
    if comparison.ratio is None or comparison.verdict != "inconclusive" or comparison.is_withheld:
        return False
    return comparison.ratio.high > _WIDE_INTERVAL * comparison.ratio.value
