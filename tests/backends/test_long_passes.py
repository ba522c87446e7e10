"""What the harness assumes of every built-in pipeline, and can't prove in a short pass."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module", params=["tensorflow", "torch", "caffe2"])
def seen(request, tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("drive.py"), request.param, tmp_path_factory.mktemp("data")]
    return json.loads(subprocess.check_output(command))


def test_a_pass_of_a_trillion_epochs_starts_and_runs_on(seen):
    assert set(seen["endless"].values()) == {1200}, seen["endless"]


def test_a_shuffle_buffer_mixes_across_files_and_holds_records_back(seen):
    """There are 400 records in files of 100, and a buffer of 200."""
    assert seen["shuffle"]
    for name, order in seen["shuffle"].items():
        assert sorted(order) == list(range(400)), name
        assert len({record // 100 for record in order[:50]}) > 1, name
        assert len({record // 100 for record in order[-100:]}) == 4, name


@pytest.mark.parametrize("seen", ["tensorflow", "torch"], indirect=True)
def test_each_pass_is_shuffled_anew(seen):
    assert set(seen["repeats_its_order"].values()) == {False}, seen["repeats_its_order"]


@pytest.mark.parametrize("seen", ["tensorflow"], indirect=True)
def test_two_iterators_of_one_dataset_each_get_every_record(seen):
    assert seen["two_at_once"] == {"csv": [1200, 1200], "parquet": [1200, 1200]}


def test_prefetch_counts_batches_over_all_workers(seen):
    assert seen["look_ahead"]
    for name, extra_batches in seen["look_ahead"].items():
        assert extra_batches == pytest.approx(40, abs=4), name
