"""The conformance suite: a backend's pipelines, proved on each scenario's awkward little datasets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from xbench import scenarios
from xbench.core.dataset import Progress
from xbench.matrix import cases, entries
from xbench.matrix.planning import Planner
from xbench.matrix.study import MatrixStudy
from xbench.matrix.verifying import first_finding
from xbench.proofs.evidence import Evidence
from xbench.proofs.finding import Fault, Finding
from xbench.results.model import FAULTS, BackendInfo, Case, PipelineInfo
from xbench.runner.observer import Observer
from xbench.scenarios.exercises import Exercise
from xbench.scenarios.ingest import recognise
from xbench.site.site import Site


@dataclass(frozen=True)
class Outcome:
    exercise: Exercise
    # This is None where the pipeline passed.
    finding: Finding | None

    @property
    def is_fault(self) -> bool:
        """Tell whether the pipeline is at fault, which one that only declines an exercise is not."""
        if self.finding is None:
            return False
        return self.finding.status in (*FAULTS, "unavailable") or self.finding.fault is Fault.STALE


@dataclass(frozen=True)
class PipelineCheck:
    pipeline: PipelineInfo
    outcomes: list[Outcome]

    @property
    def passed(self) -> int:
        return sum(outcome.finding is None for outcome in self.outcomes)

    @property
    def is_sound(self) -> bool:
        return self.passed > 0 and not any(outcome.is_fault for outcome in self.outcomes)


class Suite:
    def __init__(self, site: Site, study: MatrixStudy, backend: BackendInfo) -> None:
        self.study = study
        self.site = site
        self.backend = backend
        # Each pipeline is rehearsed once for each format.
        self._rehearsed: set[tuple[str, str, str]] = set()

    def run(self, folder: Path, progress: Progress) -> list[PipelineCheck]:
        """Return a result for every pipeline, even one that no exercise could run. Samples are written to `folder`."""
        results = {(each.scenario, each.name): PipelineCheck(each, []) for each in self.backend.pipelines}
        todo = []
        for scenario in dict.fromkeys(each.scenario for each in self.backend.pipelines):
            todo += [(scenario, exercise) for exercise in scenarios.get(scenario).exercises(folder)]
        for done, (scenario, exercise) in enumerate(todo):
            progress(done, len(todo))
            for pipeline, finding in self._attempt(scenario, exercise):
                results[scenario, pipeline].outcomes.append(Outcome(exercise, finding))
        return [results[key] for key in sorted(results)]

    def _attempt(self, scenario: str, exercise: Exercise) -> Iterator[tuple[str, Finding | None]]:
        """Prove each pipeline that claims to do this."""
        planner = self._planner(scenario, exercise)
        case = self._case(planner.drafts[0])
        if not case.entries:
            return
        dataset = planner.prepare(case, self.site)
        for entry in case.entries:
            key = scenario, entry.pipeline, dataset.format
            sites = [self.site] * case.ranks
            evidence = Evidence(sites, case, entry, dataset, key not in self._rehearsed, samples_memory=False)
            finding = first_finding(evidence)
            if finding is None or finding.fault is Fault.STALE:
                self._rehearsed.add(key)
            yield entry.pipeline, finding

    def _planner(self, scenario: str, exercise: Exercise) -> Planner:
        # An exercise demands only what it names, so that a pipeline which can't shuffle is still proved on the rest.
        demanded = scenarios.get(scenario).as_in_training
        plain = {each.name: each.default for each in scenarios.settings_of(scenario) if each.name in demanded}
        settings = plain | {"batch_size": 16, "workers": 2} | exercise.settings
        choices = {
            "scenarios": [scenario],
            "set": {key: [value] for key, value in settings.items()},
            "data": [exercise.data] if exercise.data else [],
        }
        study = self.study.model_copy(update=choices)
        own = [cases.Own(*recognise(spec)) for spec in study.data_specs()]
        return Planner(study, own, cpus=1, observer=Observer())

    def _case(self, draft: cases.Draft) -> Case:
        draft = replace(draft, preset=replace(draft.preset, classic_pipelines=True))
        claimed = []
        for entry in entries.entries_of(draft, self.backend, self.study):
            # In a cluster's case, the local references would be proved for nothing.
            if entry.status == "ok" and entry.has_servers == draft.case.on_cluster:
                claimed.append(entry)
        return replace(draft.case, entries=claimed)
