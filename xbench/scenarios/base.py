"""What a scenario defines."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Generic

from xbench.datasets.generate import Layout, Recipe
from xbench.results.model import Value
from xbench.scenarios.settings import Setting, Settings


@dataclass(frozen=True)
class Grid:
    """A case for each combination of these values."""

    values: dict[str, list[Value]] = field(default_factory=dict)
    # For the backends that they name, the only pipelines to run.
    pipelines: tuple[str, ...] = ()
    question: int | None = None
    # For long passes, from files that no pipeline maps: the proof has warmed all that there is to warm.
    short_warm_up: bool = False


class Scenario(Generic[Layout]):
    about: ClassVar[str]
    # A key of `trial.forms.FORMS`, but see `form`.
    batch_form: ClassVar[str]
    settings: ClassVar[tuple[Setting, ...]]
    # Settings that every case's name gives, default or not.
    title: ClassVar[tuple[str, ...]]
    # Settings that tell a preset's grids apart. Setting one picks among the grids, where others multiply them.
    kinds: ClassVar[tuple[str, ...]] = ()
    presets: ClassVar[dict[str, list[Grid]]]
    builds_each_pass: ClassVar[bool] = False

    def recipe(self, settings: Settings, scale: float) -> Recipe[Layout]:
        """The data for a case. `scale` multiplies the number of records, where the settings don't give it."""
        raise NotImplementedError

    def miniature(self, layout: Layout, records: int) -> Recipe[Layout]:
        """A small dataset laid out like a case's, to be changed under a pipeline."""
        raise NotImplementedError

    def relevant(self, settings: Settings) -> Settings:
        """Without the settings that the others make meaningless."""
        return settings

    def form(self, layout: Layout) -> str:
        return self.batch_form

    def stage(self, layout: Layout, scratch: Path) -> Layout:
        """The workload for one trial, with stand-ins under `scratch` for whatever a reader might write to."""
        return layout


def records_in(settings: Settings, scale: float, *, suited: float, least: int, most: int) -> int:
    """The `records` setting, or else a number that suits the records' size."""
    return int(settings.get("records") or scale * min(max(suited, least), most))
