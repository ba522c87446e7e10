import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from benchmarks import zoo
from benchmarks.audit import audit_all
from support import ROOT, cli, contents

import xbench
from xbench.audit import lab, run
from xbench.audit.checks import resume
from xbench.audit.request import request_of

LOADERS = Path(__file__).with_name("loaders.py")


@pytest.fixture(autouse=True)
def _find_the_zoo(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)


@pytest.fixture
def clock(monkeypatch):
    """Stop the budget's clock. A budget then limits each epoch, but a slow machine can't use it up."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(lab, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture(scope="module")
def audit():
    def request(name, **flags):
        return request_of({"loader": f"{LOADERS}:{name}", **flags}, run.CHECKS)

    with lab.host_for(request("Honest").loader) as host:
        yield lambda name, **flags: run.audit_in(host, request(name, **flags)).checks


def test_an_honest_loader_passes_what_can_be_seen_and_nothing_else(audit):
    checks = audit("Honest")
    assert [name for name, check in checks.items() if check.result != "pass"] == ["augmentation", "leakage"]
    assert "only if your loop calls `set_epoch`" in checks["order"].detail
    assert "from a state of" in checks["resume"].detail


@pytest.mark.parametrize(
    ("name", "evidence"),
    [
        ("ranks", "repeated, from rank 1, batch"),
        ("steps", "2 ranks get 20 and 40 batches"),
        ("order", "the same record at 100%"),
        ("mixing", "times as much as fair samples"),
        ("augmentation", "Epochs 0 and 1 make the same random changes"),
        ("epochs", "Epoch 1 has 80 records"),
        ("resume", "it loses 8 of 480"),
        ("memory", "grows steadily"),
        ("aliasing", "`[0]` of batch 0"),
        ("mutation", "`[0]` drifts"),
    ],
)
def test_each_fault_is_named_by_its_check(audit, name, evidence):
    (check,) = audit(name.capitalize(), checks=name).values()
    assert check.result == "fail" and evidence in check.detail


@pytest.mark.parametrize(
    ("name", "check", "flags", "result"),
    [
        ("Evaluation", "steps", {}, "unknown"),
        ("Evaluation", "steps", {"ranks": 2}, "fail"),
        ("UnevenBatches", "steps", {}, "fail"),
        ("RepeatedAugmentation", "mixing", {}, "pass"),
        ("RepeatedAugmentation", "augmentation", {}, "pass"),
        ("Numbered", "ranks", {}, "pass"),
        ("NoisySample", "workers", {}, "unknown"),
        ("Mutation", "augmentation", {}, "unknown"),
        ("Shrinking", "epochs", {}, "fail"),
        ("TinyWithOneSeed", "augmentation", {}, "fail"),
        ("Endless", "resume", {"budget": "9s"}, "pass"),
        ("EndlessFromTheStart", "resume", {"budget": "9s"}, "fail"),
    ],
)
def test_faults_are_told_from_what_resembles_them(audit, clock, name, check, flags, result):
    assert audit(name, checks=check, **flags)[check].result == result


def test_a_budget_that_ends_after_the_first_epoch_still_gives_an_answer(audit, clock, monkeypatch):
    read_epoch = lab.Job.epoch

    def read_late(job, number, limit):
        if number:
            clock.now += 1000
        return read_epoch(job, number, limit)

    monkeypatch.setattr(lab.Job, "epoch", read_late)
    assert audit("Honest", checks="order")["order"].result == "unknown"


def test_leakage(audit):
    check = audit("Honest", checks="leakage", apart_from=f"{LOADERS}:held_out")["leakage"]
    assert check.result == "fail" and "8 of the 8 held-out" in check.detail


def test_a_loader_that_ignores_ranks_fails_only_if_they_were_asked_for(audit):
    assert audit("ignores_ranks", checks="ranks")["ranks"].result == "unknown"
    assert audit("ignores_ranks", checks="ranks", ranks=2)["ranks"].result == "fail"


def test_made_up_data_is_the_same_on_every_rank(audit):
    assert audit("made_up", checks="ranks,augmentation")["ranks"].result == "pass"


def test_the_start_of_a_long_epoch_shows_overlap_but_proves_no_steps(audit, clock):
    checks = audit("Long", checks="ranks,steps", budget="12s", ranks=2)
    assert (checks["ranks"].result, checks["steps"].result) == ("fail", "unknown")


def test_a_dataloaders_workers_are_switched_off_to_tell_repeats_from_duplicates():
    chosen = [
        each for each in zoo.FAULTY + zoo.HONEST if each.loader.endswith(("every_worker_reads_all", "true_duplicates"))
    ]
    assert [checks["workers"].result for _, checks in audit_all(chosen, checks="workers")] == ["fail", "pass"]


@pytest.mark.parametrize(("loader", "result"), [("in_tf:unseeded_shards", "pass"), ("in_grain:packing_buffer", "fail")])
def test_the_frameworks_own_states_are_saved_and_loaded(loader, result, monkeypatch):
    if result == "pass":
        # Each restart imports TensorFlow anew, so one stop must do.
        monkeypatch.setattr(resume, "_restarts", lambda subject: resume._of_one_job(subject, 1, {0: [3]}))
    ((_, checks),) = audit_all([zoo.Specimen(loader)], checks="resume")
    assert checks["resume"].result == result


def test_the_command_prints_json_exits_with_1_and_leaves_nothing(tmp_path):
    done = cli("audit", f"{LOADERS}:Epochs", "--checks=epochs,aliasing", "--json", cwd=tmp_path)
    results = {name: check["result"] for name, check in json.loads(done.stdout)["checks"].items()}
    assert done.returncode == 1 and results == {"epochs": "fail", "aliasing": "pass"} and not contents(tmp_path)


def test_a_function_is_audited_from_python():
    def make(sizes, rank=0, world_size=1):
        return np.arange(sum(sizes))[rank::world_size].reshape(-1, 2)

    found = xbench.audit(make, arg={"sizes": [40, 8]}, ranks=4, checks=["ranks"])
    assert found and found.passed and found.checks["ranks"]["result"] == "pass"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--ranks=1"], "from 2 to"),
        (["--checks=rank"], "ranks"),
        (["--expect=random"], "shuffled"),
        (["--arg=size=3"], "takes no argument 'size'"),
    ],
)
def test_bad_usage_is_refused(flags, words):
    done = cli("audit", f"{LOADERS}:Honest", *flags)
    assert done.returncode == 2 and words in done.stderr
