"""The real frameworks and stores."""

from collections import Counter
from contextlib import closing
from itertools import product

from support import measure

import xbench
from xbench.launch import assemble
from xbench.matrix.experiment import Matrix
from xbench.plugins.sources import BUILT_IN

BACKENDS = ["tensorflow", "torch", "caffe2"]


def test_each_backend_has_one_baseline_and_one_or_two_tuned_pipelines_for_a_scenario(kept_hosts):
    with closing(Matrix(assemble({"backends": BUILT_IN})).open_site()) as site:
        backends = site.backends()
    assert len(backends) == 6
    for backend in backends:
        local = [each for each in backend.pipelines if "placement" not in each.supports]
        assert local, backend.problem
        assert all("Guide: " in each.source for each in local if each.label == "stock")
        for scenario in {each.scenario for each in local}:
            labels = Counter(each.label for each in local if each.scenario == scenario)
            assert labels["stock"] + labels["plain"] == 1 and labels["tuned"] in (1, 2), (backend.name, scenario)
        uses_our_threads = any("xbench.formats.threads.from_threads" in each.helpers for each in local)
        assert uses_our_threads == (backend.name == "caffe2")


def test_a_standard_case_ranks_every_backend_on_the_same_records(tmp_path, kept_trials):
    summary = measure(tmp_path, scenarios="db", set={"records": 300, "workers": 2}).summary
    assert set(summary["status"]) == {"ok"} and summary["digest"].nunique() == 1
    assert set(zip(summary["backend"], summary["label"], strict=True)) == set(product(BACKENDS, ["plain", "tuned"]))


def test_ranks_are_exactly_once_on_uneven_shards(tmp_path, kept_trials, no_memory_figures):
    settings = {"records": 203, "record_bytes": 20, "files": 5, "ranks": 3, "format": "tfrecord", "workers": 2}
    pipelines = "tensorflow/interleave,torch/blocks,torch/blocks_workers,caffe2/cursor_per_thread"
    run = measure(tmp_path, scenarios="stream", pipelines=pipelines, set=settings | {"placement": "local"})
    assert list(run.summary[["status", "records"]].itertuples(index=False)) == [("ok", 203)] * 4
    assert xbench.load(run.path).summary["status"].eq("ok").all()
    by_trial = run.trials.query("kind != 'probe'")["rank_records"]
    assert all(min(shares) > 0 and len(set(shares)) > 1 for shares in by_trial)


def test_the_classic_diagnostic_drains_tensorflow_alone(tmp_path, kept_hosts):
    settings = {"dtype": "string", "columns": 4, "records": 50, "batch_size": 1}
    run = measure(tmp_path, scenarios="csv", preset="classic", pipelines="fused,line_cursor", set=settings)
    assert run.summary.set_index("backend")["drained_records_per_s"].gt(0).to_dict() == {
        "tensorflow": True,
        "caffe2": False,
    }


def test_a_backend_is_not_imported_for_scenarios_that_it_lacks(tmp_path, kept_hosts):
    run = measure(tmp_path, "caffe2", "grain", "datasets", "webdataset", pipelines="cursor")
    assert [backend.name for backend in run.manifest.backends] == ["caffe2"]
