"""Going on with an interrupted run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xbench.errors import XbenchError
from xbench.results.model import Case, Manifest, Trial
from xbench.results.run import Run
from xbench.runner.case import contenders

_CHOICES = ("seed", "rounds", "seconds", "baseline", "method", "cpus", "tpu")


def merge(old: Run, new: Manifest) -> tuple[Manifest, list[Trial]]:
    """The manifest and the trials to go on from. Refuses unless new trials would be comparable with the old."""
    if change := next(_changes(old.manifest, new), None):
        raise XbenchError(
            f"Can't resume {old.path}: {change}. Repeat the run as it was, or start anew with another --out."
        )
    kept = {id(trial) for case in new.plan for trial in _whole(case, old.lines)}
    machines = {each.name: each for each in [*old.manifest.machines, *new.machines]}
    manifest = replace(old.manifest, machines=list(machines.values()))
    return manifest, [trial for trial in old.lines if id(trial) in kept]


def _whole(case: Case, lines: Sequence[Trial]) -> list[Trial]:
    """A case's trials, without a round that was cut short, or a probe that no round followed."""
    trials = [trial for trial in lines if trial.case == case.name]
    last = max((trial.round or 0 for trial in trials), default=0)
    finished = {trial.entry for trial in trials if trial.round == last}
    if last and not all(entry.name in finished for entry in contenders(case, trials)):
        trials, last = [trial for trial in trials if trial.round != last], last - 1
    return [trial for trial in trials if last or trial.kind != "probe" or trial.status != "ok"]


def _changes(old: Manifest, new: Manifest) -> Iterator[str]:
    for key in _CHOICES:
        if old.study.get(key) != new.study.get(key):
            yield f"the plan changed: {key} was {old.study.get(key, 'unset')} and is now {new.study.get(key, 'unset')}"
    if [case.name for case in old.plan] != [case.name for case in new.plan]:
        yield "the plan changed: its cases differ"
    versions = [(old.versions, new.versions)]
    backends = [(was, now) for was in old.backends for now in new.backends if was.key == now.key]
    for was, now in [*versions, *((was.versions, now.versions) for was, now in backends)]:
        for library in sorted(was.keys() | now.keys()):
            if was.get(library) != now.get(library):
                yield f"the version of {library} changed from {was.get(library, 'none')} to {now.get(library, 'none')}"
    for case, again in zip(old.plan, new.plan, strict=True):
        if case != again:
            yield f"the plan changed: the entries or settings of '{case.name}' differ"
    for backend, same in backends:
        if (backend.pipelines, backend.helpers) != (same.pipelines, same.helpers):
            yield f"the source of the backend {backend.name} changed"
    for name, dataset in old.datasets.items():
        if name in new.datasets and (new.datasets[name].digest, new.datasets[name].records) != (
            dataset.digest,
            dataset.records,
        ):
            yield f"the data of '{name}' changed"
    if ("scheduler" in old.study) != ("scheduler" in new.study):
        yield "one of the two is on a cluster and the other is not"
    for machine, other in ((was, now) for was in old.machines for now in new.machines if was.name == now.name):
        if (machine.cpu, machine.cpus_used, machine.variables) != (other.cpu, other.cpus_used, other.variables):
            yield "the machine's CPUs or its thread and allocator variables changed"
