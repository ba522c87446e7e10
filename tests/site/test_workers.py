"""Worker processes that are not forks of their trial."""

import subprocess
import sys

import pytest
from support import measure, rows

PLUGIN = """
import contextlib, multiprocessing, xbench
from xbench.formats.stores import columns, open_store

A_LARGE_IMPORT = b"x" * 80 * 2**20
backend = xbench.Backend("starts")

def cursor(work):
    with contextlib.closing(open_store(work)) as store:
        yield from columns(store.scan(), work.batch_size)

def hold(ready):
    held = b"x" * 40 * 2**20
    ready.send(None)
    ready.recv()

class WithWorker:
    def __init__(self, work, method):
        self.work = work
        self.line, theirs = multiprocessing.Pipe()
        multiprocessing.get_context(method).Process(target=hold, args=[theirs]).start()
        self.line.recv()

    def __iter__(self):
        return iter(cursor(self.work))

@backend.pipeline("db")
def fork(work):
    return WithWorker(work, "fork")

@backend.pipeline("db")
def spawn(work):
    return WithWorker(work, "spawn")

@backend.pipeline("db")
def forkserver(work):
    return WithWorker(work, "forkserver")

@backend.pipeline("db")
def alone(work):
    yield from cursor(work)
"""

# A child waits for a busy grandchild, as a fork server does for a worker, and lives on.
ENDED_GRANDCHILD = """
import os, time
from xbench.core import linux
before = linux.session_cpu_seconds()
done, tell = os.pipe()
child = os.fork()
if not child:
    if not os.fork():
        while time.process_time() < 0.2:
            pass
        os._exit(0)
    os.wait()
    os.write(tell, b".")
    time.sleep(60)
os.read(done, 1)
print(linux.session_cpu_seconds() - before)
os.kill(child, 9)
"""


def test_the_start_method_is_recorded_and_only_a_workers_own_copy_of_the_imports_is_in_memory(tmp_path):
    (tmp_path / "starts.py").write_text(PLUGIN)
    found = rows(measure(tmp_path / "run", tmp_path / "starts.py"))
    assert found["alone"].start_method == ""
    for method in ("fork", "spawn", "forkserver"):
        assert found[method].start_method == method
    extra_mb = {name: row.peak_memory_mb - found["alone"].peak_memory_mb for name, row in found.items()}
    assert extra_mb["fork"] == pytest.approx(40, abs=15)
    assert min(extra_mb["spawn"], extra_mb["forkserver"]) > 40 + 80


def test_the_cpu_time_of_a_workers_ended_child_counts():
    seconds = subprocess.check_output([sys.executable, "-c", ENDED_GRANDCHILD], start_new_session=True)
    assert float(seconds) > 0.17
