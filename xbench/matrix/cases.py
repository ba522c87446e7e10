"""The cases that a study asks for, before any backend is known."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from xbench import scenarios
from xbench.core import limits
from xbench.core.errors import XbenchError
from xbench.core.settings import Role, Settings, spell
from xbench.datasets.generate import Recipe
from xbench.matrix import overrides, sizing
from xbench.matrix.overrides import Overrides
from xbench.matrix.study import MatrixStudy
from xbench.results.model import Case
from xbench.scenarios.base import Grid
from xbench.study.presets import PRESETS, Preset

# The publish preset tries this batch size beside each scenario's default.
_SWEPT_BATCH_SIZE = 64


@dataclass(frozen=True)
class Own:
    """What planning needs to know of a user's dataset."""

    scenario: str
    name: str


@dataclass(frozen=True)
class Draft:
    """A case without its entries, and what decides them."""

    case: Case
    workers: list[int]
    preset: Preset
    grid: Grid
    recipe: Recipe[Any] | None
    # The settings that the user set.
    chosen: frozenset[str]


@dataclass(frozen=True)
class _Input:
    """A scenario, and the user's dataset for it: its index in the study, and its name. None is generated data."""

    scenario: str
    data: int | None = None
    name: str = ""


def draft(study: MatrixStudy, own: Sequence[Own], cpus: int) -> list[Draft]:
    inputs = _inputs(study, own)
    names = list(dict.fromkeys(each.scenario for each in inputs))
    chosen = overrides.by_scenario(_given_settings(study, names), names, bool(own))
    drafts: dict[str, Draft] = {}
    for source, preset in product(inputs, study.preset):
        drafter = _Drafter(source, PRESETS[preset], chosen[source.scenario], cpus, study.step_name)
        for one in drafter.drafts():
            drafts.setdefault(one.case.name, one)
            limits.check_entries(len(drafts))
    if not drafts:
        raise XbenchError(f"The {' and '.join(study.preset)} preset has no cases of {', '.join(names)}. Use another.")
    if not study.tpu:
        return list(drafts.values())
    on_cluster = [one for one in drafts.values() if one.case.on_cluster]
    if not on_cluster:
        raise XbenchError("--tpu is for the stream scenario with placement=cluster, which this run does not include.")
    # A missing TPU ends the run, so find that out first.
    return on_cluster + [one for one in drafts.values() if not one.case.on_cluster]


def _inputs(study: MatrixStudy, own: Sequence[Own]) -> list[_Input]:
    if not own:
        return [_Input(name) for name in study.scenarios or scenarios.NAMES]
    uses = Counter(data.name for data in own)
    inputs = []
    for index, data in enumerate(own):
        if study.scenarios and data.scenario not in study.scenarios:
            raise XbenchError(f"{data.name} is data for the {data.scenario} scenario, which --scenarios leaves out.")
        name = data.name
        if uses[name] > 1:
            name += f" ({index + 1})"
        inputs.append(_Input(data.scenario, index, name))
    return inputs


def _given_settings(study: MatrixStudy, names: Sequence[str]) -> Overrides:
    """Return --set's values. --tpu implies placement=cluster, where a scenario has that setting."""
    given = dict(study.set)
    if not study.tpu or any(key.endswith("placement") for key in given):
        return given
    for name in names:
        if any(setting.name == "placement" for setting in scenarios.settings_of(name)):
            given["placement"] = ["cluster"]
    return given


def _doubling(least: int, most: int) -> list[int]:
    """List the powers of two from `least` up to `most`, and then `most` itself."""
    powers = [2**exponent for exponent in range(most.bit_length())]
    return [*(count for count in powers if least <= count < most), most]


class _Drafter:
    """A drafter makes the cases of one input under one preset."""

    def __init__(self, source: _Input, preset: Preset, chosen: Overrides, cpus: int, step: str) -> None:
        self.step = step
        self.source = source
        self.preset = preset
        self.chosen = chosen
        self.cpus = cpus
        self.is_generated = source.data is None
        self.scenario = scenarios.get(source.scenario)
        self.settings = scenarios.settings_of(source.scenario)
        self.defaults = {each.name: each.default for each in self.settings if each.default is not None}

    def drafts(self) -> Iterator[Draft]:
        # A chosen kind has already picked its grid.
        swept = {key: values for key, values in self.chosen.items() if key not in self.scenario.kinds}
        for grid in self._grids():
            values = self._preset_values() | grid.values | swept
            # The cases of a sweep all read the same data, so it must suit the one with the most readers.
            most_workers = max(self._workers(values, has_latency=any(values.get("latency_ms", []))))
            most_ranks = max(map(int, values.get("ranks", [1])))
            of_cases = {key: each for key, each in values.items() if key != "workers"}
            limits.check_entries(math.prod(map(len, of_cases.values())))
            for combination in product(*of_cases.values()):
                given = dict(zip(of_cases, combination, strict=True))
                workers = self._workers(values, has_latency=bool(given.get("latency_ms")))
                yield self._draft(given, grid, workers, readers=most_workers * most_ranks)

    def _preset_values(self) -> Overrides:
        values = {key: [value] for key, value in self.scenario.as_in_training.items()}
        if self.preset.thorough:
            values["batch_size"] = [self.defaults["batch_size"], _SWEPT_BATCH_SIZE]
        return values

    def _workers(self, values: Overrides, has_latency: bool) -> list[int]:
        """Return the numbers of workers to try. With a latency they outnumber the CPUs, since waiting needs none."""
        if "workers" in values:
            return [int(count) for count in values["workers"]]
        if self.preset.thorough and has_latency:
            return _doubling(min(self.cpus, 8), max(64, 4 * self.cpus))
        if self.preset.thorough:
            return _doubling(1, self.cpus)
        if has_latency:
            fewest = max(self.cpus, 4)
            return [fewest, 4 * fewest]
        return [self.cpus]

    def _grids(self) -> Iterator[Grid]:
        """Yield the preset's grids that have the chosen kinds. For a kind that none has, the first stands in."""
        grids = self.scenario.presets.get(self.preset.grids, [])
        if not self.is_generated and not self.preset.asks_questions:
            grids = [Grid()]
        kinds = {key: self.chosen[key] for key in self.scenario.kinds if key in self.chosen}
        for combination in product(*kinds.values()):
            wanted = dict(zip(kinds, combination, strict=True))
            fitting = [grid for grid in grids if self._has(grid, wanted)]
            only_wanted = {key: [value] for key, value in wanted.items()}
            for grid in fitting or grids[:1]:
                yield replace(grid, values=grid.values | only_wanted)

    def _has(self, grid: Grid, wanted: Settings) -> bool:
        """Tell whether a grid has all the wanted values, whether it names them or leaves them at their defaults."""
        values = {key: [default] for key, default in self.defaults.items()} | grid.values
        return all(value in values[key] for key, value in wanted.items())

    def _draft(self, values: Settings, grid: Grid, workers: list[int], readers: int) -> Draft:
        settings = self.scenario.relevant(self.defaults | values)
        if not self.is_generated:
            of_data = {each.name for each in self.settings if each.role is Role.DATA}
            of_data -= self.chosen.keys() & set(self.scenario.repacks)
            settings = {key: value for key, value in settings.items() if key not in of_data}
        case = Case(self._name(settings), self.source.scenario, settings, [], self.source.data)
        case = replace(case, proof_records=self.preset.proof_records, step=self.step)
        recipe = None
        if self.is_generated:
            # The name is already made, so that a case has the same one on any machine. A classic question's data is
            # part of the question.
            if grid.question is None:
                settings = sizing.for_readers(self.scenario, settings, values, self.preset.scale, readers)
            recipe = self.scenario.recipe(settings, self.preset.scale)
            case = replace(case, settings=settings, question=grid.question, drained=grid.drained)
        return Draft(case, workers, self.preset, grid, recipe, frozenset(self.chosen))

    def _name(self, settings: Settings) -> str:
        words = [self.source.scenario]
        if not self.is_generated:
            words.append(f"data={self.source.name}")
        for setting in self.settings:
            if setting.name not in settings:
                continue
            value = settings[setting.name]
            if setting.name in self.scenario.title or value != setting.default:
                words.append(f"{setting.name}={spell(value)}")
        return " ".join(words)
