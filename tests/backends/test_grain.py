"""Checkpoints of Grain's tuned Parquet pipeline, and its pipelines with worker processes."""

import json
from dataclasses import replace
from importlib import import_module
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from xbench.core.workloads.parquet import Field, ParquetWorkload

ROWS = 600


@pytest.fixture
def work(tmp_path):
    path = str(tmp_path / "rows.parquet")
    pq.write_table(pa.table({"id": range(ROWS)}), path, row_group_size=130)
    return ParquetWorkload(files=[path], fields=(Field("id", "int"),), batch_size=8, workers=3)


def new_iterator(work):
    return iter(import_module("xbench_grain.parquet").row_groups(work))


def ids_of(batches):
    return [int(number) for batch in batches for number in batch["id"]]


def read_with_restarts(work, batches_between):
    """Read a whole pass, moving the state to a new iterator after every so many batches."""
    ids = []
    iterator = new_iterator(work)
    while part := ids_of(islice(iterator, batches_between)):
        ids += part
        saved = json.dumps(iterator.get_state())
        iterator = new_iterator(work)
        iterator.set_state(json.loads(saved))
    return ids


@pytest.mark.parametrize("settings", [{}, {"shuffle": 50, "epochs": 2}])
def test_a_resumed_pass_has_each_row_once_and_keeps_its_order(work, settings):
    work = replace(work, **settings)
    resumed = read_with_restarts(work, 4)
    assert sorted(resumed) == sorted([*range(ROWS)] * work.epochs)
    assert resumed == ids_of(new_iterator(work))


def test_only_a_workers_last_batch_is_short(work):
    sizes = [len(batch["id"]) for batch in new_iterator(replace(work, workers=1, batch_size=100))]
    assert sizes == [100] * 6


def test_the_worker_processes_deliver_what_the_threads_do(work):
    work = replace(work, workers=2, shuffle=50, epochs=2)
    in_processes = import_module("xbench_grain.parquet").row_groups_processes(work)
    assert ids_of(in_processes) == ids_of(new_iterator(work))
