"""Reasons to doubt a case's figures, each with what to do about it."""

from xbench.report.standings import RATE, UTILISATION, Standings, best_of_each_backend, names, order
from xbench.results import statistics
from xbench.results.model import Case
from xbench.results.run import Run

START_UP_SHARE = 0.5
# For a backend's best entry, on which the headline rests.
TELLING_START_UP_SHARE = 0.25
OTHER_CORES = 0.2
MOST_ROUNDS = 200
# For each core in use. A fault takes from under 1 µs to over 5 µs, on a virtual machine.
PAGE_FAULTS_PER_S = 75_000
# Without the last, glibc would still give back the heaps of TensorFlow's threads.
KEEP_THE_HEAP = {"MALLOC_TRIM_THRESHOLD_": 2**30, "MALLOC_MMAP_THRESHOLD_": 2**25, "MALLOC_ARENA_MAX": 1}


def case_cautions(run: Run, case: Case) -> list[str]:
    return cautions(Standings(run, case))


def cautions(case: Standings) -> list[str]:
    if not case.ranked:
        return []
    checks = _unfinished, _false_verdicts, _start_up, _fresh_memory, _wide_intervals, _other_load
    return [text for check in checks for text in check(case)]


def _unfinished(case: Standings) -> list[str]:
    done, planned = min(row.rounds for row in case.ranked), case.manifest.rounds
    return [f"Only {done} of {planned} rounds finished. Go on with --resume."] if done < planned else []


def _false_verdicts(case: Standings) -> list[str]:
    return [
        f"The control was called {row.text('control_verdict')} than its identical twin, so other verdicts in this "
        "case may be false too. Repeat the run on a quieter machine."
        for row in case.ranked
        if row.text("control_verdict") in ("faster", "slower")
    ]


def _start_up(case: Standings) -> list[str]:
    # In a listing, the wait for the first name is the very thing measured.
    if case.lists_names:
        return []
    shares = {row: min(1, row["pass_start_s"] / row["pass_s"]) for row in case.rivals}
    cure = "Raise --set records=N" if case.case.data is None else "Measure on more data"
    if rows := [row for row in shares if shares[row] > START_UP_SHARE]:
        return [
            f"A pass is mostly start-up for {names(rows)}: up to {max(shares.values()):.0%} of it goes by before the "
            f"first batch, so the rate says little about a long epoch. {cure}."
        ]
    best = best_of_each_backend(case.rivals, RATE).values()
    if len(best) > 1 and (rows := [row for row in best if shares[row] > TELLING_START_UP_SHARE]):
        return [
            f"For {names(rows)}, up to {max(shares[row] for row in rows):.0%} of a pass goes by before the "
            f"first batch, so a long epoch may compare the backends differently. {cure}."
        ]
    return []


def _fresh_memory(case: Standings) -> list[str]:
    rows = [row for row in case.rivals if row["page_faults_per_s"] > PAGE_FAULTS_PER_S * max(1, row["cores"])]
    if not rows or all(KEEP_THE_HEAP.keys() <= machine.variables.keys() for machine in case.manifest.machines):
        return []
    variables = " ".join(f"{name}={value}" for name, value in KEEP_THE_HEAP.items())
    return [
        f"Fresh memory may slow {names(rows)}: up to {max(row['page_faults_per_s'] for row in rows):,.0f} page faults "
        "a second. glibc may be returning each batch to the kernel, which depends on the heap's layout and can cost "
        f"up to 4×. To see how much it costs here, run again with {variables} in the environment."
    ]


def _wide_intervals(case: Standings) -> list[str]:
    if len(case.rivals) < 2:
        return []
    least = statistics.LEAST_ROUNDS
    if case.manifest.rounds < least:
        return [f"Verdicts need at least {least} rounds. Use --rounds {least} or more."]
    if case.rivals[0].rounds < least or case.measure is UTILISATION:
        return []
    best, *others = order(case.contenders or case.rivals, case.measure) or case.rivals
    gaps = {row: case.gap(row, best, case.measure) for row in others}
    needs = {
        row: statistics.rounds_needed(gap.ratio, case.comparisons, MOST_ROUNDS)
        for row, gap in gaps.items()
        if gap.ratio and gap.verdict == "inconclusive"
    }
    for row in case.rivals:
        if row.text("verdict") == "inconclusive" and (case.measure is RATE or row not in needs):
            needed = int(row["rounds_needed"])
            needs.setdefault(row, needed if 0 < needed <= MOST_ROUNDS else None)
    if not needs:
        return []
    settled = [rounds for rounds in needs.values() if rounds]
    if settled:
        which = "that" if len(settled) == len(needs) else f"{len(settled)} of the {len(needs)}"
        cure = f"If the estimates and the scatter hold, --rounds {max(settled)} would settle {which}."
    else:
        cure = f"Even --rounds {MOST_ROUNDS} may not settle that; try a quieter machine, or accept a tie."
    return [f"The intervals are too wide for a verdict on {names(needs)}. {cure}"]


def _other_load(case: Standings) -> list[str]:
    loads = [load for row in case.ranked if (load := row.get("other_load")) is not None]
    if not loads or (load := sum(loads) / len(loads)) <= OTHER_CORES:
        return []
    return [
        f"Other programs used {load:.1f} cores during the timings, which can hurt parallel entries most. "
        "Stop them and repeat the run."
    ]
