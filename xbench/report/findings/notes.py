"""What a reader should know of how a case's figures came about."""

import math

from xbench.report import words
from xbench.report.findings.standings import Row, Standings, best_of_each_backend, names

# Parallel workers that together use no more cores than this are mostly waiting.
_ONE_CORE = 1.15


def meaning_of_rates(standings: Standings) -> list[str]:
    windowed = [row for row in standings.ranked if row.text("measured") == "window"]
    if standings.is_of_a_long_epoch:
        return ["Rates are those of a long epoch, unless a caution says otherwise; the first batch is timed apart."]
    if not windowed:
        return []
    whose = "every entry" if len(windowed) == len(standings.ranked) else names(windowed)
    return [f"Rates are over one whole pass, estimated from a window of it for {whose}."]


def extent_of_proof(standings: Standings) -> list[str]:
    """Nothing where every record was proven."""
    proofs = {row: row.measured.proof for row in standings.ranked}
    partial = {row: proof for row, proof in proofs.items() if proof and proof.slice_records}
    if not partial:
        return []
    whose = "every entry" if len(partial) == len(proofs) else names(partial)
    least = min(partial.values(), key=lambda proof: proof.checked_records or 0)
    return [
        f"The proof was bounded for {whose}: exact on a slice of {least.slice_records:,} records, and the first "
        f"{least.checked_records:,} or more of a pass's {least.records:,} were the dataset's, with none repeated. "
        "--preset publish proves them all."
    ]


def use_of_workers(standings: Standings) -> list[str]:
    parallel = [row for row in standings.rivals if (row.entry.workers or 1) > 1]
    cpus = min((machine.cpus_used for machine in standings.manifest.machines), default=0)
    # Ranks that share a machine share its CPUs.
    machines = len(standings.machine.split(" + "))
    ranks_here = math.ceil(standings.case.ranks / machines)

    sentences = []
    crowded = [row for row in parallel if (row.entry.workers or 1) * ranks_here > cpus]
    if crowded:
        sentences.append(f"The workers of {names(crowded)} outnumber the {words.count(cpus, 'CPU')}.")
    idle = [row for row in parallel if row not in crowded and _is_idle(row, standings)]
    if idle:
        most = max(row["cores"] for row in idle) / standings.case.ranks
        sentences.append(f"The workers of {names(idle)} mostly sit idle: at most {most:.2f} cores were in use.")
    return sentences


def _is_idle(row: Row, standings: Standings) -> bool:
    # Workers that keep a step fed are meant to wait.
    if standings.case.has_step:
        return False
    # Workers that other programs keep off the CPUs are not idle, so that load must be known.
    if row.get("other_load") is None:
        return False
    cores = (row["cores"] + row["other_load"]) / standings.case.ranks
    return cores <= max(_ONE_CORE, (row.entry.workers or 1) / 2)


def copies(standings: Standings) -> list[str]:
    """Arrow's text and lists can be handed over as they were decoded, while a tensor of them must be built."""
    best = best_of_each_backend(standings.rivals, standings.metric).values()
    in_arrow = [row for row in best if "Arrow" in row.text("containers")]
    others = [row for row in best if row not in in_arrow]
    if not in_arrow or not others:
        return []
    return [
        f"Some columns stay in Arrow arrays with {names(in_arrow)}, but are converted with {names(others)}, which is "
        "more work."
    ]


def mixing(standings: Standings) -> list[str]:
    """Shuffling costs time, so a leader that shuffles less than its rivals has an advantage."""
    known = [row for row in standings.rivals if row.get("mixing") is not None]
    if not standings.case.settings.get("shuffle") or len(known) < 2:
        return []
    least = min(known, key=lambda row: row["mixing"])
    most = max(known, key=lambda row: row["mixing"])
    sentence = (
        f"Mixing, from 0 for file order to 1 for a full shuffle, ranges from {least['mixing']:.2f} ({least.name}) to "
        f"{most['mixing']:.2f} ({most.name})"
    )
    leader = known[0]
    if leader not in (least, most):
        sentence += f"; {leader.name} has {leader['mixing']:.2f}"
    return [f"{sentence}."]
