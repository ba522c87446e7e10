"""Starts the trials of one case on one machine."""

import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Self

from xbench.results.model import Case, DatasetInfo, Entry
from xbench.site.hosts import Host
from xbench.site.options import Options
from xbench.site.process import TrialProcess
from xbench.trial.mount import Mount
from xbench.trial.server import Job, Server, Spec


@dataclass(frozen=True)
class Resources:
    """What a site lends to its stages."""

    # The hosts, by the key of their backend.
    hosts: dict[str, Host]
    cpus: list[int]
    options: Options


@dataclass(frozen=True)
class Stage(ABC, Generic[Server]):
    """A stage is a case that is ready to run on this machine. A subclass says what each of its trials runs."""

    case: Case
    resources: Resources
    # The slow storage that its trials read from.
    mount: Mount | None = field(default=None, kw_only=True)

    @abstractmethod
    def job(self, entry: Entry, rank: int, repeats: int, scratch: Path) -> Job[Server]:
        """Say what a trial of this entry runs. Its passes have `repeats` times the case's epochs."""

    @property
    def files(self) -> list[str]:
        """Return the data's files, which the site watches for changes."""
        return []

    def stored_files(self) -> list[str]:
        """Return the files to evict for a cold cache."""
        return self.files

    def places(self) -> list[str]:
        """Return the files or folders that slow storage is to cover."""
        return []

    def describe(self) -> DatasetInfo | None:
        """Describe the case's data, if xbench knows it."""
        return None

    def recheck(self) -> None:
        """After an entry's fault, raise XbenchError if the data has changed in a way that `files` would not show."""
        return

    def reordered(self, seed: str | None) -> Self:
        """Return the stage with its data's files in the order that a seed gives them, where it knows them."""
        return self

    def sampled(self, records: int | None) -> Self:
        """Return the stage on a fair sample of so many of its records, which is made if it is not in the cache."""
        return self

    def hidden_imbalance(self, records: int, readers: int) -> float:
        """Return how many times slower so many readers may be on the data than on its sample of so many records."""
        return 1

    def shares_disk_with_cache(self) -> bool:
        """Tell whether a sample would be read from the same storage as the data."""
        return False

    def host(self, entry: Entry) -> Host:
        return self.resources.hosts[entry.host]

    def start(self, entry: Entry, rank: int = 0, repeats: int = 1) -> TrialProcess[Server]:
        """Start a fresh process, which has built nothing yet."""
        host = self.host(entry)
        scratch = tempfile.mkdtemp(prefix="", dir=host.revive())
        retains_memory = self.case.settings.get("allocator") == "retain"
        spec = Spec(
            job=self.job(entry, rank, repeats, Path(scratch)),
            scratch=scratch,
            retains_memory=retains_memory,
            step_ms=self.case.step_ms,
            step=self.resources.options.step,
            mount=self.mount,
            imports_anew=not host.suits_a_fork(retains_memory),
        )
        return TrialProcess(host, spec)
