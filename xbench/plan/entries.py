"""The entries of each case, from the pipelines on offer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from xbench.errors import XbenchError, unknown
from xbench.plan.cases import Draft, check_size, is_cluster
from xbench.plan.study import Study
from xbench.results.model import BackendInfo, Case, Entry, PipelineInfo
from xbench.scenarios.settings import spell

# The settings that change the work itself, and the values that ask nothing of a pipeline.
_PLAIN = {"epochs": 1, "shuffle": 0, "deterministic": False, "ranks": 1}


def enter(drafts: Sequence[Draft], backends: Sequence[BackendInfo], study: Study) -> list[Case]:
    """The plan. A case for which no pipeline is on offer is left out."""
    _check_patterns(study.pipelines, backends)
    plan, size = [], 0
    for draft in drafts:
        entries = [entry for backend in backends for entry in entries_of(draft, backend, study.pipelines)]
        if is_cluster(draft.case) and not any("placement" in entry.supports for entry in entries):
            # The local references would have nothing to stand beside.
            entries = [_without_cluster(entry) for entry in entries if "placement" in draft.chosen]
        runnable = sorted((each for each in entries if each.status == "ok"), key=lambda each: each.label != "tuned")
        if draft.preset.thorough and runnable:
            entries.append(replace(runnable[0], name=f"{runnable[0].name} (control)", control_of=runnable[0].name))
        check_size(size := size + len(entries))
        if entries:
            plan.append(replace(draft.case, entries=entries))
    if not plan:
        scenarios = ", ".join(dict.fromkeys(draft.case.scenario for draft in drafts))
        raise XbenchError(
            f"None of the chosen pipelines does these cases of {scenarios}. 'xbench list' shows them all."
        )
    if study.tpu and not any(
        "placement" in each.supports and each.status == "ok" for case in plan for each in case.entries
    ):
        raise XbenchError("--tpu needs TensorFlow's streaming_files or data_service, and neither can run in this plan.")
    _check_baseline(study.baseline, [entry for case in plan for entry in case.entries])
    return plan


def _without_cluster(entry: Entry) -> Entry:
    if entry.status != "ok":
        return entry
    return replace(entry, status="unsupported", reason="reads locally, and no chosen pipeline does placement=cluster")


def entries_of(draft: Draft, backend: BackendInfo, patterns: Sequence[str]) -> Iterator[Entry]:
    suffix = f"@{backend.environment}" if backend.environment else ""
    if backend.status != "ok":
        if not patterns or any(_may_match(backend, pattern) for pattern in patterns):
            yield Entry(
                backend.key,
                backend.name,
                "",
                "",
                None,
                backend.environment,
                status=backend.status,
                reason=backend.problem,
            )
        return
    for pipeline in _offered(draft, backend, patterns):
        settings = draft.case.settings
        lacking = [
            key for key, plain in _PLAIN.items() if settings.get(key, plain) != plain and key not in pipeline.supports
        ]
        counts: Sequence[int | None] = draft.workers if "workers" in pipeline.supports else [None]
        for workers in counts:
            yield Entry(
                name=f"{backend.name}/{pipeline.name}{f':{workers}' if workers else ''}{suffix}",
                backend=backend.name,
                pipeline=pipeline.name,
                label=pipeline.label,
                workers=workers,
                environment=backend.environment,
                supports=pipeline.supports,
                solo=pipeline.solo,
                status="unsupported" if lacking else "ok",
                reason=f"does not support {', '.join(f'{key}={spell(settings[key])}' for key in lacking)}"
                * bool(lacking),
            )


def _offered(draft: Draft, backend: BackendInfo, patterns: Sequence[str]) -> list[PipelineInfo]:
    offered = [each for each in backend.pipelines if each.scenario == draft.case.scenario]
    if not is_cluster(draft.case):
        offered = [each for each in offered if "placement" not in each.supports]
    elif not patterns and any(each.label == "tuned" for each in offered):
        # The tuned local pipelines stand beside the cluster's, for reference.
        offered = [each for each in offered if "placement" in each.supports or each.label == "tuned"]
    if patterns:
        offered = [each for each in offered if any(_matches(backend, each, pattern) for pattern in patterns)]

    def belongs(pipeline: PipelineInfo) -> bool:
        name = f"{backend.name}/{pipeline.name}"
        if any(each.startswith(f"{backend.name}/") for each in draft.pipelines):
            return name in draft.pipelines
        if "parser_calls" in draft.chosen.intersection(pipeline.supports):
            return True
        return (
            pipeline.label != "classic" or draft.preset.classic_pipelines or bool({name, pipeline.name} & {*patterns})
        )

    return list(filter(belongs, offered))


def _matches(backend: BackendInfo, pipeline: PipelineInfo, pattern: str) -> bool:
    name = f"{backend.name}/{pipeline.name}"
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(pipeline.name, pattern)


def _may_match(backend: BackendInfo, pattern: str) -> bool:
    """For a backend that did not load, and whose pipelines are therefore unknown."""
    return "/" not in pattern or fnmatchcase(backend.name, pattern.partition("/")[0])


def _check_patterns(patterns: Sequence[str], backends: Sequence[BackendInfo]) -> None:
    offered = [(backend, pipeline) for backend in backends for pipeline in backend.pipelines]
    for pattern in patterns:
        unloaded = any(backend.status != "ok" and _may_match(backend, pattern) for backend in backends)
        if not unloaded and not any(_matches(backend, pipeline, pattern) for backend, pipeline in offered):
            raise unknown("pipeline", pattern, (f"{backend.name}/{pipeline.name}" for backend, pipeline in offered))


def _check_baseline(baseline: str | None, entries: Sequence[Entry]) -> None:
    if baseline is None or any(not entry.pipeline and baseline.startswith(f"{entry.backend}/") for entry in entries):
        return
    names = {f"{entry.backend}/{entry.pipeline}" for entry in entries if entry.pipeline}
    if baseline not in names | {entry.name for entry in entries}:
        raise unknown("baseline", baseline, names)
