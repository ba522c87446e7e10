"""`xbench versus` from end to end."""

import shutil
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel
from support import cli, lines_in

import xbench
from xbench import launch
from xbench.launch import assemble
from xbench.results.standings import Standings
from xbench.runner.observer import Observer
from xbench.versus.findings import causes

LOADERS = Path(__file__).with_name("loaders")
BRIEF = {"rounds": 1, "seconds": 0.01, "pass_seconds": 1, "method": "solo"}
BRIEF_FLAGS = [f"--{key.replace('_', '-')}={value}" for key, value in BRIEF.items()]


def measure(out, *names, **choices):
    study = assemble(BRIEF | {"loaders": [f"{LOADERS / name}" for name in names], "out": out} | choices)
    return launch.measure(study, "xbench versus", Observer())


def by_pipeline(run):
    return {row.pipeline: row for row in run.summary.itertuples()}


def test_every_kind_of_loader_is_compared_with_the_first(tmp_path):
    kinds = ["batches", "generator", "one_shot", "endless", "short", "broken"]
    done = cli(
        "versus", *(f"plain.py:{kind}" for kind in kinds), *BRIEF_FLAGS, "--show-source", "--out", tmp_path, cwd=LOADERS
    )
    assert done.returncode == 1
    run = xbench.load(tmp_path)
    found = by_pipeline(run)
    assert [found[kind].agreement for kind in kinds] == ["reference", "records", "records", "records", "different", ""]
    assert [found[kind].status for kind in kinds] == ["ok", "ok", "ok", "ok", "wrong", "failed"]
    assert set(run.summary["backend"]) == {"plain"} and found["batches"].verdict == "baseline"
    assert (found["generator"].measured, found["endless"].measured) == ("passes", "window")
    assert found["one_shot"].peak_memory_mb > found["batches"].peak_memory_mb + 80
    assert found["broken"].reason.endswith("(at plain.py, line 33)")

    assert done.stdout.index("deliver the same records") < done.stdout.index("records/s")
    for words in (
        "its epoch has 150 records",
        "25 for plain/generator",
        "order is the same in every epoch",
        "one epoch only",
    ):
        assert words in done.stdout
    assert "[plain/one_shot](sources.md#" in (tmp_path / "report.md").read_text()
    sources = (tmp_path / "sources.md").read_text()
    assert "def one_shot" in sources and "numbers_of.py" in sources and "np.sqrt" in sources
    assert "same records" in run.recommendation and any("5 rounds" in caution for caution in run.cautions)


def test_frameworks_with_ops_at_import_spawned_workers_and_faults_in_workers(tmp_path, no_memory_figures):
    names = ["in_torch.py:spawned", "in_torch.py:unsharded", "in_torch.py:failing"]
    found = by_pipeline(measure(tmp_path, *names, "in_tf.py:repeated", "in_tf.py:py_dataset"))
    assert [found[name].status for name in ("spawned", "repeated", "py_dataset")] == ["ok"] * 3
    assert found["repeated"].agreement == found["py_dataset"].agreement == "records"
    assert found["repeated"].measured == "window"
    assert "each of its 200 records comes 2 times" in found["unsharded"].reason
    assert "in_torch.py, line 18)" in found["failing"].reason


def test_noise_that_is_drawn_once_in_the_build_goes_in_step_and_is_pointed_out(tmp_path):
    run = measure(tmp_path, "plain.py:noisy", "plain.py:noisy")
    assert sorted(run.summary["agreement"]) == ["records", "reference"]
    assert all("from one process to the next" in str(trial.notes) for trial in run.lines if trial.kind == "proof")


def test_values_stay_in_the_terminal_and_unproven_data_is_timed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "def old(): return [{'x': np.arange(40) + 70_400, 'y': np.ones(40)}]\n"
        "def mapped(): return [(np.arange(40) + 70_400, np.ones(40), ['path'] * 40)]\n"
        "def wrong(): return [{'x': np.arange(40) + 90_400, 'y': np.ones(40)}]\n"
        "def noisy(): return [np.random.default_rng().random(40)]\n"
    )
    words = ["mine.py:old", "mine.py:mapped", "mine.py:wrong", "--map=0=x", "--map=1=y", "--ignore=2"]
    done = cli("versus", *words, *BRIEF_FLAGS, "--out=a", cwd=tmp_path)
    assert by_pipeline(xbench.load(tmp_path / "a"))["mapped"].agreement == "records"
    assert "is 90400" in done.stdout and "is 704" in done.stdout
    for name in ("report.html", "report.md", "summary.csv"):
        assert "is 90400" not in (tmp_path / "a" / name).read_text()

    run = measure(tmp_path / "b", tmp_path / "mine.py:noisy", tmp_path / "mine.py:noisy")
    assert sorted(run.summary["agreement"]) == ["reference", "unproven"] and set(run.summary["status"]) == {"ok"}


def test_two_checkouts_with_the_same_names_and_a_resumed_run(tmp_path):
    for name in ("old", "new"):
        shutil.copytree(LOADERS, tmp_path / name)
    helper = tmp_path / "new" / "numbers_of.py"
    helper.write_text(helper.read_text().replace("np.sqrt", "np.log1p"))
    words = [
        "old/plain.py:batches",
        "new/plain.py:batches",
        "--allow-different",
        f"--python=new.plain={sys.executable}",
    ]
    assert cli("versus", *words, *BRIEF_FLAGS, "--out=run", cwd=tmp_path).returncode == 0

    (tmp_path / "run/trials.jsonl").write_text(lines_in(tmp_path / "run")[0] + "\n")
    done = cli("versus", "--resume", "--out", tmp_path / "run")
    assert done.returncode == 0 and "`[0]` differs in " in done.stdout
    summary = xbench.load(tmp_path / "run").summary.set_index("backend")
    assert dict(summary["agreement"]) == {"old.plain": "reference", "new.plain": "different"}
    assert set(summary["status"]) == {"ok"}

    helper.write_text("# Edited.\n" + helper.read_text())
    assert "source of the backend new.plain changed" in cli("versus", "--resume", "--out", tmp_path / "run").stderr


def test_arguments_go_to_the_loaders_that_take_them_and_the_gate_catches_a_slow_one(tmp_path):
    words = ["fast=plain.py:batches", "slow=plain.py:sleepy", "--arg=workers=1,2,4", "--fail-if-slower=10"]
    done = cli("versus", *words, "--rounds=5", "--seconds=0.01", "--out", tmp_path, cwd=LOADERS)
    summary = xbench.load(tmp_path).summary
    assert sorted(summary["entry"]) == ["fast", "slow workers=1", "slow workers=2", "slow workers=4"]
    assert done.returncode == 1 and "more than 10% slower" in done.stdout and "Use slow workers=" in done.stdout
    assert (summary.query("backend == 'slow'")["wait_median_s"] >= 0.005).all()


def test_a_planted_sleep_hot_line_and_slow_collate_are_found(tmp_path, no_memory_figures):
    run = measure(tmp_path, "plain.py:sleepy", "plain.py:hot", "in_torch.py:collating", profile=True)
    standings = Standings(run, run.manifest.plan[0])
    hottest = {result.name: result.proof.hot_lines[0].code for result in standings.results}
    assert "time.sleep" in hottest["plain/sleepy"]
    assert "sum(range(300_000))" in hottest["plain/hot"]
    assert "sum(range(500_000))" in hottest["in_torch"]
    (sleepy,) = [row for row in standings.results if row.name == "plain/sleepy"]
    assert causes.limit(standings, sleepy) == "waiting"


def test_a_real_step_counts_in_the_rate_and_gives_the_headroom(tmp_path):
    run = measure(tmp_path / "a", "plain.py:sleepy_lists", step=f"{LOADERS}/plain.py:make_step")
    (row,) = run.summary.itertuples()
    # Sleeps of 10 ms, for batches of 20, can only overrun.
    assert row.records_per_s < 1000 and row.step_records_per_s < 2000
    assert row.headroom == pytest.approx(row.step_records_per_s / row.records_per_s)
    assert "a perfect loader would make training" in xbench.load(tmp_path / "a")._repr_html_()

    broken = f"{LOADERS}/plain.py:make_broken_step"
    options = {"scenarios": "db", "backends": "caffe2", "pipelines": "cursor", "set": {"records": 100}, **BRIEF}
    (row,) = xbench.run(step=broken, out=tmp_path / "b", **options).summary.itertuples()
    assert row.reason.startswith("in the step: AttributeError") and "(at plain.py, line 65)" in row.reason


@pytest.mark.parametrize(
    ("names", "choices", "words"),
    [
        (["plain.py"], {}, "FILE.py:FUNCTION"),
        (["absent.py:make"], {}, "no Python file"),
        (["plain.py:batches"], {"arg": "sizes=3"}, "plain takes size, records"),
        (["plain.py:batches"], {"set": "batch_size=3"}, "use --arg"),
        (["plain.py:batches"], {"fail_if_slower": 10}, "needs 5 rounds"),
    ],
)
def test_bad_usage_is_refused(tmp_path, names, choices, words):
    with pytest.raises(xbench.XbenchError, match=words):
        measure(tmp_path, *names, **choices)


CELLS = [
    """
import numpy as np, xbench

def rows(start, size):
    return np.arange(start, start + size) / 3

def old(size=10):
    return [rows(start, size) for start in range(0, 120, size)]

def new():
    yield from old(30)

backend = xbench.Backend("mine")

@backend.pipeline("db")
def nothing(work):
    yield [b"key"], [b"value"]
""",
    "loaders = {'old': old, 'new': new}",
    f"xbench.versus(loaders, arg={{'size': [10, 20]}}, out='a', show_source=True, **{BRIEF})",
    f"xbench.run(scenarios='db', backends=[backend], set={{'records': 50}}, out='b', show_source=True, **{BRIEF})",
]


def test_functions_and_backends_of_a_notebook(tmp_path):
    shown = []
    manager, client = start_new_kernel(cwd=str(tmp_path))
    try:
        for cell in CELLS:
            reply = client.execute_interactive(cell, timeout=120, output_hook=lambda out: shown.append(out["content"]))
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    versus, matrix = [content["data"]["text/html"] for content in shown if "data" in content]
    assert "deliver the same records as old size=10" in versus and "<table>" in versus
    assert "mine/nothing: wrong" in matrix
    assert "def rows(start, size)" in (tmp_path / "a/sources.md").read_text()
    assert "def nothing(work)" in (tmp_path / "b/sources.md").read_text()
