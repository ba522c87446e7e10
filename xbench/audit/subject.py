"""The loader under audit. Each reading of it is made when a check first asks, and is kept for the others."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from xbench.audit import identity, versions
from xbench.audit.epoch import Epoch
from xbench.audit.lab import Job, Lab, OutOfTime
from xbench.audit.recorder import Limit
from xbench.audit.request import Request
from xbench.audit.server import AuditServer
from xbench.audit.traits import Traits
from xbench.core.records import Hashes
from xbench.trial.failures import Failure

# All the checks together read about this many epochs, so one epoch gets that share of the budget.
_EPOCHS_IN_ALL = 30
# An epoch that has ended once may take this many times as long with no workers, or as one of many ranks.
_LEEWAY = 8
_DEFAULT_RANKS = (2, 3)
_MOST_LAPS = 3


@dataclass
class Reading:
    """Successive epochs of one build, on one rank."""

    traits: Traits
    epochs: list[Epoch] = field(default_factory=list)
    # This is what kept a later epoch from being read.
    error: str = ""


class Subject:
    def __init__(self, request: Request, lab: Lab, is_seeded: bool = False) -> None:
        """Read the first build. Raises `Failure` if it gives no epoch. `is_seeded` applies to every build."""
        self.is_seeded = is_seeded
        self.request = request
        self.lab = lab
        self._readings: dict[str, list[Reading] | Failure] = {}
        self.limit = self.first_limit = Limit(request.budget_s / _EPOCHS_IN_ALL)
        with self.job(watches_memory=True) as job:
            (self.epoch,) = job.epoch(0, self.limit)
            if not self.epoch:
                raise Failure("failed", "it delivered no record")
            job.call(AuditServer.check_arguments)
            (self.traits,) = job.call(AuditServer.traits)
            self.leaves = list(self.epoch.leaves)
            self.laps = _laps(self.epoch)
            self.limit = self._later_limit()
            self.first = Reading(self.traits, [self.epoch])
            try:
                for number in (1, 2) if self.epoch.is_whole else (1,):
                    self.first.epochs += job.epoch(number, self.limit)
            except OutOfTime:
                pass
            except Failure as failure:
                self.first.error = failure.reason
        if len(self.epochs) > 1:
            counters = identity.counting_leaves(self.epoch, self.epochs[1])
            self.leaves = [name for name in self.leaves if name not in counters]

    def _later_limit(self) -> Limit:
        if self.epoch.is_whole:
            return Limit(max(self.limit.seconds, _LEEWAY * self.epoch.seconds), _LEEWAY * (self.epoch.batches + 1))
        if self.laps:
            return Limit(self.limit.seconds, sum(lap.batches for lap in self.laps))
        return Limit(self.limit.seconds, self.epoch.batches)

    def job(self, ranks: int = 1, **conditions: Any) -> AbstractContextManager[Job]:
        return self.lab.job(ranks, **{"is_seeded": self.is_seeded} | conditions)

    def fix(self, fixes: Mapping[str, str]) -> str:
        """Pick the advice for the loader's library. That for any other is under an empty key."""
        return fixes.get(self.traits.library, fixes[""])

    def named(self, leaf: str) -> str:
        return f"`{leaf}`" if leaf else "the data"

    @property
    def blind_spot(self) -> str:
        """Say why lost records might go unseen."""
        if not self.epoch.is_whole:
            return "only the start of an epoch was read"
        if self.is_exact or not self.has_ids:
            return "no steady leaf, such as an id or a path, tells its records apart"
        return "its records vary from one epoch or process to the next"

    def read(self, numbers: Sequence[int | None], ranks: int = 1, **conditions: Any) -> list[Reading]:
        """Read a new build on each rank. Each epoch begins with `set_epoch`, unless its number is None."""
        key = repr((numbers, ranks, conditions))
        if key not in self._readings:
            try:
                with self.job(ranks, **conditions) as job:
                    epochs = [job.epoch(number, self.limit) for number in numbers]
                    traits = job.call(AuditServer.traits)
                by_rank = map(list, zip(*epochs, strict=True))
                self._readings[key] = list(map(Reading, traits, by_rank))
            except Failure as failure:
                self._readings[key] = failure
        readings = self._readings[key]
        if isinstance(readings, Failure):
            raise readings
        return readings

    @property
    def epochs(self) -> list[Epoch]:
        """List the first build's epochs, but for any that fell far short."""
        return [epoch for epoch in self.first.epochs if 2 * len(epoch) > len(self.epoch) or not self.epoch.is_whole]

    @property
    def rounds(self) -> list[Epoch]:
        """List the passes over the data: the laps of a stream that repeats it, or else the epochs."""
        return self.laps or self.epochs

    @property
    def _unnumbered(self) -> list[int | None]:
        """These are the epochs of a loop that never advances `set_epoch`."""
        return [0, None, None][: len(self.epochs)]

    @property
    def second(self) -> Reading:
        """Read a second build, without advancing `set_epoch`."""
        # Without workers, this reading also serves `mutation`, which needs three epochs.
        epochs = 2 if self.traits.workers else 3
        return self.read(self._unnumbered[:epochs])[0]

    @cached_property
    def fewest_workers(self) -> int:
        """Return 0, or else 1 if the loader can only run in a worker."""
        try:
            self.read(self._unnumbered, most_workers=0)
        except Failure:
            return 1
        return 0

    @property
    def without_workers(self) -> Reading:
        if not self.traits.workers:
            return self.second
        return self.read(self._unnumbered, most_workers=self.fewest_workers)[0]

    @property
    def world_sizes(self) -> Sequence[int]:
        if self.request.ranks:
            return [self.request.ranks]
        return _DEFAULT_RANKS[:1] if self.ignores_ranks(_DEFAULT_RANKS[0]) else _DEFAULT_RANKS

    @cached_property
    def sharding_world_sizes(self) -> list[int]:
        """List the numbers of ranks on which the loader runs, and divides its data."""
        sizes = []
        with suppress(Failure):
            sizes += [count for count in self.world_sizes if not self.ignores_ranks(count)]
        return sizes

    def ranks(self, count: int) -> list[Reading]:
        """Read two epochs on each rank, or the start of one if they are long."""
        epochs = min(2, len(self.epochs)) if self.epoch.is_whole else 1
        return self.read(range(epochs), count)

    def shares_by_epoch(self, count: int) -> list[list[Epoch]]:
        """Return each rank's share of each epoch, with the epochs outermost."""
        by_rank = [reading.epochs for reading in self.ranks(count)]
        return [list(shares) for shares in zip(*by_rank, strict=True)]

    def ignores_ranks(self, count: int) -> bool:
        """Tell whether each rank delivers what a single process does."""
        readings = self.ranks(count)
        epochs = [reading.epochs[0] for reading in readings]
        if all(identity.agreement(self.ids(epochs[0]), self.ids(other)) > 0.9 for other in epochs[1:]):
            return not self.epoch.is_whole or len(epochs[0]) > 0.9 * len(self.epoch)
        if not self.epoch.is_whole:
            return self.traits.batches is not None and readings[0].traits.batches == self.traits.batches
        return not self.is_sampled and all(len(epoch) > 0.9 * len(self.epoch) for epoch in epochs)

    @cached_property
    def _controls(self) -> list[Epoch]:
        """List readings that differ from the first only by chance."""
        return [*self.epochs[1:2], self.second.epochs[0]]

    @cached_property
    def stable(self) -> list[str]:
        """Name the leaves that tell records apart, of those that have the same values in every epoch and build."""
        leaves = self.leaves
        for control in self._controls:
            leaves = identity.naming_leaves(self.epoch, control, leaves, self.epoch.remainder)
        return leaves

    @cached_property
    def key(self) -> list[str]:
        """Name the leaves by which a record is best known, even if each epoch has only some of the records."""
        if identity.are_distinct(self.rounds[0].ids(self.stable)):
            return self.stable
        choices = [identity.naming_leaves(self.epoch, control, self.leaves) for control in self._controls]
        return min(choices, key=lambda leaves: len(set(self.epoch.ids(leaves))))

    def ids(self, epoch: Epoch) -> Hashes:
        """Hash records so that only copies of one record share a hash, although a copy may go unrecognised."""
        return epoch.ids(self.key if self.has_ids else self.leaves)

    @cached_property
    def has_ids(self) -> bool:
        return identity.are_distinct(self.rounds[0].ids(self.key)[:4096])

    @property
    def is_meant_to_sample(self) -> bool:
        return self.request.expect == "sampled" or self.traits.resamples

    @cached_property
    def is_sampled(self) -> bool:
        """Tell whether records are drawn with replacement, so that repeats and gaps are meant."""
        if self.is_meant_to_sample:
            return True
        ids = self.ids(self.epoch)
        if not self.epoch.is_whole:
            return not self.laps and identity.fresh_records(ids) < 0.1 * len(set(ids))
        if len(set(self.epoch.ids(self.stable))) > 1 and self._has_same_records(self.stable):
            return False
        if self.has_ids:
            return not self._has_same_records(self.key) and bool(identity.is_repeat(ids).mean() > 0.02)
        # Labels that come in other numbers are all that can show it.
        return not self._has_same_records(self.stable)

    @cached_property
    def is_exact(self) -> bool:
        """Tell whether every epoch has the same records, so that any reading can be held to them."""
        return self.epoch.is_whole and not self.is_sampled and self._has_same_records(self.stable)

    def _has_same_records(self, leaves: Sequence[str]) -> bool:
        # A later epoch that has only lost records is a fault, not a sample.
        for control in self._controls:
            found = identity.difference(self.epoch.ids(leaves), control.ids(leaves))
            chance = 0 if leaves else 3 * math.sqrt(len(self.epoch))
            if found > self.epoch.remainder + chance:
                return False
        return True

    @cached_property
    def is_shuffled(self) -> bool:
        """Tell whether the order is meant to be random, by what the user or the loader says, or two readings show."""
        if self.request.expect:
            return self.request.expect != "ordered"
        if self.traits.shuffles or self.traits.resamples:
            return True
        if self.traits.is_unordered:
            return False
        others = [*self.rounds[1:2], *self.epochs[1:2]]
        # Another order in another process may only come from a random split.
        if self.is_exact or not self.epoch.is_whole:
            others.append(self.second.epochs[0])
        return any(self.same_order(self.rounds[0], other) < 0.5 for other in others)

    @cached_property
    def has_fixed_order(self) -> bool:
        """Tell whether two processes give the same order."""
        return self.same_order(self.epoch, self.second.epochs[0]) > 0.9

    @property
    def needs_set_epoch(self) -> bool:
        if not self.traits.has_set_epoch or self.laps:
            return False
        return self.same_order(self.second.epochs[0], self.second.epochs[1]) > 0.9

    @property
    def unpadded(self) -> list[str]:
        return [name for name, leaf in self.epoch.leaves.items() if len(set(leaf.shapes)) == 1]

    def changes_by_epoch(self, leaf: str) -> bool:
        return identity.novel(self.epochs[0], self.epochs[1], [leaf]) > self.epoch.remainder

    @cached_property
    def leaves_drawn_once(self) -> list[str]:
        """Name the leaves that have the same values in each epoch of a process, but mostly others in another."""
        if len(self.epochs) < 2:
            return []
        names = []
        for leaf in self.leaves:
            in_process = identity.common(self.epoch, self.epochs[1], [leaf])
            across = identity.common(self.epoch, self.second.epochs[0], [leaf])
            if in_process > 0.9 * len(self.epoch) - self.epoch.remainder and across < 0.6 * in_process:
                names.append(leaf)
        return names

    def has_versions(self, leaf: str) -> bool:
        """Tell whether another process gives changed versions of the same records, and not other records."""
        return versions.are_related(self.epoch, self.second.epochs[0], leaf)

    @property
    def makes_up_its_data(self) -> bool:
        """Tell whether each process has records of its own, as when they are made at random for a test."""
        leaves = self.leaves_drawn_once
        shared = identity.common(self.epoch, self.second.epochs[0], leaves)
        return bool(leaves) and not shared and not any(map(self.has_versions, leaves))

    def same_order(self, ours: Epoch, theirs: Epoch) -> float:
        """Return the `agreement` of two readings, by the leaves that are not random. It is NaN if there are none."""
        leaves = self.stable if len(set(self.epoch.ids(self.stable))) > 1 else self.key
        if len(set(ours.ids(leaves))) < 2:
            return math.nan
        return identity.agreement(ours.ids(leaves), theirs.ids(leaves))


def _laps(epoch: Epoch) -> list[Epoch]:
    """Cut a stream that goes through its data again and again into its first laps. Any other stream has none."""
    half = len(epoch) // 2
    leaves = identity.naming_leaves(epoch.part(0, half), epoch.part(half, 2 * half), list(epoch.leaves))
    ids = epoch.ids(leaves)
    length = len(set(ids))
    is_repeated = 2 * epoch.batch_sizes[0] <= length <= half
    if not is_repeated or len(set(ids[:length])) < 0.98 * length:
        return []
    starts = range(0, min(len(epoch), _MOST_LAPS * length) - length + 1, length)
    return [epoch.part(start, start + length) for start in starts]
