"""A real scheduler and workers on 127.0.0.1. XBENCH_MACHINE makes each worker stand in for a machine."""

import json
import os
import socket
import subprocess
from collections import Counter

import psutil
import pytest
from support import BIN, NO_TIME, PLUGINS, TINY_DB, TINY_DB_FLAGS, cli, lines_in, marked, measure, start_cli, wait_until

import xbench

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module", autouse=True)
def _quiet_dask():
    """Dask would otherwise profile and monitor itself many times a second, in each of its processes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED", "False")
        patch.setenv("DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL", "1s")
        patch.setenv("DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL", "10s")
        patch.setenv("DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL", "10s")
        yield


class Cluster:
    def __init__(self, folder, protocol="tcp"):
        self.folder, self.workers, self.protocol = folder, {}, f"--protocol={protocol}"
        file = folder / "scheduler.json"
        command = ["scheduler", "--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        self.scheduler = subprocess.Popen([BIN / "dask", *command, self.protocol, f"--scheduler-file={file}"], **QUIET)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, **machines):
        """Workers by name, each with its machine."""
        for name, machine in machines.items():
            own = {"XBENCH_MACHINE": machine, "XBENCH_TEST_MARK": str(self.folder)}
            own["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PLUGINS), os.environ.get("PYTHONPATH")]))
            # A nanny would set this, and would bring a killed worker back.
            own |= {"XBENCH_CACHE": str(self.folder / machine), "MALLOC_TRIM_THRESHOLD_": "65536"}
            command = ["worker", self.address, "--host=127.0.0.1", "--no-nanny", "--nthreads=1", "--no-dashboard"]
            command += [self.protocol, "--dashboard-address=127.0.0.1:0", f"--local-directory={self.folder}"]
            with open(self.folder / f"{name}.log", "w") as log:
                self.workers[name] = subprocess.Popen([BIN / "dask", *command], env=os.environ | own, stderr=log)
        for name in machines:
            wait_until(lambda name=name: "Registered to" in (self.folder / f"{name}.log").read_text())

    def strays(self):
        return [
            each for each in marked(self.folder) if each.pid not in [worker.pid for worker in self.workers.values()]
        ]

    def stop(self):
        for process in (*self.workers.values(), self.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    started.start(a="a", b="b")
    yield started
    started.stop()


def timed(out):
    return [json.loads(line) for line in lines_in(out) if '"timed"' in line and line.endswith("}")]


def test_a_cluster_gets_what_a_local_run_gets(cluster, tmp_path):
    choices = {"set": TINY_DB | {"format": ["lmdb", "minidb"]}, "method": "auto", "pipelines": "steady/*,cursor"}
    local = measure(tmp_path / "local", "steady.py", "caffe2", **choices).summary
    spread = measure(tmp_path / "spread", "steady.py", "caffe2", scheduler=cluster.address, **choices).summary
    facts = ["case", "entry", "status", "records", "digest"]
    assert sorted(spread[facts].itertuples(index=False)) == sorted(local[facts].itertuples(index=False))
    assert set(spread["status"]) == {"ok"}
    assert sorted(spread.groupby("case")["machine"].agg(set), key=min) == [{"machine 1"}, {"machine 2"}]
    assert [len(list(cluster.folder.glob(f"{machine}/datasets/*/dataset.json"))) for machine in "ab"] == [1, 1]
    wait_until(lambda: not cluster.strays())


def test_two_ranks_run_on_two_machines(cluster, tmp_path):
    choices = {"scenarios": "db", "set": TINY_DB | {"records": 101, "ranks": 2}, "rounds": 1}
    choices |= {"seconds": 0, "best_seconds": 0}
    run = xbench.run(backends="caffe2", pipelines="cursor", scheduler=cluster.address, out=tmp_path, **choices)
    (row,) = run.summary.itertuples()
    assert (row.status, row.records, row.machine) == ("ok", 101, "machine 1 + machine 2")
    assert row.digest == run.manifest.datasets[row.case].digest and row.slowest_rank in (0, 1)
    assert list(run.trials.query("kind != 'probe'")["rank_records"]) == [[50, 51]] * 2
    assert "machine 1 + machine 2" in (tmp_path / "report.md").read_text()


def test_a_missing_backend_or_other_data_is_an_error_before_any_timing(cluster, tmp_path):
    (tmp_path / "needy.py").write_text("import no_such_library")
    with pytest.raises(xbench.XbenchError, match=r"On machine 1 .* needy is unavailable"):
        measure(tmp_path / "run", tmp_path / "needy.py", scheduler=cluster.address)
    # This path means a different file in each process.
    with open(tmp_path / "here.csv", "w+") as file:
        file.write("a,b\n1,2\n")
        file.flush()
        os.dup2(file.fileno(), 777)
    try:
        with pytest.raises(xbench.XbenchError, match=r"On machine 1 .*/proc/self/fd/777"):
            measure(
                tmp_path / "run", "caffe2", scenarios="csv", set={}, data="/proc/self/fd/777", scheduler=cluster.address
            )
    finally:
        os.close(777)
    assert not (tmp_path / "run").exists()


def test_another_version_is_an_error(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("xbench.cluster.sites.VERSION", "0.1")
    with pytest.raises(xbench.XbenchError, match=r"has xbench .* Install xbench 0\.1 there"):
        measure(tmp_path, "caffe2", scheduler=cluster.address)


def test_an_unreachable_scheduler_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("xbench.cluster.sites._PATIENCE_S", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(xbench.XbenchError, match="Can't reach a Dask scheduler"):
            measure(tmp_path, "caffe2", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def start_run(cluster, out, *flags):
    plan = [*TINY_DB_FLAGS, "--backends", PLUGINS / "steady.py"]
    plan += ["--rounds=4", "--seconds=0.2", "--best-seconds=0.2", *flags]
    return start_cli("matrix", *plan, "--scheduler", cluster.address, "--out", out)


def test_a_killed_client_leaves_nothing_and_resumes_on_the_same_machine(cluster, tmp_path):
    process = start_run(cluster, tmp_path)
    wait_until(lambda: len(timed(tmp_path)) >= 2)
    process.kill()
    process.communicate()
    wait_until(lambda: not cluster.strays())
    first = timed(tmp_path)[:2]
    assert cli("matrix", "--resume", "--out", tmp_path).returncode == 0
    assert timed(tmp_path)[:2] == first and len(timed(tmp_path)) == 8
    assert len({line["machine"] for line in timed(tmp_path)}) == 1


def test_a_lost_machines_case_starts_again_on_another(cluster, tmp_path):
    wait_until(lambda: not cluster.strays())
    process = start_run(cluster, tmp_path)
    lost = wait_until(lambda: timed(tmp_path))[0]["machine"]
    # The busy worker is the one with a trial beneath its agent and host.
    busy = wait_until(
        lambda: [name for name in "ab" if len(psutil.Process(cluster.workers[name].pid).children(True)) > 2]
    )
    cluster.workers[busy[0]].kill()
    errors = process.communicate()[1]
    assert process.returncode == 0 and f"Lost {lost}" in errors, errors
    trials = xbench.load(tmp_path).trials
    assert trials["machine"].nunique() == 1 and lost not in set(trials["machine"])
    assert Counter((line["entry"], line["round"]) for line in timed(tmp_path)) == {
        (entry, number): 1 for entry in ("steady/one", "steady/other") for number in (1, 2, 3, 4)
    }
    wait_until(lambda: not cluster.strays())


def test_a_lost_scheduler_is_named_once(cluster, tmp_path):
    """It comes after every other test of this cluster."""
    process = start_run(cluster, tmp_path)
    wait_until(lambda: lines_in(tmp_path))
    cluster.scheduler.kill()
    errors = process.communicate()[1]
    (message,) = [line for line in errors.splitlines()[1:] if not line.startswith("[")]
    assert process.returncode == 2 and message.startswith(f"Error: Lost the Dask scheduler at {cluster.address}.")
    wait_until(lambda: not cluster.strays())


def test_a_machine_with_two_workers_runs_one_case_at_a_time_here_over_tls(tmp_path, monkeypatch):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key, "-out", cert]
    subprocess.run(["openssl", *request], check=True, **QUIET)
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "True")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TLS__CA_FILE", str(cert))
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT", str(cert))
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY", str(key))
    one = Cluster(tmp_path, "tls")
    try:
        one.start(a="same", b="same")
        process = start_run(one, tmp_path / "run", "--set=batch_size=8,16", "--rounds=1", *NO_TIME, "--method=solo")
        errors = process.communicate()[1]
    finally:
        one.stop()
    assert one.address.startswith("tls://") and process.returncode == 0 and "Error" not in errors, errors
    run = xbench.load(tmp_path / "run")
    assert len(run.manifest.machines) == 1
    # Two entries, each with a proof, a probe and a round.
    assert list(run.trials["case"]) == [case.name for case in run.manifest.plan for _ in range(6)]
