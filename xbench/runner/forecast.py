"""How long a plan will take, by arithmetic on its entries."""

from collections.abc import Sequence
from dataclasses import dataclass

from xbench.core import linux
from xbench.results.model import Case
from xbench.study.model import Study
from xbench.trial.timing import FEW_CPUS, SETTLING_S, WARM_UP_S

# These are typical of a 2-core machine: an entry's proofs and pilot, and starting and ending one of its trials.
SETUP_S = 1.0
OVERHEAD_S = 0.2
# Only a pilot shows which entries keep several threads busy, and so get a longer warm-up. About this share do.
_THREADED_SHARE = 0.5
_IMPORT_S = 8
_REPORT_S = 1.5
_REPORT_S_PER_CASE = 0.4


@dataclass(frozen=True)
class Forecast:
    plan: list[Case]
    # The data that is still to be generated needs this much disk.
    disk_bytes: int
    # The run takes about the first of these if its passes are short, and the second if they all reach their limit.
    seconds: float
    most_seconds: float


def forecast_of(study: Study, plan: list[Case], disk_bytes: int, machines: int) -> Forecast:
    seconds = _IMPORT_S + measuring_s(study, plan, machines) + report_s(plan)
    seconds += _warm_ups_s(study, plan) / machines
    long_passes_s = 0.0
    for case in plan:
        if not case.stands_for_a_long_epoch:
            rounds = study.rounds_for(study.pass_seconds, study.pass_seconds)
            long_passes_s += runnable(case) * (rounds + 2) * study.pass_seconds
    if study.budget:
        return Forecast(plan, disk_bytes, study.budget, study.budget)
    return Forecast(plan, disk_bytes, seconds, seconds + long_passes_s / machines)


def _warm_ups_s(study: Study, plan: Sequence[Case]) -> float:
    """Estimate the warm-ups that come before the stretches of the pilot and of each round."""
    warm_up_s = min(study.seconds, WARM_UP_S)
    if study.seconds and (study.cpus or len(linux.usable_cpus())) > FEW_CPUS:
        warm_up_s += _THREADED_SHARE * SETTLING_S
    entries = sum(runnable(case) for case in plan if case.stands_for_a_long_epoch)
    return entries * (study.rounds + 1) * warm_up_s


def measuring_s(study: Study, plan: Sequence[Case], machines: int) -> float:
    """Estimate the time for these cases' proofs, pilots and rounds, if their passes are short."""
    cases_s = []
    for case in plan:
        # However brief a trial, it has a few steps.
        overhead_s = case.ranks * OVERHEAD_S + 4 * case.step_ms / 1000
        round_s = timed_s(study, case) + runnable(case) * overhead_s
        cases_s.append(runnable(case) * SETUP_S + study.rounds * round_s)
    return max(sum(cases_s) / machines, max(cases_s, default=0))


def timed_s(study: Study, case: Case) -> float:
    """Estimate the timed work in one round. Each backend has one or two entries that get the longer time."""
    backends = len({entry.host for entry in case.entries if entry.status == "ok"})
    leaders = min(runnable(case), 1.5 * backends)
    longer_s = max(0, study.best_seconds - study.seconds)
    return runnable(case) * study.seconds + leaders * longer_s


def report_s(plan: Sequence[Case]) -> float:
    return _REPORT_S + _REPORT_S_PER_CASE * len(plan)


def runnable(case: Case) -> int:
    return sum(entry.status == "ok" for entry in case.entries)
