"""What a reader should know before comparing a case's pipelines."""

import math
from collections.abc import Iterator

from xbench.core.words import counted, duration
from xbench.report import words
from xbench.report.findings import feeding
from xbench.report.findings.workers import unproven
from xbench.report.layout import tables
from xbench.results.metrics import RATE
from xbench.results.parts import possible_correction
from xbench.results.result import Result
from xbench.results.standings import Standings
from xbench.results.workers import sweeps

# Parallel workers that together use no more cores than this are mostly waiting.
_ONE_CORE = 1.15

# Turns lower a rate to as little as this share of what the entry delivers alone.
_LEAST_SHARE_IN_TURNS = 0.85


def remarks(standings: Standings) -> list[str]:
    if not standings.rivals:
        return []
    return [*_fewer_workers(standings), *_use_of_workers(standings), *_ranks(standings), *_starts(standings)]


def shortest_step(standings: Standings, result: Result) -> tables.Cells:
    """Give the shortest training step that an entry could feed, where the case tried no step."""
    case = standings.case
    if standings.metric is not RATE or case.has_step or standings.has_too_few_records:
        return {}
    # Each rank has a consumer of its own, and so its share of the rate.
    records_per_step = min(case.batch_size * case.ranks, result.timed[0].records or 0)
    step_s = records_per_step / result.known(RATE).value
    if result.timed[0].method == "turns":
        return {"shortest step": tables.Cell(f"{duration(_LEAST_SHARE_IN_TURNS * step_s)}–{duration(step_s)}")}
    return {"shortest step": tables.figure(step_s, duration)}


def _starts(standings: Standings) -> Iterator[str]:
    """Say whose passes are so short that their start may keep them from a verdict."""
    gains = {}
    for result in standings.rivals:
        correction = possible_correction(result, standings.case)
        if correction > 1:
            gains[result] = correction
    if gains and standings.allows_verdicts:
        yield (
            f"In a longer epoch, the start would count for less, and {words.names(gains)} could be up to "
            f"{words.times(max(gains.values()))} as fast. No verdict is given that this could change."
        )


def _fewer_workers(standings: Standings) -> Iterator[str]:
    """Say where the pipeline that is recommended for a simulated step might do with fewer workers."""
    if not standings.allows_verdicts:
        return
    recommended = feeding.cheapest_fed(standings, standings.contenders)[:1]
    for sweep in sweeps(standings, standings.contenders):
        if sweep.choice in recommended:
            yield from unproven(sweep)


def _use_of_workers(standings: Standings) -> Iterator[str]:
    # On slow storage, workers are meant to wait.
    if standings.case.is_slow:
        return
    cpus = standings.cpus
    # Ranks that share a machine share its CPUs.
    machines = (standings.machine or "").split(" + ")
    ranks_here = math.ceil(standings.case.ranks / len(machines))

    crowded = []
    idle = []
    for result in standings.rivals:
        workers = result.entry.workers or 1
        if workers == 1:
            continue
        if workers * ranks_here > cpus:
            crowded.append(result)
        elif _is_idle(standings, result, workers):
            idle.append(result)
    if crowded:
        yield f"The workers of {words.names(crowded)} outnumber the {counted(cpus, 'CPU')}."
    if idle:
        most = max(result.cores for result in idle) / standings.case.ranks
        yield f"The workers of {words.names(idle)} mostly sit idle: at most {most:.2f} cores were in use."


def _is_idle(standings: Standings, result: Result, workers: int) -> bool:
    # Workers that keep a step fed are meant to wait.
    if standings.case.has_step:
        return False
    # Workers that other programs keep off the CPUs are not idle, so that load must be known.
    if result.other_load is None:
        return False
    cores = (result.cores + result.other_load) / standings.case.ranks
    return cores <= max(_ONE_CORE, workers / 2)


def _ranks(standings: Standings) -> Iterator[str]:
    case = standings.case
    if case.ranks == 1:
        return
    sentence = f"Rates are totals over {case.ranks} ranks."
    if all(result.proof.digest for result in standings.ranked):
        times = "once" if case.epochs == 1 else f"{case.epochs} times (epochs={case.epochs})"
        sentence += f" By count and digest, each entry's ranks together delivered each record exactly {times}."
    yield sentence
