"""Where a run's cases go. Here that is this machine; `xbench.cluster` has the other answer."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from xbench.plan.study import Study
from xbench.results.model import BackendInfo, Case, Machine
from xbench.runner.journal import Journal
from xbench.runner.observer import Observer
from xbench.site.site import Site
from xbench.site.sources import sources

# Runs a case, given a machine for each rank and their name in reports.
Runner = Callable[[Case, Sequence[Site], str], None]


class Fleet(Protocol):
    sites: Sequence[Site]

    def machines(self) -> list[Machine]: ...
    def cpus(self) -> int: ...
    def backends(self, wanted: Collection[str]) -> list[BackendInfo]: ...
    def spread(self, cases: Sequence[Case], run: Runner, journal: Journal, observer: Observer) -> None: ...
    def close(self) -> None: ...


class Local:
    def __init__(self, study: Study) -> None:
        self.sites: Sequence[Site] = [Site(study, sources(study))]

    def machines(self) -> list[Machine]:
        return [self.sites[0].machine()]

    def cpus(self) -> int:
        return len(self.sites[0].cpus)

    def backends(self, wanted: Collection[str] = ()) -> list[BackendInfo]:
        return self.sites[0].backends(wanted)

    def spread(self, cases: Sequence[Case], run: Runner, journal: Journal, observer: Observer) -> None:
        for case in cases:
            run(case, [self.sites[0]] * case.ranks, "local")

    def close(self) -> None:
        self.sites[0].close()
