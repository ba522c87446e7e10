"""The exercises of `xbench check` on the built-in backends: one record, more workers than files, ranks and the rest.

Every pipeline does every exercise, under every proof, but in one process. `make conformance` runs the command itself,
which starts a fresh process for each. Only that gives the exercises to the classic pipelines, and to Grain's with
worker processes, which take seconds to start a pass.
"""

from contextlib import closing
from dataclasses import replace

import pytest

from xbench import scenarios
from xbench.core.dataset import no_progress
from xbench.launch import assemble
from xbench.matrix.conformance import Suite
from xbench.matrix.experiment import Matrix

MEDIA = {"image", "parquet"}
ALL = {"glob", "csv", "stream", "db", *MEDIA}
SCENARIOS = {"tensorflow": ALL, "torch": ALL, "caffe2": ALL, "grain": MEDIA, "datasets": MEDIA, "webdataset": {"image"}}


@pytest.fixture(scope="module")
def exercises(tmp_path_factory):
    """Write each scenario's awkward files once, so that the cache spares the later backends their intake."""
    folder = tmp_path_factory.mktemp("exercises")
    with pytest.MonkeyPatch.context() as patch:
        for scenario in map(scenarios.get, ALL):
            written = list(scenario.exercises(folder))
            patch.setattr(type(scenario), "exercises", lambda *_, written=written: iter(written))
        yield folder


@pytest.mark.parametrize("backend", SCENARIOS)
def test_every_pipeline_is_exact_on_the_awkward_datasets(backend, exercises, kept_trials, no_memory_figures):
    study = assemble({"backends": backend, "timeout": 120, "preset": "quick"})
    with closing(Matrix(study).open_site()) as site:
        (info,) = site.backends()
        assert info.status == "ok", info.problem
        quick = [each for each in info.pipelines if each.label != "classic" and not each.name.endswith("_processes")]
        results = Suite(site, study, replace(info, pipelines=quick)).run(exercises, no_progress)

    faults = []
    for result in results:
        name = f"{result.pipeline.scenario}/{result.pipeline.name}"
        faults += [f"{name}, {each.exercise.title}: {each.finding.reason}" for each in result.outcomes if each.is_fault]
    assert not faults, "\n".join(faults)
    assert [result.pipeline.name for result in results if not result.is_sound] == []
    assert {result.pipeline.scenario for result in results} == SCENARIOS[backend]
