"""What changes on a machine with many CPUs, and what a host settles before its import."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from report.made_up import Contestant, one_case, views
from simulation import BATCH, Clock, Simulation, _dataset, _Site
from support import TINY_DB, measure

from xbench.report.findings.cautions import cautions
from xbench.runner.pilot import run_pilot
from xbench.trial.hashing import Hasher
from xbench.versus.findings import causes

SPY = """
import contextlib, json, os, sys, xbench
from xbench.formats.stores import columns, open_store

backend = xbench.Backend("spy")
at_start = dict(line.split("=", 1) for line in open("/proc/self/environ").read().split("\\0")[:-1])

@backend.pipeline("db")
def cursor(work):
    seen = {
        "purge": at_start.get("MIMALLOC_PURGE_DELAY"),
        "retains": "MALLOC_TOP_PAD_" in os.environ,
        "cpus": sys.cpus_at_start,
        "compiled": os.environ.get("TORCHINDUCTOR_CACHE_DIR"),
    }
    with open(os.environ["NOTES"], "a") as notes:
        print(json.dumps(seen), file=notes)
    with contextlib.closing(open_store(work)) as store:
        yield from columns(store.scan(), work.batch_size)
"""


def test_the_cpus_and_arrows_allocator_are_set_before_any_import_and_compiled_code_is_kept(tmp_path, monkeypatch):
    (tmp_path / "spy.py").write_text(SPY)
    (tmp_path / "sitecustomize.py").write_text("import os, sys\nsys.cpus_at_start = len(os.sched_getaffinity(0))\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    measure(tmp_path / "run", tmp_path / "spy.py", cpus=1, set=TINY_DB | {"allocator": ["retain", "system"]})
    seen = list(map(json.loads, (tmp_path / "notes").read_text().splitlines()))
    assert {(each["retains"], each["purge"], each["cpus"]) for each in seen} == {(True, "-1", 1), (False, None, 1)}
    (compiled,) = {each["compiled"] for each in seen}
    assert not os.path.exists(compiled)


def test_busy_threads_on_many_cpus_are_never_frozen(monkeypatch):
    clock = Clock(monkeypatch)
    clock.cpus = 64

    def pipeline(work):
        for _ in range(work.records // BATCH):
            clock.work(0.001, cores=20)
            yield [b""] * BATCH, [b""] * BATCH

    one = Simulation(clock, pipeline, [1000], repeatable=True)
    study = one.study.model_copy(update={"method": "auto"})
    probes = run_pilot(_Site(one), one.case, study, _dataset(1000), [one.contender()] * 2, one.limit_s)
    assert all(probe.method == "solo" and "autotuner" in probe.method_reason for probe in probes)


def test_a_slow_start_is_left_out_of_the_time_by_which_a_long_pass_is_sized(tmp_path, monkeypatch):
    clock = Clock(monkeypatch)

    def batches():
        for wait in (4, 0.25, 4, 0.25):
            clock.sleep(wait)
            yield np.zeros(1, np.uint64)

    work = SimpleNamespace(workers=1, batch_size=1)
    form = SimpleNamespace(work=work, addresses=[], containers=[], evidence=list, hashes=np.array)
    assert Hasher(form, [], clock.counters, None).hash_pass(batches(), 4, None, tmp_path / "hashes").seconds == 0.5


def on_64_cpus(**figures):
    (view,) = views(one_case(Contestant("a/x", **figures)))
    machines = view.standings.manifest.machines
    machines[0] = replace(machines[0], cpus=64, cpus_used=64)
    return view.standings


@pytest.mark.parametrize(
    ("cores", "main_cores", "processes", "start_method", "limit"),
    [
        (20, 20, 0, "", "busy threads"),
        (2.1, 0.1, 3, "spawn", "busy workers"),
        (2.1, 0.1, 4, "forkserver", "busy workers"),
        (2.1, 0.1, 3, "fork", "waiting"),
    ],
)
def test_what_limits_a_loader_that_leaves_cpus_idle(cores, main_cores, processes, start_method, limit):
    proof = {"processes": processes, "start_method": start_method}
    standings = on_64_cpus(cores=cores, timed={"main_cpu_seconds": 20 * main_cores}, proof=proof)
    assert causes.limit(standings, standings.ranked[0]) == limit


@pytest.mark.parametrize(("others", "is_cautioned"), [(1, False), (4, True)])
def test_other_load_counts_as_a_share_of_the_cpus(others, is_cautioned):
    assert bool(cautions(on_64_cpus(timed={"other_load": others}))) == is_cautioned
