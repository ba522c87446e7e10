"""Reasons to doubt a case's figures, each with what to do about it."""

from collections.abc import Sequence

from xbench.report.findings import loaders
from xbench.report.findings.standings import RATE, UTILISATION, Row, Standings, best_first, best_of_each_backend, names
from xbench.results import statistics
from xbench.results.statistics import LEAST_RECORDS, LEAST_ROUNDS, Estimate

MAX_START_UP_SHARE = 0.5
# Stricter for a backend's best entry, on which the headline rests.
MAX_START_UP_SHARE_OF_BEST = 0.25
MAX_OTHER_CORES = 0.2
MAX_SUGGESTED_ROUNDS = 200
# For each core in use. A fault takes from under 1 µs to over 5 µs, on a virtual machine.
MAX_PAGE_FAULTS_PER_S = 75_000
# An interval within this factor is tight. If it gives no verdict, that is because the entries are close.
WIDE_INTERVAL = 1.15
# A leader shuffles far less than a rival if its mixing is under half of the rival's, and this much lower.
MAX_MIXING_GAP = 0.2


def case_cautions(standings: Standings) -> list[str]:
    if not standings.ranked:
        return []
    cautions = _unfinished(standings) + _too_few_rounds(standings) + on_whole_case(standings)
    return cautions + _on_entries(standings, standings.rivals)


def on_whole_case(standings: Standings) -> list[str]:
    """Those that put all of its figures in doubt."""
    if not standings.ranked:
        return []
    cautions = []
    for check in (loaders.cautions, _false_verdicts, _too_few_records, _other_load):
        cautions += check(standings)
    return cautions


def on_quoted_entries(standings: Standings) -> list[str]:
    """Those about a backend's best entry, or a framework's best stock one."""
    if not standings.ranked:
        return []
    quoted = [*standings.best_entries().values(), *best_of_each_backend(standings.stock, standings.metric).values()]
    return _on_entries(standings, [row for row in standings.rivals if row in quoted])


def _on_entries(standings: Standings, rows: Sequence[Row]) -> list[str]:
    cautions = _unequal_mixing(standings)
    for check in (_cached_epochs, _start_up, _page_faults, _wide_intervals):
        cautions += check(standings, rows)
    return cautions


def _unfinished(standings: Standings) -> list[str]:
    done = min(row.rounds for row in standings.ranked)
    planned = standings.manifest.rounds
    if done >= planned:
        return []
    return [f"Only {done} of {planned} rounds finished. Go on with --resume."]


def _false_verdicts(standings: Standings) -> list[str]:
    cautions = []
    for row in standings.ranked:
        verdict = row.text("control_verdict")
        if verdict in ("faster", "slower"):
            cautions.append(
                f"The control was called {verdict} than its identical twin, so other verdicts in this case may be "
                "false too. Repeat the run on a quieter machine."
            )
    return cautions


def _unequal_mixing(standings: Standings) -> list[str]:
    best = best_of_each_backend(standings.adoptable, standings.metric).values()
    known = [row for row in best if row.get("mixing") is not None]
    if not standings.case.settings.get("shuffle") or len(known) < 2:
        return []
    leader, *others = known
    rival = max(others, key=lambda row: row["mixing"])
    if leader["mixing"] >= min(rival["mixing"] / 2, rival["mixing"] - MAX_MIXING_GAP):
        return []
    return [
        f"{leader.name} shuffles far less than {rival.name}, which is less work: its mixing is "
        f"{leader['mixing']:.2f} against {rival['mixing']:.2f}. Compare entries of like mixing."
    ]


def _cached_epochs(standings: Standings, rows: Sequence[Row]) -> list[str]:
    caching = [row for row in rows if row.measured.proof and row.measured.proof.repeatable is False]
    if standings.case.epochs == 1 or not caching:
        return []
    return [
        f"The later epochs of {names(caching)} seem to come from memory, which data larger than memory would not "
        "allow. Compare with epochs=1."
    ]


def _start_up(standings: Standings, rows: Sequence[Row]) -> list[str]:
    # There, start-up is the very thing measured, or is paid in each of the user's real epochs.
    if standings.ranks_by_first_batch or standings.is_of_loaders:
        return []
    remedy = "Raise --set records=N" if standings.case.data is None else "Measure on more data"

    slow = [row for row in rows if _start_up_share(row) > MAX_START_UP_SHARE]
    if slow:
        worst = max(map(_start_up_share, slow))
        return [
            f"A pass is mostly start-up for {names(slow)}: up to {worst:.0%} of it goes by before the "
            f"first batch, so the rate says little about a long epoch. {remedy}."
        ]

    leaders = best_of_each_backend(standings.rivals, RATE).values()
    slow = [row for row in leaders if _start_up_share(row) > MAX_START_UP_SHARE_OF_BEST]
    if slow and len(leaders) > 1:
        worst = max(map(_start_up_share, slow))
        return [
            f"For {names(slow)}, up to {worst:.0%} of a pass goes by before the "
            f"first batch, so a long epoch may compare the backends differently. {remedy}."
        ]
    return []


def _start_up_share(row: Row) -> float:
    """Of the rate. It is next to nothing in a repeated pass, and where it was measured apart."""
    if any(trial.pass_s for trial in row.measured.timed):
        return 0
    pilots = [trial.pilot for trial in row.measured.trials if trial.pilot]
    if pilots and pilots[-1].most_repeats > 1:
        return 0
    return min(1, row["pass_start_s"] / row["pass_s"])


def _page_faults(standings: Standings, rows: Sequence[Row]) -> list[str]:
    if standings.case.settings.get("allocator") == "retain":
        return []
    if all("MALLOC_TRIM_THRESHOLD_" in machine.variables for machine in standings.manifest.machines):
        return []
    faulting = [row for row in rows if _faults_often(row)]
    if not faulting:
        return []
    worst = max(row["page_faults_per_s"] for row in faulting)
    return [
        f"Fresh memory may slow {names(faulting)}: up to {worst:,.0f} page faults "
        "a second. glibc may be returning each batch to the kernel, which depends on the heap's layout and can cost "
        f"up to 4×. To see how much it costs here, compare with --set allocator=retain."
    ]


def _faults_often(row: Row) -> bool:
    return row["page_faults_per_s"] > MAX_PAGE_FAULTS_PER_S * max(1, row["cores"])


def _too_few_records(standings: Standings) -> list[str]:
    if len(standings.rivals) < 2 or not standings.has_too_few_records:
        return []
    return [f"Verdicts need at least {LEAST_RECORDS} records, since a pass over fewer is all start and end."]


def _too_few_rounds(standings: Standings) -> list[str]:
    if len(standings.rivals) < 2 or standings.has_too_few_records or standings.manifest.rounds >= LEAST_ROUNDS:
        return []
    return [f"Verdicts need at least {LEAST_ROUNDS} rounds. Use --rounds {LEAST_ROUNDS} or more."]


def _wide_intervals(standings: Standings, rows: Sequence[Row]) -> list[str]:
    if len(standings.rivals) < 2 or standings.too_little or standings.metric is UTILISATION:
        return []
    # A local reference wins nothing, so it needs no verdict.
    contending = [row for row in rows if not standings.is_reference(row)]
    needed = {row: rounds for row, rounds in _rounds_needed(standings).items() if row in contending}
    if not needed:
        return []
    feasible = [rounds for rounds in needed.values() if rounds]
    if feasible:
        which = "that" if len(feasible) == len(needed) else f"{len(feasible)} of the {len(needed)}"
        remedy = f"If the estimates and the scatter hold, --rounds {max(feasible)} would settle {which}."
    else:
        remedy = f"Even --rounds {MAX_SUGGESTED_ROUNDS} may not settle that; try a quieter machine, or accept a tie."
    return [f"The intervals are too wide for a verdict on {names(needed)}. {remedy}"]


def _rounds_needed(standings: Standings) -> dict[Row, int | None]:
    """For each entry that lacks a verdict against the best, or against the baseline. None: too many to suggest."""
    rows = best_first(standings.contenders or standings.rivals, standings.metric)
    best, *others = rows or standings.rivals
    needed: dict[Row, int | None] = {}
    for row in others:
        gap = standings.gap(row, best, standings.metric)
        if gap.ratio and gap.verdict == "inconclusive" and _is_wide(gap.ratio):
            needed[row] = statistics.rounds_needed(gap.ratio, standings.family, MAX_SUGGESTED_ROUNDS)
    for row in standings.rivals:
        if row.verdict == "inconclusive" and row not in needed and _is_wide(row.estimate("ratio")):
            rounds = int(row["rounds_needed"])
            needed[row] = rounds if 0 < rounds <= MAX_SUGGESTED_ROUNDS else None
    return needed


def _is_wide(ratio: Estimate) -> bool:
    return ratio.high > WIDE_INTERVAL * ratio.value


def _other_load(standings: Standings) -> list[str]:
    loads = [row["other_load"] for row in standings.ranked if row.get("other_load") is not None]
    if not loads:
        return []
    mean_load = sum(loads) / len(loads)
    if mean_load <= MAX_OTHER_CORES:
        return []
    return [
        f"Other programs or virtual machines used {mean_load:.1f} cores during the timings, which can hurt "
        "parallel entries most. Stop them, or use a quieter machine, and repeat the run."
    ]
