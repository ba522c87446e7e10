"""The entries of each case, from the pipelines on offer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from xbench import scenarios
from xbench.core import limits
from xbench.core.errors import XbenchError, unknown
from xbench.core.settings import Role, spell
from xbench.matrix.cases import Draft
from xbench.matrix.replaced import without_ending
from xbench.matrix.study import MatrixStudy
from xbench.results.model import BackendInfo, Case, Entry, PipelineInfo


def enter(drafts: Sequence[Draft], backends: Sequence[BackendInfo], study: MatrixStudy) -> list[Case]:
    """Give each case its entries. A case for which no pipeline is on offer is left out."""
    _check_patterns(study.pipelines, backends)
    plan = []
    everyone: list[Entry] = []
    for draft in drafts:
        entries = _entries(draft, backends, study)
        everyone += entries
        limits.check_entries(len(everyone))
        if entries:
            plan.append(replace(draft.case, entries=entries))
    if not plan:
        names = ", ".join(dict.fromkeys(draft.case.scenario for draft in drafts))
        raise XbenchError(f"None of the chosen pipelines does these cases of {names}. 'xbench list' shows them all.")
    if study.tpu and not any(entry.has_servers and entry.status == "ok" for entry in everyone):
        raise XbenchError("--tpu needs TensorFlow's streaming_files or data_service, and neither can run in this plan.")
    if study.baseline is not None:
        _check_baseline(study.baseline, everyone, backends)
    return plan


def _entries(draft: Draft, backends: Sequence[BackendInfo], study: MatrixStudy) -> list[Entry]:
    entries: list[Entry] = []
    for backend in backends:
        entries += entries_of(draft, backend, study)
    if draft.case.on_cluster and not any(entry.has_servers for entry in entries):
        # The local references have nothing to stand beside. Say so, if the user asked for this case.
        if "placement" not in draft.chosen:
            return []
        return [_without_cluster(entry) for entry in entries]
    if draft.preset.thorough:
        entries += _control(entries)
    return entries


def _control(entries: Sequence[Entry]) -> list[Entry]:
    """Make a second copy of the first tuned entry, or else of the first."""
    runnable = [entry for entry in entries if entry.status == "ok"]
    if not runnable:
        return []
    tuned = [entry for entry in runnable if entry.label == "tuned"]
    twin = (tuned or runnable)[0]
    return [replace(twin, name=f"{twin.name} (control)", control_of=twin.name)]


def _without_cluster(entry: Entry) -> Entry:
    if entry.status != "ok":
        return entry
    return replace(entry, status="unsupported", reason="reads locally, and no chosen pipeline does placement=cluster")


def entries_of(draft: Draft, backend: BackendInfo, study: MatrixStudy) -> Iterator[Entry]:
    patterns = study.pipelines
    if backend.status != "ok":
        if not patterns or any(_may_match(backend, pattern) for pattern in patterns):
            yield Entry.of_unloaded(backend)
        return
    for pipeline in _offered(draft, backend, study):
        unmet = _unmet_demands(draft.case, pipeline)
        for workers in _worker_counts(draft, pipeline):
            entry = _entry(backend, pipeline, workers)
            if unmet:
                entry = replace(entry, status="unsupported", reason=f"does not support {', '.join(unmet)}")
            yield entry


def _worker_counts(draft: Draft, pipeline: PipelineInfo) -> Sequence[int | None]:
    if "workers" not in pipeline.supports:
        return [None]
    # The publish preset sweeps one thing at a time.
    if draft.preset.thorough and _is_of_a_swept_batch_size(draft) and "workers" not in draft.chosen:
        return draft.workers[-1:]
    return draft.workers


def _is_of_a_swept_batch_size(draft: Draft) -> bool:
    defaults = {setting.name: setting.default for setting in scenarios.settings_of(draft.case.scenario)}
    return draft.case.batch_size != defaults["batch_size"] and "batch_size" not in draft.chosen


def _entry(backend: BackendInfo, pipeline: PipelineInfo, workers: int | None) -> Entry:
    name = _full_name(backend, pipeline)
    if workers:
        name += f":{workers}"
    if backend.environment:
        name += f"@{backend.environment}"
    return Entry(
        name=name,
        backend=backend.name,
        pipeline=pipeline.name,
        label=pipeline.label,
        workers=workers,
        environment=backend.environment,
        supports=pipeline.supports,
        solo=pipeline.solo,
    )


def _unmet_demands(case: Case, pipeline: PipelineInfo) -> list[str]:
    unmet = []
    for setting in scenarios.settings_of(case.scenario):
        if setting.role is not Role.DEMAND or setting.name in pipeline.supports:
            continue
        value = case.settings.get(setting.name)
        if value is not None and value != setting.default:
            unmet.append(f"{setting.name}={spell(value)}")
    return unmet


def _offered(draft: Draft, backend: BackendInfo, study: MatrixStudy) -> list[PipelineInfo]:
    patterns = study.pipelines
    of_scenario = [each for each in backend.pipelines if each.scenario == draft.case.scenario]
    # Unless the user chose the pipelines, only the tuned local ones stand beside the cluster's, for reference.
    has_tuned = any(each.label == "tuned" for each in of_scenario)
    only_tuned_references = draft.case.on_cluster and has_tuned and not patterns
    offered = []
    for pipeline in of_scenario:
        has_servers = "placement" in pipeline.supports
        if has_servers and not draft.case.on_cluster:
            continue
        if only_tuned_references and not has_servers and pipeline.label != "tuned":
            continue
        if patterns and not _matches(backend, pipeline, patterns):
            continue
        if _belongs(draft, backend, pipeline, study):
            offered.append(pipeline)
    return offered


def _belongs(draft: Draft, backend: BackendInfo, pipeline: PipelineInfo, study: MatrixStudy) -> bool:
    """Tell whether the preset runs a pipeline, or the user has asked for it."""
    name = _full_name(backend, pipeline)
    if any(wanted.startswith(f"{backend.name}/") for wanted in draft.grid.pipelines):
        return name in draft.grid.pipelines
    if draft.preset.classic_pipelines or _is_named(name, pipeline, study):
        return True
    if _matches(backend, pipeline, draft.grid.left_out):
        return False
    if pipeline.label == "classic":
        # Setting a knob of the scenario's own brings in the pipelines that have it.
        return bool(scenarios.own_knobs(pipeline.scenario) & draft.chosen & set(pipeline.supports))
    # One that loses on speed may yet be the one that keeps a step fed.
    if pipeline.standard or study.pipelines or draft.case.has_step:
        return True
    return draft.preset.thorough and not _is_of_a_swept_batch_size(draft)


def _is_named(name: str, pipeline: PipelineInfo, study: MatrixStudy) -> bool:
    baseline = without_ending(study.baseline or "")
    return name in (baseline, *study.pipelines) or pipeline.name in study.pipelines


def _full_name(backend: BackendInfo, pipeline: PipelineInfo) -> str:
    return f"{backend.name}/{pipeline.name}"


def _matches(backend: BackendInfo, pipeline: PipelineInfo, patterns: Sequence[str]) -> bool:
    name = _full_name(backend, pipeline)
    if name in patterns:
        return True
    return any(fnmatchcase(name, pattern) or fnmatchcase(pipeline.name, pattern) for pattern in patterns)


def _may_match(backend: BackendInfo, pattern: str) -> bool:
    """Tell whether a pattern could match a backend that did not load, and whose pipelines are therefore unknown."""
    return "/" not in pattern or fnmatchcase(backend.name, pattern.partition("/")[0])


def _check_patterns(patterns: Sequence[str], backends: Sequence[BackendInfo]) -> None:
    offered = []
    for backend in backends:
        offered += [(backend, pipeline) for pipeline in backend.pipelines]
    for pattern in patterns:
        if any(backend.status != "ok" and _may_match(backend, pattern) for backend in backends):
            continue
        if not any(_matches(backend, pipeline, [pattern]) for backend, pipeline in offered):
            names = [_full_name(backend, pipeline) for backend, pipeline in offered]
            raise _not_found("pipeline", pattern, names, backends)


def _not_found(kind: str, name: str, known: Iterable[str], backends: Sequence[BackendInfo]) -> XbenchError:
    """Make the error for an unknown name. It may be that of a plugin that did not load, and so goes by its file."""
    owner = name.partition("/")[0]
    unloaded = [backend for backend in backends if backend.status != "ok"]
    if not unloaded or any(backend.name == owner for backend in backends):
        return unknown(kind, name, known)
    problems = " ".join(f"{backend.name} did not load: {backend.problem.rstrip('.')}." for backend in unloaded)
    return XbenchError(f"No backend that loaded has the {kind} '{name}'. {problems}")


def _check_baseline(baseline: str, entries: Sequence[Entry], backends: Sequence[BackendInfo]) -> None:
    pipelines = set()
    for entry in entries:
        # A backend that did not load has one entry, with no pipeline.
        if baseline == entry.name or (not entry.pipeline and baseline.startswith(f"{entry.backend}/")):
            return
        if entry.pipeline:
            pipelines.add(f"{entry.backend}/{entry.pipeline}")
    if baseline not in pipelines:
        raise _not_found("baseline", baseline, pipelines, backends)
