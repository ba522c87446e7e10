"""A whole run, from its study to its reports."""

import platform
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from importlib import metadata

from xbench.datasets import cache
from xbench.errors import XbenchError
from xbench.plan import entries
from xbench.plan.study import Study
from xbench.results.model import FORMAT_VERSION, BackendInfo, Case, DatasetInfo, Machine, Manifest, Trial
from xbench.results.run import Run
from xbench.runner import destination, planning, resume, signals
from xbench.runner.case import CaseRun, steps_left
from xbench.runner.fleet import Fleet, Local
from xbench.runner.journal import Journal
from xbench.runner.observer import Observer
from xbench.runner.planning import Forecast
from xbench.runner.site import Site
from xbench.version import VERSION

_LIBRARIES = ("numpy", "pyarrow", "lmdb", "plyvel", "xxhash", "pandas", "scipy")


def forecast(study: Study, observer: Observer) -> Forecast:
    """What `measure` would do. It generates nothing, and makes no folder."""
    with closing(_fleet(study, None)) as fleet:
        drafts = planning.draft(study, planning.own_data(study, observer), _cpus(fleet))
        return planning.forecast(study, drafts, entries.enter(drafts, fleet.backends(), study))


def measure(study: Study, command: str, observer: Observer) -> Run:
    """Run the study, into its folder. Reports are the caller's to write."""
    earlier = destination.earlier_run(study)
    # The hosts import their backends while the data is read.
    with signals.watching(), closing(_fleet(study, earlier)) as fleet, cache.in_use():
        own = planning.own_data(study, observer)
        drafts = planning.settle_cold(planning.draft(study, own, _cpus(fleet)), own, fleet.sites[0], observer)
        data = {one.case.name: planning.data_of(one, own) for one in drafts}
        with observer.preparing("Importing the backends"):
            backends = fleet.backends()
        plan = entries.enter(drafts, backends, study)

        def prepare(case: Case, site: Site) -> DatasetInfo:
            with observer.preparing(f"Preparing {case.name}") as progress:
                return site.prepare(case, data[case.name], progress)

        datasets = {}
        for case in plan:
            # On a cluster, generated data waits until it is known which machine needs it.
            for site in fleet.sites if case.data is not None or not study.scheduler else ():
                datasets[case.name] = prepare(case, site)
                if case.data is not None:
                    _require_same(case, datasets[case.name], own[case.data][1].digest)

        with destination.claim(study) as path:
            manifest = _manifest(study, command, plan, backends, fleet.machines(), datasets)
            kept: Sequence[Trial] = []
            # Another run may have written here while this one was preparing.
            if study.out and (earlier := destination.earlier_run(study)):
                manifest, kept = resume.merge(earlier, manifest)
            journal = Journal(path, manifest, kept, study.toml())
            for site in fleet.sites:
                journal.log(site.take_log())
            observer.began(journal.snapshot(), sum(steps_left(case, journal.of(case), study.rounds) for case in plan))

            def run_case(case: Case, sites: Sequence[Site], machine: str) -> None:
                for site in dict.fromkeys(sites) if study.scheduler else ():
                    dataset = site.prepare(case, data[case.name])
                    _require_same(case, dataset, journal.manifest.datasets.get(case.name, dataset).digest)
                    journal.add_dataset(case, dataset)
                CaseRun(case, sites, machine, study, journal, observer).run()
                observer.case_ended(journal.snapshot(), case)

            fleet.spread(plan, run_case, journal, observer)
            return journal.snapshot()


def _fleet(study: Study, earlier: Run | None) -> Fleet:
    if study.scheduler is None:
        return Local(study)
    try:
        from xbench.cluster.fleet import Cluster
    except ModuleNotFoundError as error:
        raise XbenchError(f"--scheduler needs {error.name}: pip install 'xbench[cluster]'") from None
    return Cluster(study, earlier.manifest.machines if earlier else [])


def _cpus(fleet: Fleet) -> int:
    return min(machine.cpus_used for machine in fleet.machines())


def _require_same(case: Case, dataset: DatasetInfo, digest: str) -> None:
    if dataset.digest != digest:
        raise XbenchError(
            f"The data of '{case.name}' is not the same everywhere: its digest is {digest} here and {dataset.digest} "
            "where it would be measured. Every machine needs the same files, and the same NumPy to generate data."
        )


def _manifest(
    study: Study,
    command: str,
    plan: list[Case],
    backends: list[BackendInfo],
    machines: list[Machine],
    datasets: dict[str, DatasetInfo],
) -> Manifest:
    versions = {"xbench": VERSION, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return Manifest(
        format_version=FORMAT_VERSION,
        command=command,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=study.seed,
        rounds=study.rounds,
        seconds=study.seconds,
        preset=",".join(study.preset),
        baseline=study.baseline,
        study=study.saved(),
        plan=plan,
        backends=backends,
        machines=machines,
        versions=versions,
        datasets=datasets,
    )
