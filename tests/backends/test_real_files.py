"""Real public files. One backend takes them through a whole run; the two that are slow to start only read them."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from support import contents, measure

from xbench.core.dataset import DataSpec
from xbench.scenarios.ingest import ingest, registry

PIPELINES = {
    "tensorflow": ["csv/fused", "stream/parallel_reads", "db/generator", "db/cursor", "parquet/generator"],
    "torch": [
        "csv/pandas_workers",
        "csv/arrow_workers",
        "stream/shard_workers",
        "db/map_style_workers",
        "parquet/iter_batches_workers",
    ],
}


@pytest.fixture
def listed(samples):
    """Yield the samples' paths and true counts, and check afterwards that the files are untouched."""
    manifest = json.loads((samples / "manifest.json").read_text())
    formats = [name for name in registry.formats() if registry.scenario_of(name) in ("csv", "stream", "db", "parquet")]
    before = contents(samples)
    yield {samples / each["path"]: each["records"] for each in manifest if each["format"] in formats}
    assert contents(samples) == before


def test_a_run_on_real_files_gives_their_true_counts(tmp_path, listed, kept_trials):
    pipelines = "line_cursor,shared_reader,block_cursor,cursor,batch_cursor"
    run = measure(tmp_path, "caffe2", scenarios=None, data=list(listed), pipelines=pipelines, set={"workers": 2})
    for case, records in zip(run.manifest.plan, listed.values(), strict=True):
        rows = run.summary[run.summary["case"] == case.name]
        found = set(rows[["status", "records"]].itertuples(index=False))
        assert found == {("ok", records)}, list(rows["reason"])


@pytest.mark.parametrize("backend", PIPELINES)
def test_real_files_are_read_exactly(backend, tmp_path, listed):
    datasets = [ingest(DataSpec(str(path))) for path in listed]
    assert [dataset.records for dataset in datasets] == list(listed.values())
    pickled = tmp_path / "datasets"
    pickled.write_bytes(pickle.dumps(datasets))

    command = [sys.executable, Path(__file__).with_name("drive_samples.py"), backend, pickled, *PIPELINES[backend]]
    seen = json.loads(subprocess.check_output(command, timeout=300))

    for name in PIPELINES[backend]:
        scenario = name.partition("/")[0]
        expected = [[each.name, each.records, each.digest] for each in datasets if each.scenario == scenario]
        assert expected and seen[name] == expected, name
