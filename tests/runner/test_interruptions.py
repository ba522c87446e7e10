import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import psutil
import pytest
from support import (
    NO_TIME,
    PLUGINS,
    TINY_DB,
    TINY_DB_FLAGS,
    cli,
    contents,
    lines_in,
    marked,
    measure,
    start_cli,
    wait_until,
)

import xbench
from xbench.runner import signals

# On a busy machine the probe would choose solo, and no trial would be frozen.
IN_TURNS = "import xbench.site.pilot as p, xbench.cli.main as m; p.waits = lambda *_: False; m.main()"


def start(folder, rounds=4):
    (folder / "tmp").mkdir()
    flags = [*TINY_DB_FLAGS, f"--backends={PLUGINS / 'steady.py'}", f"--out={folder / 'run'}", f"--rounds={rounds}"]
    return subprocess.Popen(
        [sys.executable, "-c", IN_TURNS, "matrix", *flags, "--seconds=0.2", "--best-seconds=0.2"],
        env=os.environ | {"XBENCH_TEST_MARK": str(folder), "TMPDIR": str(folder / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job ignores SIGINT, and passes that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def timed(out):
    return [line for line in lines_in(out) if '"timed"' in line]


def frozen(folder):
    try:
        return [each for each in marked(folder) if each.status() == psutil.STATUS_STOPPED]
    except psutil.NoSuchProcess:
        return []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind_and_loses_no_round(tmp_path, number):
    process, out = start(tmp_path), tmp_path / "run"
    wait_until(lambda: len(timed(out)) >= 2)
    wait_until(lambda: frozen(tmp_path))
    process.send_signal(number)
    errors = process.communicate()[1]
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    assert "Traceback" not in errors and (number == signal.SIGKILL or "--resume" in errors)
    wait_until(lambda: not marked(tmp_path))
    assert not list((tmp_path / "tmp").iterdir())

    first_round = timed(out)[:2]
    with (out / "trials.jsonl").open("a") as file:
        file.write('{"case": "db format=lm')
    run = xbench.run(out=out, resume=True)
    assert timed(out)[:2] == first_round
    assert Counter((line["entry"], line["round"]) for line in map(json.loads, timed(out))) == {
        (entry, number): 1 for entry in ("steady/one", "steady/other") for number in (1, 2, 3, 4)
    }
    assert list(run.summary["status"]) == ["ok", "ok"]


def test_a_suspended_run_goes_on_and_times_none_of_the_pause(tmp_path):
    process = start(tmp_path, rounds=3)
    wait_until(lambda: timed(tmp_path / "run"))
    wait_until(lambda: frozen(tmp_path))
    everyone = marked(tmp_path)
    running = [each for each in everyone if each.status() != psutil.STATUS_STOPPED]
    for each in running:
        each.suspend()
    time.sleep(3)
    for each in running:
        each.resume()
    process.communicate()
    trials = xbench.load(tmp_path / "run").trials.query("kind == 'timed'")
    assert process.returncode == 0 and len(trials) == 6
    assert trials["seconds"].max() < 3 and trials["first_batch_s"].max() < 3


def test_a_measurement_during_a_suspension_is_taken_again():
    attempts = []

    def attempt():
        attempts.append(None)
        if len(attempts) < 3:
            os.kill(os.getpid(), signal.SIGCONT)
        return len(attempts)

    with signals.watching():
        assert signals.undisturbed(attempt) == 3


def test_resume_runs_a_cut_round_again_whole(tmp_path):
    measure(tmp_path, "steady.py", rounds=2)
    before = lines_in(tmp_path)
    (tmp_path / "trials.jsonl").write_text("".join(line + "\n" for line in before[:-1]))
    measure(tmp_path, "steady.py", rounds=2, resume=True)
    after = lines_in(tmp_path)
    assert len(after) == len(before) and after[:-2] == before[:-2] and before[-2] not in after


def test_resume_refuses_what_changed_and_touches_nothing(tmp_path):
    for name in ("steady.py", "reading.py"):
        shutil.copy(PLUGINS / name, tmp_path)
    data, out, plugin = tmp_path / "data.minidb", tmp_path / "run", tmp_path / "steady.py"
    data.write_bytes(b"\1\0\0\0\1\0\0\0kv")
    choices = {"data": data, "format": "minidb", "set": {"batch_size": 4}}
    measure(out, plugin, **choices)

    def refused(cause, **changes):
        before = contents(out)
        with pytest.raises(xbench.XbenchError, match=cause):
            measure(out, plugin, **choices | {"resume": True} | changes)
        assert contents(out) == before

    refused("already holds a run", resume=False)
    refused("rounds was 1", rounds=2)
    refused("plan changed", set={"batch_size": 8})
    data.write_bytes(b"\1\0\0\0\1\0\0\0kw")
    refused("data of .* changed")
    plugin.write_text(plugin.read_text().replace("50_000", "5"))
    refused("source of the backend steady changed")
    stored = json.loads((out / "run.json").read_text())
    stored["versions"]["lmdb"] = "0.1"
    (out / "run.json").write_text(json.dumps(stored))
    refused(r"lmdb changed from 0\.1")


@pytest.mark.parametrize("edited", ["plugin", "at_top", "inside"])
def test_resume_refuses_an_edit_to_a_constant_or_to_a_module_beside_the_plugin(tmp_path, edited):
    shutil.copy(PLUGINS / "reading.py", tmp_path)
    for name in ("at_top", "inside", "unrelated"):
        (tmp_path / f"{name}.py").write_text("SPINS = 1\n")
    plugin = tmp_path / "plugin.py"
    plugin.write_text(
        "import at_top, reading, xbench\n"
        "SPINS = 1\n"
        "backend = xbench.Backend('mine')\n"
        "@backend.pipeline('db')\n"
        "def spins(work):\n"
        "    import inside\n"
        "    sum(range(SPINS + at_top.SPINS + inside.SPINS))\n"
        "    yield from reading.batches(reading.records(work), work)\n"
    )

    def edit_and_resume(name):
        file = tmp_path / f"{name}.py"
        file.write_text(file.read_text().replace("SPINS = 1", "SPINS = 1000"))
        return measure(tmp_path / "run", plugin, resume=True)

    measure(tmp_path / "run", plugin)
    assert list(edit_and_resume("unrelated").summary["status"]) == ["ok"]
    with pytest.raises(xbench.XbenchError, match="source of the backend mine changed"):
        edit_and_resume(edited)


def test_resume_runs_a_pilot_that_no_round_followed_again(tmp_path):
    measure(tmp_path, "steady.py")
    proofs_and_one_probe = lines_in(tmp_path)[:3]
    (tmp_path / "trials.jsonl").write_text("".join(line + "\n" for line in proofs_and_one_probe))
    run = measure(tmp_path, "steady.py", resume=True)
    assert list(run.trials["kind"]) == ["proof", "proof", "probe", "probe", "timed", "timed"]


@pytest.mark.parametrize("store", ["lmdb", "leveldb", "minidb"])
def test_a_full_disk_is_a_clear_error_and_leaves_no_dataset(tmp_path, store, kept_hosts):
    flags = ["matrix", "--scenarios=db", "--backends=caffe2", f"--set=format={store}", "--set=records=1000"]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        done = cli(*flags, f"--out={tmp_path / 'run'}", env={"XBENCH_CACHE": str(tmp_path / "cache")})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert done.returncode == 2 and "cache" in done.stderr and "XBENCH_CACHE" in done.stderr
    assert not [path for path in (tmp_path / "cache" / "datasets").iterdir() if path.is_dir()]


def test_two_runs_share_a_cache(tmp_path):
    flags = ["matrix", *TINY_DB_FLAGS, "--backends=caffe2", "--pipelines=cursor", "--rounds=1", *NO_TIME]
    both = [start_cli(*flags, cwd=tmp_path, env={"XBENCH_CACHE": str(tmp_path / "cache")}) for _ in range(2)]
    assert [(each.communicate(), each.returncode)[1] for each in both] == [0, 0]
    assert [xbench.load(run).summary["records"][0] for run in (tmp_path / "reports").iterdir()] == [
        TINY_DB["records"]
    ] * 2
    assert len(list(tmp_path.glob("cache/datasets/*/dataset.json"))) == 1
