"""Filling --budget: each round's timed work is stretched by the time that is left, never by what was measured."""

import threading
import time
from dataclasses import dataclass, replace

from xbench.results.model import Case


@dataclass(frozen=True)
class CaseCost:
    """In seconds, as forecast."""

    # Its proofs and its pilot.
    setup_s: float
    # In each round: the work that a budget can stretch, and all the rest.
    timed_s: float
    overhead_s: float

    def total_s(self, rounds: int) -> float:
        return self.setup_s + rounds * (self.timed_s + self.overhead_s)


@dataclass(frozen=True)
class _RoundBegun:
    at: float
    timed_s: float


class Budget:
    def __init__(self, deadline: float, costs: dict[str, CaseCost], rounds: int, machines: int) -> None:
        """The last round should end at `deadline`, on the monotonic clock. `costs` are of the cases still to run."""
        self.deadline = deadline
        self.rounds = rounds
        self.machines = machines
        self._unbegun = dict(costs)
        self._begun: dict[str, CaseCost] = {}
        self._latest_round: dict[str, _RoundBegun] = {}
        self._lock = threading.Lock()

    def stretch(self, case: Case, number: int, timed_s: float) -> float:
        """By how much to multiply round `number`, which would have `timed_s` of timed work. It is at least 1."""
        with self._lock:
            now = time.monotonic()
            cost = self._updated_cost(case.name, now)
            rounds_left = self.rounds - number + 1
            fixed_s = rounds_left * cost.overhead_s
            stretchable_s = rounds_left * timed_s
            # On a cluster, the other machines take their share of the cases that are waiting.
            for later in self._unbegun.values():
                fixed_s += (later.setup_s + self.rounds * later.overhead_s) / self.machines
                stretchable_s += self.rounds * later.timed_s / self.machines
            stretch = 1.0
            if stretchable_s:
                stretch = max(1.0, (self.deadline - now - fixed_s) / stretchable_s)
            self._latest_round[case.name] = _RoundBegun(now, stretch * timed_s)
            return stretch

    def _updated_cost(self, name: str, now: float) -> CaseCost:
        """Once a round has run, its real overhead replaces the forecast."""
        if name in self._unbegun:
            self._begun[name] = self._unbegun.pop(name)
        if name not in self._begun:
            self._begun[name] = self._cost_of_renamed()
        if name in self._latest_round:
            latest = self._latest_round[name]
            self._begun[name] = replace(self._begun[name], overhead_s=max(0, now - latest.at - latest.timed_s))
        return self._begun[name]

    def _cost_of_renamed(self) -> CaseCost:
        """A case that can't have its cold cache is renamed after the forecast. Cases begin in order: it is the next."""
        if not self._unbegun:
            return CaseCost(0, 0, 0)
        return self._unbegun.pop(next(iter(self._unbegun)))
