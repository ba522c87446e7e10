"""From a study to its plan, with the data and the backends as they are found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from xbench.datasets import cache, generate
from xbench.datasets.generate import Recipe
from xbench.datasets.intake import take_in
from xbench.datasets.model import Dataset, DataSpec
from xbench.plan import cases
from xbench.plan.cases import Draft
from xbench.plan.study import Study
from xbench.results.model import Case
from xbench.runner.observer import Observer
from xbench.runner.site import Site


@dataclass(frozen=True)
class Forecast:
    """What --dry-run shows."""

    plan: list[Case]
    disk_bytes: int
    least_seconds: float


def own_data(study: Study, observer: Observer) -> list[tuple[DataSpec, Dataset]]:
    """A single --scenarios says how to read the data, where the data doesn't say itself."""
    found = []
    for spec in study.data:
        told = replace(spec, scenario=study.scenarios[0]) if len(study.scenarios) == 1 and not spec.scenario else spec
        with observer.preparing("Reading your data") as progress:
            found.append((told, take_in(told, progress)))
    return found


def draft(study: Study, own: Sequence[tuple[DataSpec, Dataset]], cpus: int) -> list[Draft]:
    drafts = cases.draft(study, [cases.Own(dataset.scenario, dataset.name) for _, dataset in own], cpus)
    generate.check_limits([recipe for _, recipe in _recipes(drafts)])
    return drafts


def data_of(one: Draft, own: Sequence[tuple[DataSpec, Dataset]]) -> Recipe[Any] | DataSpec:
    return one.recipe or own[one.case.data or 0][0]


def settle_cold(
    drafts: Sequence[Draft], own: Sequence[tuple[DataSpec, Dataset]], site: Site, observer: Observer
) -> list[Draft]:
    """A case whose data can't be evicted becomes a warm one that says so."""
    settled: dict[str, Draft] = {}
    for one in drafts:
        if one.case.settings["cache"] == "cold":
            with observer.preparing(f"Preparing {one.case.name}") as progress:
                site.prepare(one.case, data_of(one, own), progress)
            if why := site.cold_obstacle(one.case):
                one = cases.as_warm(one, why)
        if one.case.notes or one.case.name not in settled:
            settled[one.case.name] = one
    return list(settled.values())


def forecast(study: Study, drafts: Sequence[Draft], plan: list[Case]) -> Forecast:
    names = {case.name for case in plan}
    recipes = _recipes([one for one in drafts if one.case.name in names])
    missing = [recipe for scenario, recipe in recipes if not cache.find(generate.key(scenario, recipe, study.seed))]
    runnable = sum(entry.status == "ok" for case in plan for entry in case.entries)
    return Forecast(plan, sum(map(generate.disk_needed, missing)), runnable * study.rounds * study.seconds)


def _recipes(drafts: Sequence[Draft]) -> list[tuple[str, Recipe[Any]]]:
    """Each once, though several cases may share it."""
    return list({repr(one.recipe): (one.case.scenario, one.recipe) for one in drafts if one.recipe}.values())
