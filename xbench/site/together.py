"""A case's trials alive together and taking turns: a round, or the probe that says whether turns are fair."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from xbench.results.model import Entry, Trial
from xbench.site import figures
from xbench.site.load import OtherLoad, read_counters
from xbench.site.process import TrialProcess
from xbench.site.stage import Stage
from xbench.site.turns import TURN_S, Pace, take_turns
from xbench.trial.board import BEGAN, PASSES, RECORDS, TIMED
from xbench.trial.messages import Built, Failure, Goal, Timing

LEAST_CORES = 0.9
MOST_GAIN = 1.1
# A noisy moment can make any entry seem to wait, but not this many times running.
_PROBE_S = (0.1, 0.3, 0.6)


class Contestant:
    """An entry's trial. It is frozen whenever it isn't playing, and after a failure it sits out."""

    built: Built
    warm: Timing
    timing: Timing
    trial: TrialProcess

    def __init__(self, stage: Stage, entry: Entry, warm_up: Goal, trials: ExitStack) -> None:
        self.entry, self.records = entry, stage.records
        self.failure: Failure | None = None
        self.cut_off_s = warm_up.cut_off_s
        try:
            self.trial = stage.start(entry)
        except Failure as failure:
            self.failure = failure
            return
        trials.callback(self.trial.close)
        with self._running():
            self.built = self.trial.call("build")
            self.warm = self.trial.call("time", warm_up)

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.trial.thaw()
        try:
            yield
        except Failure as failure:
            self.failure = failure
            self.trial.close()
        else:
            self.trial.freeze()

    def run_alone(self, seconds: float) -> None:
        with self._running():
            self.warm = self.trial.call("time", Goal(self.records, seconds=seconds, cut_off_s=self.cut_off_s))

    def drain(self, batches: int) -> float | None:
        with self._running():
            return float(self.trial.call("drain", batches))
        return None

    def enter(self, seconds: float) -> None:
        self.pace, self._standing = Pace(self.warm.shortest_pass_s, seconds), (0.0, 0.0)
        self._goal: Goal | None = Goal(self.records, self.pace.passes, seconds, final=True)

    def standing(self) -> tuple[float, float]:
        return self._standing[0], self.pace.total_s(*self._standing)

    def play(self, seconds: float) -> bool:
        trial, cells = self.trial, self.trial.board.cells
        with self._running():
            if self._goal:
                trial.ask("time", self._goal)
                self._goal = None
            done = trial.wait(seconds)
            # Between passes nothing is timed, and TensorFlow's teardown takes ten times longer if frozen.
            number = cells[PASSES]
            while not done and not cells[BEGAN] and cells[PASSES] == number:
                done = trial.wait(0.002)
            if done:
                self.timing = trial.answer
                return True
            began = cells[BEGAN]
            played = cells[TIMED] + (trial.board.now() - began if began else 0)
            self._standing = played, max(0, cells[PASSES] - 1 + cells[RECORDS] / self.records)
        return self.failure is not None


class _Suspect(Contestant):
    """Stays frozen for a turn's length before each turn, even when no rival has one to play."""

    def enter(self, seconds: float) -> None:
        super().enter(seconds)
        self._goal = Goal(self.records, self.pace.passes, seconds, final=True, cut_off_s=self.cut_off_s)

    def play(self, seconds: float) -> bool:
        time.sleep(max(0, TURN_S - self.trial.frozen_for()))
        return super().play(seconds)


def _sound(contestants: Sequence[Contestant]) -> list[Contestant]:
    return [each for each in contestants if not each.failure]


def _play(contestants: Sequence[Contestant], seconds: float, chance: random.Random) -> None:
    for each in _sound(contestants):
        each.enter(seconds)
    take_turns(_sound(contestants), chance)


def one_round(
    stage: Stage, entries: Sequence[Entry], blank: Trial, cpus: Sequence[int], drains: dict[str, int]
) -> list[Trial]:
    seconds, chance = stage.study.seconds, random.Random(f"{stage.study.seed} {blank.case} {blank.round}")
    with ExitStack() as trials:
        everyone = [
            Contestant(stage, entry, figures.warm_up(stage.case, stage.records, seconds), trials) for entry in entries
        ]
        load = OtherLoad()
        before = read_counters(cpus)
        _play(everyone, seconds, chance)
        sound = _sound(everyone)
        if sound == everyone:
            load.add(before, read_counters(cpus), sum(each.timing.all_cpu_seconds for each in sound))
        others = load.cores
        drained = {each: each.drain(drains[each.entry.name]) for each in sound if each.entry.name in drains}
    lines = []
    for each in everyone:
        line = replace(blank, entry=each.entry.name, drain_s=drained.get(each))
        lines.append(
            figures.failed(line, each.failure)
            if each.failure
            else figures.timed(line, each.built, each.warm, each.timing, others)
        )
    return lines


def waits(alone: float, in_turns: float | None) -> bool:
    """Waiting goes on while a process is frozen, so turns would flatter an entry that waits."""
    return alone < LEAST_CORES or (in_turns or 0) > MOST_GAIN * alone


def probe(stage: Stage, entries: Sequence[Entry], blank: Trial) -> list[Trial]:
    """The cores that each entry uses alone and in turns. It stops at the first that surely waits."""
    chance = random.Random(stage.study.seed)
    in_turns: dict[Contestant, float] = {}
    first = Goal(stage.records, seconds=_PROBE_S[0], cut_off_s=figures.cut_off_s(stage.case))
    with ExitStack() as trials:
        everyone: list[Contestant] = []
        each: Contestant
        for entry in entries:
            everyone.append(each := _Suspect(stage, entry, first, trials))
            for seconds in _PROBE_S[1:]:
                if not each.failure and waits(each.warm.cores, None):
                    each.run_alone(seconds)
            if not each.failure and waits(each.warm.cores, None):
                break
        else:
            _play(everyone, _PROBE_S[0], chance)
            in_turns = {each: each.timing.cores for each in _sound(everyone)}
            for each in _sound(everyone):
                for seconds in _PROBE_S[1:]:
                    if not each.failure and waits(each.warm.cores, in_turns[each]):
                        each.run_alone(seconds)
                        _play([each], seconds, chance)
                        in_turns[each] = each.timing.cores
    lines = []
    for each in everyone:
        line = replace(blank, entry=each.entry.name)
        lines.append(
            figures.failed(line, each.failure)
            if each.failure
            else replace(line, cores_alone=each.warm.cores, cores_in_turns=in_turns.get(each))
        )
    return lines
