"""The real frameworks and stores."""

from itertools import product

from support import measure

import xbench

BACKENDS = ["tensorflow", "torch", "caffe2"]


def test_every_local_case_of_the_standard_preset_has_a_stock_and_a_tuned_entry_from_each_backend(tmp_path, kept_trials):
    settings = {"records": 300, "glob.files": 3, "workers": 2, "stream.placement": "local"}
    summary = measure(tmp_path, scenarios="glob,csv,stream,db", set=settings).summary
    assert set(summary["status"]) == {"ok"}
    for _, case in summary.groupby("case"):
        labels = case["label"].replace("plain", "stock")
        assert set(zip(case["backend"], labels, strict=True)) >= set(product(BACKENDS, ["stock", "tuned"]))
        assert case["digest"].nunique() == 1
    assert summary["case"].nunique() == 6 and summary["scenario"].isin(["csv", "db"]).sum() <= 30


def test_ranks_are_exactly_once_on_uneven_shards(tmp_path, kept_hosts):
    settings = {"records": 203, "record_bytes": 20, "files": 5, "ranks": [2, 3], "format": "tfrecord", "workers": 2}
    pipelines = "tensorflow/interleave,torch/blocks,torch/blocks_workers,caffe2/cursor_per_thread"
    run = measure(tmp_path, scenarios="stream", pipelines=pipelines, set=settings | {"placement": "local"})
    assert list(run.summary[["status", "records"]].itertuples(index=False)) == [("ok", 203)] * 8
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
