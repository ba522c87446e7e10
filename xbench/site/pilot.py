"""A case's pilot times each entry once, and probes whether turns would be fair. It is no part of the results."""

import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from xbench.results.model import Entry
from xbench.site import memory
from xbench.site.player import Player
from xbench.site.schedule import Schedule
from xbench.site.stage import Stage
from xbench.site.turns import TURN_S, Pace, take_turns
from xbench.trial.counters import RECORDS
from xbench.trial.failures import Failure
from xbench.trial.goals import Goal, Timing
from xbench.trial.server import TrialServer

# An entry waits if it uses fewer cores than this alone, or gains more than this factor from turns.
LEAST_CORES = 0.9
MOST_GAIN = 1.1
# A noisy moment can make any entry seem to wait, but not in all of these probes.
_PROBE_S = (0.1, 0.3, 0.6)
# Trials that take turns must fit in memory together, this many times over.
_MEMORY_MARGIN = 1.5


@dataclass(frozen=True)
class PilotReading:
    build_s: float
    alone: Timing
    # These are None where no probe was needed.
    cores_alone: float | None
    in_turns: Timing | None
    # The reason why it must not be frozen, apart from any waiting that its cores show.
    why_solo: str | None
    growth_bytes: int | None


class _Probe(Player):
    """A player that stays frozen for a turn's length before each turn, even when no rival has one to play."""

    build_s: float
    alone: Timing
    cores_alone: float | None = None
    in_turns: Timing | None = None
    why_solo: str | None = None
    growth_bytes: int | None = None

    def play(self, seconds: float) -> bool:
        time.sleep(max(0, TURN_S - self.trial.frozen_for()))
        return super().play(seconds)

    @property
    def seems_to_wait(self) -> bool:
        if self.failure or self.cores_alone is None:
            return False
        if self.in_turns is None:
            return waits(self.cores_alone, None)
        return waits(self.cores_alone, self.in_turns.cores)

    def time_alone(self) -> Timing | None:
        """Time its schedule, and note anything that rules out turns."""
        if self.failure:
            return None
        growth = memory.Growth()
        self.trial.on_watch = partial(self._watch, growth)
        timing = self.call(TrialServer.time, self.schedule.goal)
        self.trial.on_watch = None
        if timing is None:
            return None
        if timing.span == "part":
            self.growth_bytes = growth.steady_bytes(timing.further_batches)
        if timing.may_tune_itself:
            self.why_solo = "keeps several threads busy, and an autotuner would count frozen time as their work"
        self._look_for_work_while_frozen()
        return timing

    def _watch(self, growth: memory.Growth) -> None:
        growth.sample(self.trial.pid, self.trial.counters.cells[RECORDS])
        # A worker may end with its pass.
        self._look_for_work_while_frozen()

    def _look_for_work_while_frozen(self) -> None:
        if self.trial.has_a_worker_outside_its_group():
            self.why_solo = "has a worker outside its process group, which would work on while the rest are frozen"
        if self.trial.has_an_accelerator_open():
            self.why_solo = "has a GPU or another accelerator open, which would work on while its process is frozen"

    def run_alone(self, seconds: float) -> None:
        timing = self.call(TrialServer.time, _brief(seconds))
        if timing:
            self.cores_alone = timing.cores


def waits(alone: float, in_turns: float | None) -> bool:
    """Tell from its cores whether an entry waits. Waiting goes on while it is frozen, so turns would flatter it."""
    if alone < LEAST_CORES:
        return True
    return in_turns is not None and in_turns > MOST_GAIN * alone


def fits(held_mb: float, available_mb: float) -> bool:
    """Tell whether trials that hold so much in all may be alive at once."""
    return _MEMORY_MARGIN * held_mb <= available_mb


def run(
    stage: Stage[TrialServer], entries: Sequence[Entry], schedules: Sequence[Schedule], may_take_turns: bool
) -> list[PilotReading | Failure]:
    """Time each entry alone. If they may take turns, their cores are probed too, up to the first that waits."""
    available_mb = memory.available_mb()
    with ExitStack() as trials:
        probes = []
        for entry, schedule in zip(entries, schedules, strict=True):
            probe = _Probe(stage, entry, schedule, trials)
            probes.append(probe)
            built = probe.call(TrialServer.build)
            probe.storage.forget()
            timing = probe.time_alone()
            if built is None or timing is None:
                continue
            probe.build_s = built.build_s
            probe.alone = timing
            # A proof makes one epoch, so only now is a shuffle buffer full that holds more than the data.
            if may_take_turns and not fits(available_mb - memory.available_mb(), available_mb):
                probe.why_solo = "and the other entries don't fit in memory together"
            if probe.why_solo:
                may_take_turns = False
            if may_take_turns:
                _probe_alone(probe)
                may_take_turns = not probe.seems_to_wait
            if not may_take_turns:
                probe.close()
        if may_take_turns:
            _probe_in_turns(probes, random.Random(stage.resources.options.seed))
    return [probe.failure or _reading(probe) for probe in probes]


def _reading(probe: _Probe) -> PilotReading:
    return PilotReading(
        probe.build_s, probe.alone, probe.cores_alone, probe.in_turns, probe.why_solo, probe.growth_bytes
    )


def _brief(seconds: float) -> Goal:
    return Goal(seconds, waits_to_cover=0)


def _probe_alone(probe: _Probe) -> None:
    """Go by the pilot's own cores, which show a stall anywhere in a pass, unless a longer look clears the entry."""
    probe.cores_alone = probe.alone.cores
    for seconds in _PROBE_S:
        if probe.seems_to_wait and seconds > probe.alone.seconds:
            probe.run_alone(seconds)


def _probe_in_turns(probes: Sequence[_Probe], rng: random.Random) -> None:
    _play(probes, _PROBE_S[0], rng)
    for probe in probes:
        for seconds in _PROBE_S[1:]:
            if probe.seems_to_wait:
                probe.run_alone(seconds)
                _play([probe], seconds, rng)


def _play(probes: Sequence[_Probe], seconds: float, rng: random.Random) -> None:
    players = [probe for probe in probes if not probe.failure]
    for player in players:
        player.enter(_brief(seconds), Pace(seconds))
    take_turns(players, rng)
    for player in players:
        if not player.failure:
            player.in_turns = player.timing
