"""What a scenario defines."""

import os
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar, Generic

from xbench.core.dataset import Dataset, Progress
from xbench.core.settings import Settings, Value
from xbench.core.workloads.base import Work
from xbench.datasets.generate import Recipe
from xbench.proofs import EXACT
from xbench.proofs.evidence import Proof
from xbench.scenarios.exercises import Exercise


class Ranking(Enum):
    """The figure that decides a case, unless it has a training step."""

    RATE = auto()
    FIRST_BATCH = auto()


@dataclass(frozen=True)
class Grid:
    """A grid makes a case for each combination of its values."""

    values: dict[str, list[Value]] = field(default_factory=dict)
    # These are the only pipelines to run, of the backends that they name.
    pipelines: tuple[str, ...] = ()
    # The pipelines that match these patterns run only if the user names them.
    left_out: tuple[str, ...] = ()
    # The classic preset's question that these cases answer.
    question: int | None = None
    # A pass is also timed inside each framework's own runtime.
    drained: bool = False


# The storage preset has the latency of a fast object store. Its workers wait, so they need not match the CPUs.
REMOTE: dict[str, list[Value]] = {"latency_ms": [50.0], "workers": [8]}


class Scenario(Generic[Work]):
    workload: type[Work]
    about: ClassVar[str]
    # Every case's name gives these settings, default or not.
    title: ClassVar[tuple[str, ...]] = ()
    # These settings tell a preset's grids apart. Setting one picks among the grids, where others multiply them.
    kinds: ClassVar[tuple[str, ...]] = ()
    # These settings shape generated data, and `adapt` can give them to a user's too.
    repacks: ClassVar[tuple[str, ...]] = ()
    # The grids of "quick", "standard", "classic" and "storage". A preset that is left out has no cases here.
    presets: ClassVar[dict[str, list[Grid]]]
    # Every case has these settings, on a user's data too, unless its grid or --set says otherwise.
    as_in_training: ClassVar[Settings] = {}
    ranking: ClassVar[Ranking] = Ranking.RATE
    # An entry must pass these, in order, before it is timed.
    proofs: ClassVar[tuple[Proof, ...]] = EXACT
    builds_each_pass: ClassVar[bool] = False

    def recipe(self, settings: Settings, scale: float) -> Recipe[Work]:
        """Describe a case's data. `scale` multiplies the number of records, where the settings don't give it."""
        raise NotImplementedError

    def miniature(self, work: Work, records: int) -> Recipe[Work]:
        """Describe a small dataset laid out like a case's, to be changed under a pipeline."""
        raise NotImplementedError

    def exercises(self, folder: Path) -> Iterator[Exercise]:
        """Yield what `xbench check` tries. Samples that these need may be written to `folder`."""
        raise NotImplementedError

    def columns(self, work: Work) -> list[tuple[str, str]]:
        """List the name and the type of each part of a record, for reports."""
        return []

    def plain_name(self, settings: Settings) -> str | None:
        """Return what a reader would call a case's generated data, as in "float CSV". None uses the scenario's name."""
        return None

    def relevant(self, settings: Settings) -> Settings:
        """Leave out the settings that the others make meaningless."""
        return settings

    def adapt(self, dataset: Dataset, settings: Settings, progress: Progress) -> Dataset:
        """Return a user's data as a case with these settings needs it."""
        return dataset

    def reordered(self, work: Work, rng: random.Random) -> Work:
        """Return the workload with its files in a random order, so that the start of a pass is a fair sample."""
        files = getattr(work, "files", [])
        if len(files) < 2:
            return work
        changes: dict[str, Any] = {"files": rng.sample(files, len(files))}
        return replace(work, **changes)

    def place(self, dataset: Dataset) -> str:
        """Return the file or folder that holds all of the data."""
        return os.path.commonpath(dataset.files)

    def shards(self, work: Work) -> int:
        """Count the parts of the data, each of which may end in a short batch."""
        return 1

    def stage(self, work: Work, scratch: Path) -> Work:
        """Return the workload for one trial, with its stand-ins made under `scratch`."""
        paths: dict[str, Any] = {}
        for name, make in self.stand_ins(work).items():
            folder = scratch / name
            folder.mkdir()
            paths[name] = make(getattr(work, name), str(folder))
        return replace(work, **paths)

    def stand_ins(self, work: Work) -> dict[str, Callable[[str, str], str]]:
        """Name the fields whose path a reader might write to, each with a function that makes a stand-in for it.

        The function takes the path and an empty folder, and returns the stand-in's path.
        """
        return {}


def records_in(settings: Settings, scale: float, *, suited: float, least: int, most: int) -> int:
    """Return the `records` setting, or else a number that suits the records' size."""
    if "records" in settings:
        return int(settings["records"])
    return int(scale * min(max(suited, least), most))
