"""Gives a case its dataset on one machine, and tells each trial its workload."""

import os
import random
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

from xbench import scenarios
from xbench.core.dataset import DataSpec, Progress, no_progress
from xbench.core.errors import XbenchError
from xbench.core.settings import Role
from xbench.core.workloads.base import Workload
from xbench.datasets import cache, generate
from xbench.datasets.generate import Recipe
from xbench.datasets.intake import sampling
from xbench.proofs.stage import DataStage
from xbench.results.model import Case, DatasetInfo, Entry
from xbench.scenarios.base import Scenario
from xbench.scenarios.ingest import ingest, slice_of
from xbench.site import conditions
from xbench.site.site import Site
from xbench.site.stage import Resources
from xbench.trial.pipeline import PipelineJob

# In more files than this, a sample would overstate the cost of opening them. Each reader still gets one of its own.
_MOST_SAMPLE_SHARDS = 64


@dataclass(frozen=True)
class ScenarioStage(DataStage):
    # The user's data, as it was asked for. None for generated data.
    spec: DataSpec | None = None

    @property
    def scenario(self) -> Scenario[Any]:
        return scenarios.get(self.case.scenario)

    def job(self, entry: Entry, rank: int, repeats: int, scratch: Path) -> PipelineJob:
        options = self.resources.options
        tpu = None
        if entry.has_servers:
            tpu = options.tpu
        # A rank's share is not known in advance, so the runner checks the sum of all.
        records = None
        if self.case.ranks == 1:
            records = self.records * repeats

        epochs = self.case.epochs * repeats
        told = {"workers": entry.workers or 1, "rank": rank, "seed": options.seed, "tpu": tpu, "epochs": epochs}
        told["feeds_step"] = bool(self.case.step)
        workload = workload_for(self.case, self.scenario.stage(self.dataset.workload, scratch), told)
        return PipelineJob(
            title=f"{self.case.scenario} pipeline {entry.pipeline}",
            batch_size=workload.batch_size,
            records=records,
            files=_real_paths(tuple(self.files)),
            needs_fresh_import=tpu == "local",
            scenario=self.case.scenario,
            pipeline=entry.pipeline,
            workload=workload,
            form=scenarios.batches_of(self.case.scenario),
            aliases=self.dataset.aliases,
            builds_each_pass=self.scenario.builds_each_pass,
            has_servers=entry.has_servers,
            tpu=tpu,
            allow_open_ports=options.allow_open_ports,
        )

    def reordered(self, seed: str | None) -> Self:
        if seed is None:
            return self
        workload = self.scenario.reordered(self.dataset.workload, random.Random(seed))
        return replace(self, dataset=replace(self.dataset, workload=workload))

    def sampled(self, records: int | None) -> Self:
        if records is None:
            return self
        most_workers = max(entry.workers or 1 for entry in self.case.entries)
        shards = min(len(self.files), max(_MOST_SAMPLE_SHARDS, most_workers * self.case.ranks))
        dataset = slice_of(self.dataset, records, shards)
        assert dataset
        return replace(self, dataset=dataset)

    def hidden_imbalance(self, records: int, readers: int) -> float:
        return sampling.hidden_imbalance(self.dataset, self.sampled(records).dataset, readers, self.shards() > 1)

    def places(self) -> list[str]:
        return [self.scenario.place(self.dataset)]

    def shares_disk_with_cache(self) -> bool:
        return all(os.stat(file).st_dev == cache.root().stat().st_dev for file in self.files)

    def shards(self) -> int:
        return self.scenario.shards(self.dataset.workload)

    def miniature(self, records: int) -> Recipe[Any]:
        return self.scenario.miniature(self.dataset.workload, records)

    def sliced(self, case: Case, records: int) -> Self | None:
        dataset = slice_of(self.dataset, records)
        if dataset is None:
            return None
        return replace(self, case=case, dataset=dataset, spec=None)

    def describe(self) -> DatasetInfo:
        dataset = self.dataset
        columns: dict[str, list[str]] = {}
        for name, kind in self.scenario.columns(dataset.workload):
            columns.setdefault(kind, []).append(name)
        return DatasetInfo(
            name=dataset.name,
            format=dataset.format,
            records=dataset.records,
            digest=dataset.digest,
            size_bytes=dataset.size_bytes,
            files=len(dataset.files),
            notes=dataset.notes,
            columns=columns,
        )

    def recheck(self) -> None:
        """Make a user's listing again. It has no files to watch, and takes as long to check as to time."""
        if self.spec is None or self.files:
            return
        with suppress(XbenchError):
            if ingest(self.spec).digest == self.dataset.digest:
                return
        raise conditions.data_changed(f"{self.spec.path} now matches other files")


def prepare(site: Site, case: Case, data: Recipe[Any] | DataSpec, progress: Progress = no_progress) -> DatasetInfo:
    """Generate or ingest the case's data on a site."""
    dataset = site.prepare(case, partial(_from_cache, data), progress)
    assert dataset
    return dataset


def _from_cache(data: Recipe[Any] | DataSpec, case: Case, resources: Resources, progress: Progress) -> ScenarioStage:
    if isinstance(data, Recipe):
        return ScenarioStage(case, resources, generate.fetch(case.scenario, data, resources.options.seed, progress))
    dataset = scenarios.get(case.scenario).adapt(ingest(data, progress), case.settings, progress)
    return ScenarioStage(case, resources, dataset, data)


def workload_for(case: Case, work: Workload, told: dict[str, Any]) -> Workload:
    """Fill in those of the case's settings, and then of `told`, that a dataset's workload has fields for."""
    values = {}
    for setting in scenarios.settings_of(case.scenario):
        if setting.role is not Role.DATA and setting.name in case.settings:
            values[setting.name] = case.settings[setting.name]
    values |= told
    known = {field.name for field in fields(work)}
    changes: dict[str, Any] = {name: value for name, value in values.items() if name in known}
    return replace(work, **changes)


@lru_cache(4)
def _real_paths(files: tuple[str, ...]) -> list[str]:
    """Resolve the paths once, since a folder of images has too many to resolve for each trial."""
    return [os.path.realpath(file) for file in files]
