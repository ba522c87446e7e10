"""The cases that a study asks for, before any backend is known."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from xbench import limits
from xbench.datasets.generate import Recipe
from xbench.errors import XbenchError
from xbench.plan import overrides
from xbench.plan.overrides import Overrides
from xbench.plan.presets import PRESETS, Preset
from xbench.plan.study import Study
from xbench.results.model import Case
from xbench.scenarios import SCENARIOS
from xbench.scenarios.base import Grid, Scenario
from xbench.scenarios.settings import Settings, spell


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
    pipelines: tuple[str, ...]
    recipe: Recipe[Any] | None
    # The settings that the user set.
    chosen: frozenset[str]


def draft(study: Study, own: Sequence[Own], cpus: int) -> list[Draft]:
    names = list(dict.fromkeys(each.scenario for each in own)) or study.scenarios or list(SCENARIOS)
    for each in own:
        if study.scenarios and each.scenario not in study.scenarios:
            raise XbenchError(f"{each.name} is data for the {each.scenario} scenario, which --scenarios leaves out.")
    given = dict(study.set)
    if study.tpu and "stream" in names and not any(key.endswith("placement") for key in given):
        given["placement"] = ["cluster"]
    chosen = overrides.by_scenario(given, names, bool(own))
    repeated = Counter(each.name for each in own)
    sources: list[tuple[str, int | None, str]] = [
        (each.scenario, index, f"{each.name} ({index + 1})" if repeated[each.name] > 1 else each.name)
        for index, each in enumerate(own)
    ]
    drafts: dict[str, Draft] = {}
    for (name, data, label), preset in product(sources or [(name, None, "") for name in names], study.preset):
        for one in _drafts(name, PRESETS[preset], chosen[name], cpus, data, label):
            drafts.setdefault(one.case.name, one)
            check_size(len(drafts))
    if study.tpu and not any(map(is_cluster, (each.case for each in drafts.values()))):
        raise XbenchError("--tpu is for the stream scenario with placement=cluster, which this run does not include.")
    # A missing TPU ends the run, so find that out first.
    return sorted(drafts.values(), key=lambda each: not (study.tpu and is_cluster(each.case)))


def is_cluster(case: Case) -> bool:
    return case.settings.get("placement") == "cluster"


def check_size(entries: int) -> None:
    if entries > limits.ENTRIES:
        raise XbenchError(f"This plan is past the limit of {limits.ENTRIES:,} entries. Sweep fewer values.")


def as_warm(one: Draft, why: str) -> Draft:
    """For a case whose data can't be evicted."""
    case = one.case
    note = f"A cold cache was asked for, but {why}. These figures are warm."
    name = case.name.replace(" cache=cold", "")
    return replace(one, case=replace(case, name=name, settings=case.settings | {"cache": "warm"}, notes=[note]))


def _drafts(name: str, preset: Preset, chosen: Overrides, cpus: int, data: int | None, label: str) -> Iterator[Draft]:
    scenario = SCENARIOS[name]
    defaults = {each.name: each.default for each in scenario.settings if each.default is not None}
    shaping = {each.name for each in scenario.settings if each.shapes_data and data is not None}
    usual: Overrides = {"workers": [min(cpus, 8)]}
    if preset.thorough:
        usual["workers"] = [*(2**power for power in range(min(cpus - 1, 32).bit_length())), cpus]
        usual["batch_size"] = list(dict.fromkeys([defaults["batch_size"], 32, 256]))
    for grid in [Grid()] if data is not None and preset.grids != "classic" else _grids(scenario, preset, chosen):
        values = (
            usual | grid.values | {key: chosen[key] for key in chosen if key not in scenario.kinds or data is not None}
        )
        workers = [int(count) for count in values.pop("workers")]
        check_size(math.prod(map(len, values.values())))
        for combination in product(*values.values()):
            settings = scenario.relevant(defaults | dict(zip(values, combination, strict=True)))
            settings = {key: value for key, value in settings.items() if key not in shaping}
            title = " ".join([name, *([f"data={label}"] if label else []), *_distinctive(scenario, settings)])
            case = Case(title, name, settings, [], data)
            if data is None:
                case = replace(case, question=grid.question, short_warm_up=grid.short_warm_up)
            recipe = scenario.recipe(settings, preset.scale) if data is None else None
            yield Draft(case, workers, preset, grid.pipelines, recipe, frozenset(chosen))


def _grids(scenario: Scenario[Any], preset: Preset, chosen: Overrides) -> Iterator[Grid]:
    """The preset's grids that have the chosen kinds. For a kind that none has, the first stands in."""
    grids = scenario.presets[preset.grids]
    kinds = {key: chosen[key] for key in scenario.kinds if key in chosen}
    defaults = {each.name: [each.default] for each in scenario.settings}
    for combination in product(*kinds.values()):
        wanted = dict(zip(kinds, combination, strict=True))
        fitting = [grid for grid in grids if all(v in grid.values.get(key, defaults[key]) for key, v in wanted.items())]
        for grid in fitting or grids[:1]:
            yield replace(grid, values=grid.values | {key: [value] for key, value in wanted.items()})


def _distinctive(scenario: Scenario[Any], settings: Settings) -> Iterator[str]:
    for each in scenario.settings:
        if each.name in settings and (each.name in scenario.title or settings[each.name] != each.default):
            yield f"{each.name}={spell(settings[each.name])}"
