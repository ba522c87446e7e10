"""The choices that every run has. Each command adds its own in a subclass."""

import math
import os
import re
from typing import Annotated, ClassVar, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from xbench.core.errors import XbenchError
from xbench.core.settings import SLOW_STORAGE, Value
from xbench.results.statistics import LEAST_LONG_ROUNDS, LEAST_ROUNDS, LONG_SAMPLE_S
from xbench.site.options import Options
from xbench.study.choices import Choices, check_name
from xbench.study.presets import PRESETS, Preset

# These say what to do with a study, and are no part of the one that a run saves.
_ACTIONS = {"out", "resume", "dry_run"}
_UNDECODED = re.compile("[\udc80-\udcff]")
# With a budget, the preset's seconds shrink to this share, and then stretch as far as time allows.
_LEAST_SHARE = 1 / 4
# A trial that is longer than this counts as several rounds.
_LONG_TRIAL_S = 6


class Study(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # The xbench command that runs this kind of study.
    command: ClassVar[str]
    # Its cases come from a preset's grids.
    has_grids: ClassVar[bool] = False
    # A resumed run must repeat these choices. The others either don't matter, or show in its plan.
    fixed_on_resume: ClassVar[tuple[str, ...]] = (
        *("seed", "rounds", "seconds", "best_seconds", "pass_seconds", "least_rounds"),
        *("baseline", "method", "cpus", "show_source"),
    )

    preset: list[str] = ["standard"]
    # The values of settings, by "KEY" or "SCENARIO.KEY".
    set: dict[str, list[Value]] = {}
    baseline: str | None = None
    # A training step, as FILE.py:FUNCTION.
    step: str | None = None
    rounds: Annotated[int, Field(ge=1, le=100_000)]
    seconds: Annotated[float, Field(ge=0, le=86_400)]
    best_seconds: Annotated[float, Field(ge=0, le=86_400)] = 0
    # A pass is timed for at most this long after its first batch.
    pass_seconds: Annotated[float, Field(gt=0, le=86_400)] = 2
    # A case whose trials are long gets fewer rounds, down to this number. With None, every case gets all.
    least_rounds: Annotated[int, Field(ge=1)] | None = None
    # The whole run's time, in seconds.
    budget: Annotated[float, Field(gt=0)] | None = None
    method: Literal["auto", "solo"] = "auto"
    cpus: Annotated[int, Field(ge=1)] | None = None
    timeout: Annotated[float, Field(gt=0)] = 120
    seed: Annotated[int, Field(ge=0, lt=2**62)] = 0
    # The interpreters of each backend or loader that has its own.
    python: dict[str, list[str]] = {}
    allow_open_ports: bool = False
    scheduler: str | None = None
    title: str | None = None
    # Store the source of the user's loaders, step and plugins, and print it in the reports.
    show_source: bool = False

    out: str | None = None
    resume: bool = False
    dry_run: bool = False

    @classmethod
    def of(cls, choices: Choices) -> Self:
        """Check normalised choices, and fill in what their presets decide."""
        for preset in choices.get("preset", []):
            check_name("preset", preset, PRESETS)
            if PRESETS[preset].is_slow and not cls.has_grids:
                raise XbenchError(f"The {preset} preset is for xbench matrix. Use --data and --set latency_ms=20.")
        check_name("method", choices.get("method", "auto"), ("auto", "solo"))
        try:
            study = cls.model_validate(cls._preset_defaults(choices) | choices)
        except ValidationError as error:
            raise _bad_value(error) from None
        if study.step and any(key.endswith("step_ms") for key in study.set):
            raise XbenchError("--step runs in place of the sleep of step_ms. Give one of the two.")
        return study

    @staticmethod
    def seconds_of(preset: Preset) -> dict[str, float]:
        """Return the lengths of timed work that a preset gives to this kind of study."""
        return {"seconds": preset.seconds, "best_seconds": preset.best_seconds, "pass_seconds": preset.pass_seconds}

    @classmethod
    def _preset_defaults(cls, choices: Choices) -> Choices:
        """Take the most rounds and seconds that any of the chosen presets has."""
        names = choices.get("preset", ["standard"])
        share = 1.0
        if "budget" in choices:
            share = _LEAST_SHARE
        defaults: Choices = {"rounds": max(PRESETS[name].rounds for name in names)}
        for name in names:
            for key, seconds in cls.seconds_of(PRESETS[name]).items():
                defaults[key] = max(defaults.get(key, 0), seconds)
        for key in defaults.keys() & {"seconds", "best_seconds"}:
            defaults[key] *= share
        if "rounds" not in choices:
            defaults["least_rounds"] = LEAST_LONG_ROUNDS
        if names == ["quick"] and "rounds" not in choices:
            # With too few rounds for a verdict, the probe for turns would be time wasted.
            defaults["method"] = "solo"
        return defaults

    @property
    def step_name(self) -> str:
        """Return the step as a case stores it: without its folder, or empty."""
        return os.path.basename(self.step or "")

    @property
    def asks_for_slow_storage(self) -> bool:
        if any(PRESETS[name].is_slow for name in self.preset):
            return True
        for key, values in self.set.items():
            name = key.replace("-", "_").rpartition(".")[2]
            for setting in SLOW_STORAGE:
                if setting.name == name and any(map(setting.parse, values)):
                    return True
        return False

    def rounds_for(self, trial_s: float, sample_s: float) -> int:
        """Return the rounds for a case whose trials take `trial_s` on average, of which `sample_s` count."""
        if self.least_rounds is None:
            return self.rounds
        least = self.least_rounds
        if sample_s < LONG_SAMPLE_S:
            least = max(least, LEAST_ROUNDS)
        round_s = _LONG_TRIAL_S * max(1, self.seconds)
        affordable = math.ceil(self.rounds * round_s / max(trial_s, round_s))
        return min(self.rounds, max(least, affordable))

    def site_options(self) -> Options:
        return Options(self.cpus, self.timeout, self.seed, self.step, allow_open_ports=self.allow_open_ports)

    def saved(self) -> Choices:
        """Return what a run keeps, to be repeated from."""
        choices = self.model_dump(exclude=_ACTIONS, exclude_none=True)
        choices["preset"] = ",".join(self.preset)
        return {key: value for key, value in choices.items() if value not in ([], {})}

    def toml(self) -> str:
        text = f"# Repeat this run with: xbench {self.command} --study study.toml\n{tomli_w.dumps(self.saved())}"
        # TOML can't hold a byte of a file's name that is not UTF-8, so it is spelt as \xNN.
        return _UNDECODED.sub(_spell_byte, text)


def _spell_byte(surrogate: re.Match[str]) -> str:
    return rf"\\x{ord(surrogate[0]) - 0xDC00:02x}"


def _bad_value(error: ValidationError) -> XbenchError:
    first = error.errors()[0]
    # The location is like ("data", 0, "skip_rows"). What comes after three parts names a type, not a key.
    keys = [part for part in first["loc"][:3] if isinstance(part, str)]
    return XbenchError(f"Bad value for {keys[-1]}, {first['input']!r}: {first['msg'].lower()}.")
