"""Plans a study's cases, and finds their data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xbench.core.dataset import DataSpec
from xbench.datasets import cache, generate
from xbench.datasets.generate import Recipe
from xbench.matrix import cases, entries, stage
from xbench.matrix.cases import Draft
from xbench.matrix.study import MatrixStudy
from xbench.results.model import BackendInfo, Case, DatasetInfo
from xbench.runner.observer import Observer
from xbench.runner.sites import Sites
from xbench.site import cold
from xbench.site.site import Site


class Planner:
    def __init__(self, study: MatrixStudy, own: Sequence[cases.Own], cpus: int, observer: Observer) -> None:
        """Draft the study's cases. `own` says what each of the user's datasets is."""
        self.study = study
        self.observer = observer
        if study.note_on_replacements:
            observer.warn(study.note_on_replacements)
        self.drafts = cases.draft(study, own, cpus)
        self._recipes = {draft.case.name: draft.recipe for draft in self.drafts if draft.recipe}
        generate.check_limits([recipe for _, recipe in self.recipes([draft.case for draft in self.drafts])])

    def plan(self, sites: Sites) -> tuple[list[Case], list[BackendInfo]]:
        """Return the cases with their entries, and the backends that these come from."""
        with self.observer.preparing("Importing the backends"):
            backends = sites.backends({draft.case.scenario for draft in self.drafts})
        return entries.enter(self.drafts, backends, self.study), backends

    def data_of(self, case: Case) -> Recipe[Any] | DataSpec:
        if case.data is None:
            return self._recipes[case.name]
        return self.study.data_specs()[case.data]

    def recipes(self, plan: list[Case]) -> list[tuple[str, Recipe[Any]]]:
        """List the scenario and recipe of each generated dataset, once, though several cases may share it."""
        distinct = {}
        for case in plan:
            if case.name in self._recipes:
                recipe = self._recipes[case.name]
                distinct[repr(recipe)] = case.scenario, recipe
        return list(distinct.values())

    def disk_needed(self, plan: list[Case]) -> int:
        """Return the bytes of the generated data that is not cached yet."""
        needed = 0
        for scenario, recipe in self.recipes(plan):
            if not cache.find(generate.key(scenario, recipe, self.study.seed)):
                needed += generate.disk_needed(recipe)
        return needed

    def prepare(self, case: Case, site: Site) -> DatasetInfo:
        with self.observer.preparing(f"Preparing {case.name}") as progress:
            return stage.prepare(site, case, self.data_of(case), progress)

    def settle_cold(self, site: Site) -> None:
        """Turn each case whose data can't be evicted into a warm one that says so."""
        settled: dict[str, Draft] = {}
        for draft in self.drafts:
            if draft.case.is_cold:
                self.prepare(draft.case, site)
                obstacle = site.cold_obstacle(draft.case)
                if obstacle:
                    draft = replace(draft, case=cold.as_warm(draft.case, obstacle))
            # If two warm cases now have one name, keep the one with the note.
            if draft.case.notes or draft.case.name not in settled:
                settled[draft.case.name] = draft
        self.drafts = list(settled.values())
        self._recipes = {draft.case.name: draft.recipe for draft in self.drafts if draft.recipe}
