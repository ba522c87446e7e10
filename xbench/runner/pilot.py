"""Decides how a case is timed: in turns or solo, and for how long. Its pilot decides this, never its results."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from xbench.results.metrics import rate
from xbench.results.model import Case, DatasetInfo, Entry, Pilot, Trial
from xbench.results.statistics import MARGIN
from xbench.runner import figures
from xbench.site import pilot
from xbench.site.contender import Contender
from xbench.site.memory import MB
from xbench.site.pilot import PilotReading
from xbench.site.schedule import schedule
from xbench.site.site import Site
from xbench.site.storage import kind_for
from xbench.study.model import Study
from xbench.trial.failures import Failure

# An entry may be its backend's best if the pilot puts it this near the best, and among this many.
_NEAR_THE_BEST = 0.8
_MOST_LEADERS = 2
_PILOT_S = 0.1
# A first pass that is shorter than this is only a warm-up.
_LONG_PASS_S = 1
_SHORTEST_PASS_S = 1e-6
# A part that spans this many files in a random order costs much the same in each round, however unlike they are.
_MANY_FILES = 64
_SAMPLE_BYTES = 256 * 10**6
# A sample fills a batch or a shuffle buffer at least this many times, or it would time only their emptying.
_SAMPLE_BUFFERS = 4


def run_pilot(
    site: Site, case: Case, study: Study, dataset: DatasetInfo | None, contenders: Sequence[Contender], limit_s: float
) -> list[Trial]:
    """Return each entry's pilot trial, which also gives the case's method and its number of rounds."""
    available_mb = site.available_mb()
    # Trials would read the beginning of such data again and again from the page cache, which a whole pass can't.
    is_past_memory = False
    if dataset and dataset.size_bytes / MB > available_mb and not case.is_slow:
        is_past_memory = site.cold_obstacle(case) is None

    why_solo = _reason_for_solo(case, study, contenders, available_mb)
    if is_past_memory and not case.is_cold:
        why_solo = "the data is larger than memory, so it is evicted from the page cache before each trial"

    evicts = case.is_cold or is_past_memory
    schedules = [schedule(case, each, min(study.seconds, _PILOT_S), limit_s, evicts) for each in contenders]
    entries = [contender.entry for contender in contenders]
    readings = site.run(pilot.run, case, entries, schedules, may_take_turns=why_solo is None)
    probes = [_stored(site, case, dataset, *pair, evicts) for pair in zip(contenders, readings, strict=True)]

    why_solo = why_solo or _who_must_not_be_frozen(entries, readings) or _who_waits(probes)
    leading = _leading(case, probes)
    rounds = _rounds(case, study, [probe.pilot for probe in probes if probe.pilot])
    return [_with_method(probe, why_solo, probe.entry in leading, rounds) for probe in probes]


def _stored(
    site: Site,
    case: Case,
    dataset: DatasetInfo | None,
    contender: Contender,
    reading: PilotReading | Failure,
    evicts: bool,
) -> Trial:
    trial = Trial(case.name, contender.entry.name, "probe")
    if isinstance(reading, Failure):
        return reading.added_to(trial)
    timing = reading.alone
    # The first of several ranks may have no share.
    records_per_s = 1.0
    if timing.records:
        records_per_s = rate(figures.with_arrivals(trial, contender, timing)) or records_per_s
    found = Pilot(
        sum(timing.latencies[:1]), records_per_s, evicts=evicts, timed_s=timing.seconds, build_s=reading.build_s
    )
    found = replace(found, growth_bytes=reading.growth_bytes)
    if timing.span == "part" and dataset and (case.data is not None or case.is_slow):
        found = _with_fair_part(found, site, case, dataset, timing.records * case.ranks)

    if timing.span == "passes" and timing.first_pass_s and timing.passes:
        pass_s = timing.seconds / timing.passes
        is_short = timing.first_pass_s < _LONG_PASS_S
        later_ones_differ = max(timing.first_pass_s, pass_s) > (1 + MARGIN) * min(timing.first_pass_s, pass_s)
        found = replace(found, first_pass_s=timing.first_pass_s, pass_s=max(pass_s, _SHORTEST_PASS_S))
        found = replace(found, skips_first_pass=not case.is_slow and (is_short or later_ones_differ))
    if reading.in_turns:
        found = replace(found, records_per_s_in_turns=reading.in_turns.records / reading.in_turns.seconds)
        trial = replace(trial, cores_in_turns=reading.in_turns.cores)
    return replace(trial, pilot=found, cores_alone=reading.cores_alone)


def _with_fair_part(found: Pilot, site: Site, case: Case, dataset: DatasetInfo, timed_records: int) -> Pilot:
    """Choose how the rounds stand for all of a user's data, where a pass was cut off after so many records."""
    if not dataset.files:
        return found
    timed_files = dataset.files * timed_records / dataset.records
    if timed_files >= _MANY_FILES or dataset.files == dataset.records:
        return replace(found, spans_many_files=True)
    # A sample has other files than the data, and so would take other requests.
    if case.is_slow:
        return found
    # An evicted sample is read from the cache's disk, which says nothing of any other.
    if found.evicts and not site.shares_disk_with_cache(case):
        return found
    fitting = math.ceil(dataset.records * _SAMPLE_BYTES / dataset.size_bytes)
    least = _SAMPLE_BUFFERS * case.ranks * max(case.batch_size, int(case.settings.get("shuffle", 0)))
    return replace(found, sample_records=min(dataset.records, max(fitting, least)))


def _rounds(case: Case, study: Study, pilots: Sequence[Pilot]) -> int:
    if not pilots:
        return study.rounds
    sample_s = fmean(found.timed_s for found in pilots)
    skipped_s = sum(found.first_pass_s or 0 for found in pilots if found.skips_first_pass)
    # A pass on slow storage is long, and its waits are the same in every round, so it gets the fewest rounds.
    # So does a classic question's case, as in that preset alone.
    if case.is_slow or case.question is not None:
        return study.rounds_for(math.inf, sample_s)
    return study.rounds_for(sample_s + skipped_s / len(pilots), sample_s)


def _reason_for_solo(case: Case, study: Study, contenders: Sequence[Contender], available_mb: float) -> str | None:
    if study.method == "solo":
        return "--method solo or the quick preset asked for it"
    storage = kind_for(case, case.is_cold)
    if storage.why_solo:
        return storage.why_solo
    if case.step_ms:
        return "a simulated step would go on while its process is frozen"
    if case.ranks > 1:
        return "the ranks must run at once"
    if any(contender.entry.has_servers for contender in contenders):
        return "it has servers"
    for contender in contenders:
        if contender.entry.solo:
            return f"{contender.entry.name} asks never to be frozen"
    if len(contenders) < 2:
        return "there is no other entry to take turns with"
    memory_mb = sum(contender.proof.peak_memory_mb or 0 for contender in contenders)
    if not pilot.fits(memory_mb, available_mb):
        return "the entries don't fit in memory together"
    return None


def _who_must_not_be_frozen(entries: Sequence[Entry], readings: Sequence[PilotReading | Failure]) -> str | None:
    for entry, reading in zip(entries, readings, strict=True):
        if isinstance(reading, PilotReading) and reading.why_solo:
            return f"{entry.name} {reading.why_solo}"
    return None


def _who_waits(probes: Sequence[Trial]) -> str | None:
    for probe in probes:
        if probe.cores_alone is not None and pilot.waits(probe.cores_alone, probe.cores_in_turns):
            cores = f"{probe.cores_alone:.2f} cores alone"
            if probe.cores_in_turns:
                cores += f" and {probe.cores_in_turns:.2f} in turns"
            return f"{probe.entry} waits ({cores}), so turns would flatter it"
    return None


def _with_method(probe: Trial, why_solo: str | None, leads: bool, rounds: int) -> Trial:
    if probe.pilot is None:
        return probe
    probe = replace(probe, pilot=replace(probe.pilot, leads=leads, rounds=rounds))
    if why_solo is None:
        return replace(probe, method="turns")
    return replace(probe, method="solo", method_reason=why_solo)


def _leading(case: Case, probes: Sequence[Trial]) -> set[str]:
    alone = {}
    in_turns = {}
    for probe in probes:
        if probe.pilot:
            alone[probe.entry] = probe.pilot.records_per_s
            in_turns[probe.entry] = probe.pilot.records_per_s_in_turns or probe.pilot.records_per_s
    # The rates in turns are the fairer, but are brief enough to miss an entry that delivers in bursts.
    return leaders(case, in_turns) | leaders(case, alone, most=1)


def leaders(case: Case, rates: dict[str, float], most: int = _MOST_LEADERS) -> set[str]:
    """Name the entries that may be their backend's best, and their controls."""
    # A simulated step holds all entries to much the same rate.
    if case.step_ms:
        return set()
    by_backend: dict[str, list[str]] = {}
    for entry in case.entries:
        if entry.name in rates and not entry.control_of:
            by_backend.setdefault(entry.host, []).append(entry.name)

    found = set()
    for names in by_backend.values():
        fastest = sorted(names, key=rates.__getitem__, reverse=True)[:most]
        least_rate = _NEAR_THE_BEST * rates[fastest[0]]
        found |= {name for name in fastest if rates[name] >= least_rate}
    controls = {entry.name for entry in case.entries if entry.control_of in found}
    return found | controls
