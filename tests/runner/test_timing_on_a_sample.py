"""A pass that is too long to time whole is timed on a part that stands for all of it."""

import pytest

import xbench
from xbench.runner import pilot

# A pass waits 0.25 s for each MB before it starts, and 1.5 s for each MB that it delivers.
# Its trial's clock moves only by these waits, so the machine's speed plays no part.
PLUGIN = """
import os

import xbench
from xbench.formats import shards
from xbench.trial import counters

backend = xbench.Backend("sleepy")
now = counters.monotonic()
counters.monotonic = lambda: now


@backend.pipeline("stream")
def by_size(work):
    global now
    now += 0.25e-6 * sum(map(os.path.getsize, work.files))
    for batch in shards.batches(work):
        now += 1.5e-6 * sum(map(len, batch))
        yield batch
"""
LINES = [b"a" * 30] * 5000 + [b"b" * 170] * 5000


def timed(tmp_path, files):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "data").mkdir()
    each = len(LINES) // files
    for number in range(files):
        (tmp_path / "data" / f"{number:04}.txt").write_bytes(b"\n".join(LINES[number * each :][:each]))
    run = xbench.run(
        data=tmp_path / "data",
        backends=tmp_path / "plugin.py",
        set={"batch_size": 32},
        rounds=2,
        seconds=0.1,
        best_seconds=0.1,
        pass_seconds=0.2,
        out=tmp_path / "out",
    )
    (row,) = run.summary.to_dict("records")
    return row, (tmp_path / "out" / "report.md").read_text()


def test_one_large_file_is_timed_on_a_sample_with_the_start_of_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "_SAMPLE_BYTES", 100_000)
    row, report = timed(tmp_path, files=1)
    assert row["records_per_s"] == pytest.approx(len(LINES) / 1.75, rel=0.08)
    assert row["timed_share"] == pytest.approx(0.1, rel=0.02)
    assert row["first_batch_s"] > 0.25
    assert "each read a sample of 991 records" in report
    assert "only the first" not in report


def test_many_small_files_are_read_in_a_new_order(tmp_path):
    _, report = timed(tmp_path, files=200)
    assert "each read the files in a new order each round" in report
    assert "only the first" not in report
