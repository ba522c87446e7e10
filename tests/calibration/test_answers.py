"""That `calibrate` reads what its pipelines are known to do, with no clock involved but in the last test."""

import io
import re

import pytest
from support import cli

from xbench import StreamWorkload
from xbench.calibration import answers, pipelines
from xbench.reporting import Run
from xbench.results.model import BackendInfo, Case, Entry, Manifest, Trial
from xbench.results.statistics import Estimate


@pytest.fixture
def work_done(monkeypatch):
    """Count the reads that a pipeline makes in a pass. Each is followed by the same spin."""
    reads = []

    class Counted(io.BytesIO):
        def read(self, size):
            reads.append(size)
            return super().read(size)

    monkeypatch.setattr(pipelines, "open", lambda *_, **__: Counted(bytes(16 * 512)), raising=False)

    def count(name):
        reads.clear()
        work = StreamWorkload(files=["data"], format="fixed", record_bytes=16)
        assert sum(map(len, getattr(pipelines, name)(work))) == 512
        return len(reads)

    return count


def run_in_which(seconds, rounds=5):
    """Make a run in which each pipeline's passes take these seconds in turn."""
    entries = [Entry(name, *name.split("/"), "stock", None) for name in seconds]
    backends = [BackendInfo(name) for name in {entry.backend for entry in entries}]
    manifest = Manifest(2, "", "", 0, rounds, 1, "", None, {}, [Case("c", "stream", {}, entries)], backends, [], {}, {})
    trials = [
        Trial("c", name, "timed", records=512, round=n + 1, method="turns", passes=1, seconds=took[n % len(took)])
        for name, took in seconds.items()
        for n in range(rounds)
    ]
    return Run(None, manifest, trials)


def test_a_clock_that_counts_the_work_reads_each_truth(work_done, monkeypatch):
    def measure(pipelines, **_):
        return run_in_which({f"known/{name}": [work_done(name)] for name in pipelines})

    monkeypatch.setattr(answers, "_measure", measure)
    ratios = answers.read_pairs("auto").ratios
    assert [ratio.value for ratio in ratios.values()] == pytest.approx([1.0, 1.1, 1.1])
    assert all(answers.is_right(pair, ratio) for pair, ratio in ratios.items())


@pytest.mark.parametrize(
    ("pair", "reading"), [(0, Estimate(1.1, 1.08, 1.12, 10)), (1, Estimate(1.15, 1, 2, 10)), (2, Estimate(1, 1, 1, 10))]
)
def test_a_wrong_reading_is_called_wrong(pair, reading):
    assert not answers.is_right(answers.PAIRS[pair], reading)


def test_the_resolution_of_real_pipelines_follows_the_noise_of_the_entries_that_it_names():
    def resolution(best_noise, poor_noise):
        seconds = {"a/best": [1], "b/best": [2, 2 * best_noise], "b/poor": [4, 4 * poor_noise], "a/poor": [8, 16]}
        return answers.resolution_of(run_in_which(seconds))

    assert resolution(1, 1.25).of_best == pytest.approx(0)
    quiet = resolution(1.05, 1.25)
    # Five rounds that differ by 5% resolve a few percent.
    assert 0.02 < quiet.of_best < 0.07 < quiet.of_all
    noisy = resolution(1.05, 1.5)
    assert noisy.of_best == quiet.of_best and noisy.of_all > 1.5 * quiet.of_all


def test_the_command_gives_every_reading(monkeypatch, kept_hosts):
    real_measure = answers._measure

    def measure(**choices):
        if choices["scenarios"] == "csv":
            choices |= {
                "backends": ["torch", "caffe2"],
                "pipelines": "arrow_blocks,line_cursor,shared_reader",
                "method": "solo",
            }
            choices["set"] |= {"records": 300}
        return real_measure(**choices)

    monkeypatch.setattr(answers, "_measure", measure)
    monkeypatch.setattr(answers, "WAITERS", answers.WAITERS[:1])
    monkeypatch.setattr(answers, "_RECORDS", 1024)
    done = cli("calibrate", "--rounds=2", "--seconds=0.05")
    assert done.returncode == 0
    assert re.search(r"passes 5× apart +solo +1\.10 +\d+\.\d{3}", done.stdout)
    assert re.search(r"sleeps for each batch +\d of 1", done.stdout)
    assert re.search(r"real CSV pipelines: .*% between backends' best entries", done.stdout)
