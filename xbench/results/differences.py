"""What differs between two runs besides their rates: machines, versions, method and source."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from xbench.results.model import BackendInfo, Case, Entry, Manifest
from xbench.results.run import Run


@dataclass(frozen=True)
class ChangedFact:
    """One fact with two values, as in "torch: numpy" was "1.26" and is "2.1"."""

    what: str
    old: str
    new: str


def between_runs(old: Run, new: Run) -> list[ChangedFact]:
    """List the differences in machines, versions, method and source files."""
    found = _differences(_facts(old.manifest), _facts(new.manifest))
    found += in_shared_keys(_digests(old.manifest), _digests(new.manifest))
    found += in_shared_keys(_conditions(old), _conditions(new))
    return found


def in_shared_keys(old: Mapping[str, object], new: Mapping[str, object]) -> list[ChangedFact]:
    """List the values that differ, ignoring any key that only one side has."""
    shared = old.keys() & new.keys()
    return [each for each in _differences(old, new) if each.what in shared]


def changed_source(old: Manifest, new: Manifest, case: Case, entry: Entry) -> list[str]:
    """Name the entry's pipeline and helpers whose text was edited, added or removed.

    Where a run holds no source, only the digests can be compared, and the name is that of the whole backend.
    """
    before = _sources(old, case, entry)
    after = _sources(new, case, entry)
    if not (before and after):
        return [entry.backend] if _digests_differ(old.backend_of(entry), new.backend_of(entry)) else []
    # Texts are matched rather than names, since a helper's name changes when its file is renamed.
    changed = [name for name in after if after[name] not in before.values()]
    for name, text in before.items():
        if name not in after and text not in after.values():
            changed.append(name)
    return changed


def changed_step(old: Manifest, new: Manifest) -> list[str]:
    """Name the step if its file was edited, or another function took its place."""
    if not (old.step and new.step):
        return []
    old_function = old.step.name.rpartition(":")[2]
    new_function = new.step.name.rpartition(":")[2]
    if old.step.source_digest == new.step.source_digest and old_function == new_function:
        return []
    return [f"the step {new.step.name}"]


def runs_the_same_code(old: Manifest, new: Manifest, case: Case, entry: Entry) -> bool:
    """Tell whether the entry's source, its libraries and the step are all as they were."""
    before = old.backend_of(entry)
    after = new.backend_of(entry)
    if before is None or after is None or changed_source(old, new, case, entry) or changed_step(old, new):
        return False
    if _digests_differ(before, after) or in_shared_keys(before.module_digests, after.module_digests):
        return False
    return before.versions == after.versions


def _digests_differ(old: BackendInfo | None, new: BackendInfo | None) -> bool:
    if old is None or new is None:
        return False
    are_recorded = bool(old.source_digest and new.source_digest)
    return are_recorded and old.source_digest != new.source_digest


def _sources(manifest: Manifest, case: Case, entry: Entry) -> dict[str, str]:
    """Return the source of the entry's pipeline and helpers by name, or nothing if the run did not store it."""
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
    """Return the digests of the backends' and the step's files, which also show an edit outside any function."""
    digests: dict[str, object] = {}
    for backend in manifest.backends:
        if backend.source_digest:
            digests[f"{backend.key}: hash of its source files"] = backend.source_digest
    if manifest.step:
        digests["the step: hash of its source files"] = manifest.step.source_digest
    return digests


def _conditions(run: Run) -> dict[str, object]:
    """Return how and where each case was timed."""
    conditions: dict[str, object] = {}
    for trial in run.lines:
        if trial.kind == "timed" and trial.status == "ok":
            conditions.setdefault(f"{trial.case}: method", trial.method)
            conditions.setdefault(f"{trial.case}: ran on", trial.machine)
    return conditions


def _facts(manifest: Manifest) -> dict[str, object]:
    """Return the run's length, machines and versions."""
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


def _differences(old: Mapping[str, object], new: Mapping[str, object]) -> list[ChangedFact]:
    differences = []
    for what in {**old, **new}:
        if old.get(what) != new.get(what):
            differences.append(ChangedFact(what, str(old.get(what, "none")), str(new.get(what, "none"))))
    return differences
