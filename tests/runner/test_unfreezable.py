"""What the pilot finds that rules out turns, though no proof showed it."""

import subprocess
import sys

import pytest
from support import PLUGINS, measure

from xbench.site import memory

PLUGIN = """
import functools
import os
import sys
import time

sys.path.append({plugins!r})
from reading import batches, records

import xbench

backend = xbench.Backend("mine")


@functools.cache
def start_worker():
    has_left, tell = os.pipe()
    if os.fork() == 0:
        {leaving}
        os.write(tell, b".")
        time.sleep(600)
        os._exit(0)
    os.read(has_left, 1)


@backend.pipeline("db")
def one(work):
    start_worker()
    yield from batches(records(work), work)


@backend.pipeline("db")
def other(work):
    yield from one(work)
"""

# The worker starts a program in a new session, and leaves it an orphan.
DAEMON = "os.setsid(); os.system('sleep 600 &'); os.write(tell, b'.'); os._exit(0)"

BUSY_DAEMON = """
import os
import time

from xbench.core import linux

linux.adopt_orphans()
is_done, tell = os.pipe()
ends, keep = os.pipe()
before = linux.session_cpu_seconds()
if os.fork() == 0:
    os.close(keep)
    os.setsid()
    if os.fork() == 0:
        while time.process_time() < 0.2:
            pass
        os.write(tell, b".")
        os.read(ends, 1)
    os._exit(0)
os.wait()
os.read(is_done, 1)
print(linux.session_cpu_seconds() - before)
"""


def method_reason(tmp_path, leaving):
    (tmp_path / "mine.py").write_text(PLUGIN.format(plugins=str(PLUGINS), leaving=leaving))
    return measure(tmp_path / "out", tmp_path / "mine.py", method="auto").summary["method_reason"][0]


@pytest.mark.parametrize("leaving", ["os.setpgrp()", DAEMON], ids=["group", "daemon"])
def test_a_worker_that_no_freeze_would_stop_makes_its_case_solo(tmp_path, leaving):
    assert "has a worker outside its process group" in method_reason(tmp_path, leaving)


def test_the_cpu_time_of_a_worker_that_left_the_session_counts():
    assert float(subprocess.check_output([sys.executable, "-c", BUSY_DAEMON], start_new_session=True)) >= 0.2


def test_entries_that_fill_the_memory_only_when_timed_run_solo(tmp_path, monkeypatch):
    # The memory is ample until the pilot has timed its first entry.
    readings_mb = iter([10_000, 10_000])
    monkeypatch.setattr(memory, "available_mb", lambda: next(readings_mb, 1000))
    assert "fit in memory together" in method_reason(tmp_path, "pass")
