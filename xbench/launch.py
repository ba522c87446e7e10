"""Starts a study: picks its kind of experiment, opens the machines that it asks for, and hands both to the runner."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from xbench import reporting
from xbench.core.errors import XbenchError, not_installed
from xbench.matrix.experiment import Matrix
from xbench.matrix.study import MatrixStudy
from xbench.results.run import Run
from xbench.runner import destination
from xbench.runner.budget import require_enough
from xbench.runner.experiment import Experiment
from xbench.runner.forecast import Forecast, forecast_of
from xbench.runner.observer import Observer
from xbench.runner.run import Runner
from xbench.runner.sites import Local, Sites
from xbench.site.site import Site
from xbench.study.choices import INTAKE_OPTIONS
from xbench.study.merging import merged
from xbench.study.model import Study
from xbench.versus.study import VersusStudy

# Python's own start takes about this long, and no clock here sees it.
_START_UP_S = 1
_MATRIX_KEYS = [*MatrixStudy.model_fields, *INTAKE_OPTIONS]


def assemble(given: Mapping[str, Any]) -> MatrixStudy | VersusStudy:
    """Make the study of these choices. They override those in the file that `study` names."""
    choices = merged(given, known=[*_MATRIX_KEYS, *VersusStudy.model_fields])
    if not choices.get("loaders"):
        for key in choices:
            if key not in _MATRIX_KEYS:
                raise XbenchError(f"'{key}' is for xbench versus, and needs a loader.")
        return MatrixStudy.of(choices)
    for key in choices:
        if key not in VersusStudy.model_fields:
            raise XbenchError(f"'{key}' is for xbench matrix. A loader finds its own data; --arg can tell it where.")
    return VersusStudy.of(choices)


def forecast(study: MatrixStudy | VersusStudy, observer: Observer) -> Forecast:
    """Say what `measure` would do, and how long it would take. This makes no folder, and runs no pipeline."""
    began = time.monotonic() - _START_UP_S
    experiment = _experiment(study)
    with closing(_open_sites(study, experiment, None)) as sites:
        cases, disk_bytes = experiment.outline(sites, observer)
    if study.budget:
        require_enough(study, began, cases, len(sites.all))
    return forecast_of(study, cases, disk_bytes, len(sites.all))


def measure(study: MatrixStudy | VersusStudy, command: str, observer: Observer) -> reporting.Run:
    """Run the study, into its folder. Reports are the caller's to write."""
    began = time.monotonic() - _START_UP_S
    experiment = _experiment(study)
    earlier = destination.earlier_run(study)
    with closing(_open_sites(study, experiment, earlier)) as sites:
        finished = Runner(experiment, study, sites, observer).run(command, began)
    return reporting.Run.of(finished)


def _experiment(study: MatrixStudy | VersusStudy) -> Experiment:
    if isinstance(study, VersusStudy):
        # Comparing loaders needs scipy.stats, whose import would add half as much again to a matrix's start.
        from xbench.versus.experiment import Versus

        return Versus(study)
    return Matrix(study)


def _open_sites(study: Study, experiment: Experiment, earlier: Run | None) -> Sites:
    sources = [replace(source, retains_memory=_may_retain_memory(study)) for source in experiment.sources()]
    if study.scheduler is None:
        return Local(Site(study.site_options(), sources, experiment.scenarios()))
    try:
        from xbench.cluster.sites import Cluster
    except ModuleNotFoundError:
        raise XbenchError(f"--scheduler needs Dask, and {not_installed('distributed')}") from None
    known_machines = []
    if earlier:
        known_machines = earlier.manifest.machines
    return Cluster(study, sources, experiment.scenarios(), known_machines)


def _may_retain_memory(study: Study) -> bool:
    """Tell whether any case may have allocator=retain. The hosts start before the cases are planned."""
    for key, values in study.set.items():
        if key.endswith("allocator") and "retain" in values:
            return True
    return isinstance(study, MatrixStudy) and "allocator" not in study.set
