"""Who may reach a GPU or a TPU. No accelerator's library is loaded here."""

import json
import os

import pytest
from support import measure, rows

from xbench.core.errors import XbenchError
from xbench.trial import accelerators

VARIABLES = ("CUDA_VISIBLE_DEVICES", "TF_FORCE_GPU_ALLOW_GROWTH", "TPU_LOAD_LIBRARY")
VARIABLES += ("XLA_PYTHON_CLIENT_PREALLOCATE", "PYTORCH_NVML_BASED_CUDA_CHECK")
# Python imports this in every process that it starts.
SPY = f"""
import os, sys
def note():
    with open(os.environ["NOTES"], "a") as file:
        print(*(os.environ.get(name) for name in {VARIABLES}), sep="|", file=file)
if "xbench.trial" in sys.orig_argv:
    os.register_at_fork(after_in_child=note)
"""
PLUGIN = """
import xbench
backend = xbench.Backend("mine")
@backend.pipeline("db")
def cursor(work):
    raise xbench.Unsupported("it was started")
"""
# Its GPU is a plain file, which only the process that opened it can use.
WITH_A_GPU = """
import contextlib, multiprocessing, os, time, xbench
from xbench.formats.stores import columns, open_store

backend = xbench.Backend("mine")
if os.environ["OPENED_BY"] == "import":
    gpu, owner = open(os.environ["GPU"], "r+"), os.getpid()

def use_gpu():
    with open(os.environ["GPU"], "r+"):
        time.sleep(0.25)

@backend.pipeline("db")
def plain(work):
    with contextlib.closing(open_store(work)) as store:
        yield from columns(store.scan(), work.batch_size)

@backend.pipeline("db")
def on_gpu(work):
    if os.environ["OPENED_BY"] == "import":
        assert owner == os.getpid(), "Cannot re-initialize CUDA in forked subprocess"
    else:
        worker = multiprocessing.get_context("fork").Process(target=use_gpu)
        worker.start()
        worker.join()
    yield from plain(work)
"""
ON_A_TPU = {"scenarios": "stream", "set": {"placement": "cluster", "format": "text", "records": 20, "record_bytes": 20}}


@pytest.fixture
def notes(tmp_path, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    path = tmp_path / "notes"
    path.touch()
    monkeypatch.setenv("NOTES", str(path))
    return path


@pytest.mark.parametrize(
    ("backend", "has_step", "seen"),
    [("caffe2", False, "|true|0"), ("caffe2", True, "3|true|None"), ("mine.py", False, "3|true|None")],
)
def test_built_in_backends_see_accelerators_only_with_a_step(tmp_path, monkeypatch, notes, backend, has_step, seen):
    (tmp_path / "sitecustomize.py").write_text(SPY)
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "step.py").write_text("def make():\n    return lambda batch: None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    choices = {"step": f"{tmp_path}/step.py:make"} if has_step else {}
    measure(tmp_path / "run", tmp_path / backend if backend == "mine.py" else backend, pipelines="cursor", **choices)
    assert set(notes.read_text().splitlines()) == {f"{seen}|false|1"}


@pytest.fixture
def with_a_gpu(tmp_path, monkeypatch):
    gpu = tmp_path / "nvidia-uvm"
    gpu.touch()
    monkeypatch.setenv("GPU", str(gpu))
    for name in ("_DEVICE_FILES", "_RUNTIME_FILES"):
        monkeypatch.setattr(accelerators, name, (str(gpu),))
    (tmp_path / "mine.py").write_text(WITH_A_GPU)
    return tmp_path / "mine.py"


def test_a_case_runs_solo_if_even_a_passing_worker_has_a_gpu_open(tmp_path, monkeypatch, with_a_gpu):
    monkeypatch.setenv("OPENED_BY", "worker")
    monkeypatch.setattr("xbench.site.pilot.waits", lambda *_: False)
    row = rows(measure(tmp_path / "run", with_a_gpu, method="auto"))["plain"]
    assert row.method == "solo" and row.method_reason.startswith("mine/on_gpu has a GPU")


def test_a_plugin_whose_import_starts_a_gpu_is_imported_by_each_trial(tmp_path, monkeypatch, with_a_gpu):
    monkeypatch.setenv("OPENED_BY", "import")
    row = rows(measure(tmp_path / "run", with_a_gpu, pipelines="on_gpu"))["on_gpu"]
    assert row.status == "ok" and row.peak_memory_mb < 15


def test_only_a_tpus_own_trial_takes_it_and_keeps_the_machines_network(tmp_path, notes):
    run = measure(tmp_path / "run", "tpu_stand_in.py", tpu="local", allow_open_ports=True, **ON_A_TPU)
    assert {name: row.status for name, row in rows(run).items()} == {"on_tpu": "ok", "local": "ok"}
    events = [json.loads(line) for line in notes.read_text().splitlines()]
    tpu_trials = {each["pid"] for each in events if each["event"] == "on_tpu"}
    assert len(tpu_trials) > 1
    for each in events:
        assert each["holder"] == (each["pid"] if each["pid"] in tpu_trials else None)
        assert each["network"] == os.readlink("/proc/self/ns/net")


def test_a_local_tpu_needs_leave_to_open_ports(tmp_path, notes):
    with pytest.raises(XbenchError, match=r"metadata server.*--allow-open-ports"):
        measure(tmp_path / "run", "tpu_stand_in.py", tpu="local", pipelines="on_tpu", **ON_A_TPU)
    assert "on_tpu" not in notes.read_text()
