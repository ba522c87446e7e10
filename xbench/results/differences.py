"""What differs between two runs besides their rates: machines, versions, method and source."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from xbench.results.model import Case, Entry, Manifest
from xbench.results.run import Run


@dataclass(frozen=True)
class Difference:
    what: str
    old: str
    new: str


def between_runs(old: Run, new: Run) -> list[Difference]:
    found = _differences(_facts(old.manifest), _facts(new.manifest))
    found += in_shared_keys(_digests(old.manifest), _digests(new.manifest))
    found += in_shared_keys(_conditions(old), _conditions(new))
    return found


def in_shared_keys(old: Mapping[str, object], new: Mapping[str, object]) -> list[Difference]:
    return [each for each in _differences(old, new) if each.what in old and each.what in new]


def changed_source(old: Manifest, new: Manifest, case: Case, entry: Entry) -> list[str]:
    """The names of the entry's pipeline and helpers whose text was edited, added or removed."""
    before = _sources(old, case, entry)
    after = _sources(new, case, entry)
    if not (before and after):
        return []
    # By text, since a helper's name holds that of its file, which may have been renamed.
    changed = [name for name in after if after[name] not in before.values()]
    for name, text in before.items():
        if name not in after and text not in after.values():
            changed.append(name)
    return changed


def _sources(manifest: Manifest, case: Case, entry: Entry) -> dict[str, str]:
    """By name. Empty where the run did not record the pipeline's source."""
    backend = manifest.backend_of(entry)
    if backend is None:
        return {}
    pipeline = backend.pipeline(case.scenario, entry.pipeline)
    if pipeline is None or not pipeline.source:
        return {}
    sources = {pipeline.name: pipeline.source}
    for name in pipeline.helpers:
        sources[name] = backend.helpers.get(name, "")
    return sources


def _digests(manifest: Manifest) -> dict[str, object]:
    """These tell of an edit outside any function, such as to a constant."""
    digests: dict[str, object] = {}
    for backend in manifest.backends:
        if backend.source_digest:
            digests[f"{backend.key}: hash of its source files"] = backend.source_digest
    return digests


def _conditions(run: Run) -> dict[str, object]:
    conditions: dict[str, object] = {}
    for trial in run.lines:
        if trial.kind == "timed" and trial.status == "ok":
            conditions.setdefault(f"{trial.case}: method", trial.method)
            conditions.setdefault(f"{trial.case}: ran on", trial.machine)
    return conditions


def _facts(manifest: Manifest) -> dict[str, object]:
    facts: dict[str, object] = {"rounds": manifest.rounds, "seconds": manifest.seconds, **manifest.versions}
    facts["rates on generated data"] = "of short passes" if manifest.format_version == 1 else "of a long epoch"
    for machine in manifest.machines:
        hardware = asdict(machine)
        del hardware["name"], hardware["variables"]
        name = "machine" if machine.name == "local" else machine.name
        for key, value in (hardware | machine.variables).items():
            facts[f"{name}: {key}"] = value
    for backend in manifest.backends:
        for library, version in backend.versions.items():
            facts[f"{backend.key}: {library}"] = version
    return facts


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[Difference]:
    differences = []
    for what in {**old, **new}:
        if old.get(what) != new.get(what):
            differences.append(Difference(what, str(old.get(what, "none")), str(new.get(what, "none"))))
    return differences
