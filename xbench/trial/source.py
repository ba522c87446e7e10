"""What a host is given to import."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

from xbench.results.model import BackendInfo
from xbench.trial.failures import Failure


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """A source is the code behind some entries: a backend, or a file of loaders. Each gets a host of its own."""

    # What --python calls it, and what reports call it if it does not load.
    name: str
    # The interpreter of its host. None is the runner's own.
    python: str | None = None
    # "1", "2" and so on, where --python gives one source several interpreters.
    environment: str = ""
    # The scenarios that need it. It is imported for every run if it lists none.
    scenarios: tuple[str, ...] = ()
    # A cluster's machines may all lack it, since nobody asked for it by name.
    is_optional: bool = False
    # A file that a cluster copies to each of its machines.
    file: str | None = None
    # Some case has allocator=retain, for which its host must prepare before the import.
    retains_memory: bool = False

    def is_needed_for(self, scenarios: Collection[str]) -> bool:
        return not self.scenarios or any(scenario in scenarios for scenario in self.scenarios)

    def is_built_in(self) -> bool:
        """Tell whether it ships with the xbench of this interpreter."""
        return False

    @abstractmethod
    def load(self) -> tuple[object, BackendInfo]:
        """Import it, in its host. Return what the jobs of its trials need, and its description. Raises `Failure`."""

    def unloaded(self, failure: Failure) -> BackendInfo:
        """Describe a source that did not load."""
        return BackendInfo(
            self.name, status=failure.status, problem=failure.reason, public_problem=failure.public_reason
        )
