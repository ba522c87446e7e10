"""The choices of `xbench versus`."""

from typing import Annotated, ClassVar, Self

from pydantic import Field

from xbench.core.dataset import DataSpec
from xbench.core.errors import XbenchError
from xbench.loaders.sketch import DEFAULT_TOLERANCE
from xbench.results.statistics import LEAST_LONG_ROUNDS
from xbench.study.choices import Choices
from xbench.study.model import Study
from xbench.study.presets import Preset


class VersusStudy(Study):
    command: ClassVar[str] = "versus"
    fixed_on_resume: ClassVar[tuple[str, ...]] = (
        *Study.fixed_on_resume,
        *("directory", "rtol", "atol", "ignore", "map", "allow_different", "profile", "data"),
    )

    # Each is NAME=PLACE:FUNCTION, where the name may be empty.
    loaders: list[str]
    # The working folder of the loaders and the step.
    directory: str
    # The values as they were spelt, by "KEY" or "NAME.KEY".
    arg: dict[str, list[str]] = {}  # noqa: RUF012
    # The folders or files that the loaders read. Only their paths count.
    data: list[DataSpec] = []  # noqa: RUF012
    rtol: Annotated[float, Field(ge=0, lt=1)] = DEFAULT_TOLERANCE.rtol
    atol: Annotated[float, Field(ge=0)] = DEFAULT_TOLERANCE.atol
    ignore: list[str] = []  # noqa: RUF012
    # Each is LEAF=LEAF.
    map: list[str] = []  # noqa: RUF012
    allow_different: bool = False
    profile: bool = False
    # This is in percent.
    fail_if_slower: Annotated[float, Field(ge=0, lt=100)] | None = None

    @classmethod
    def of(cls, choices: Choices) -> Self:
        if "classic" in choices.get("preset", []):
            raise XbenchError("The classic preset has nothing to ask of a loader. Choose quick, standard or publish.")
        study = super().of(choices)
        if study.fail_if_slower is not None and study.rounds < LEAST_LONG_ROUNDS:
            raise XbenchError("--fail-if-slower needs 5 rounds, or 3 of long epochs, for a verdict. Raise --rounds.")
        for text in study.map:
            if not all(text.partition("=")):
                raise XbenchError(f"--map takes LEAF=LEAF, as in --map 0=image, not '{text}'.")
        return study

    @property
    def maps(self) -> list[tuple[str, str]]:
        return [text.partition("=")[::2] for text in self.map]

    @staticmethod
    def seconds_of(preset: Preset) -> dict[str, float]:
        return {"seconds": preset.loader_seconds, "pass_seconds": preset.loader_pass_seconds}

    def saved(self) -> Choices:
        return super().saved() | {"loaders": [loader.removeprefix("=") for loader in self.loaders]}
