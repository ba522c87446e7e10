"""Starting a study on the machines that it asks for: this one, or a Dask cluster's."""

from contextlib import closing

from xbench.errors import XbenchError, not_installed
from xbench.plan.study import Study
from xbench.results.run import Run
from xbench.runner import destination, matrix, planning
from xbench.runner.fleet import Fleet, Local
from xbench.runner.observer import Observer


def forecast(study: Study, observer: Observer) -> planning.Forecast:
    """What `measure` would do. It generates nothing, and makes no folder."""
    with closing(_open_fleet(study, None)) as fleet:
        return planning.forecast(study, fleet, observer)


def measure(study: Study, command: str, observer: Observer) -> Run:
    """Run the study, into its folder. Reports are the caller's to write."""
    earlier = destination.earlier_run(study)
    with closing(_open_fleet(study, earlier)) as fleet:
        return matrix.Matrix(study, fleet, observer).run(command)


def _open_fleet(study: Study, earlier: Run | None) -> Fleet:
    if study.scheduler is None:
        return Local(study)
    try:
        from xbench.cluster.fleet import Cluster
    except ModuleNotFoundError:
        raise XbenchError(f"--scheduler needs Dask, and {not_installed('distributed')}") from None
    if earlier is None:
        return Cluster(study, [])
    return Cluster(study, earlier.manifest.machines)
