"""Runs open on systems that are not Linux."""

import shutil
import subprocess
import sys

from support import ROOT

# The libraries are imported first, since they have their own ways on each system.
ELSEWHERE = """
import ctypes, mmap, os, select, signal, socket, sys
import filelock, lmdb, matplotlib.figure, pandas, platformdirs, psutil, pyarrow, rich.console, scipy.special, typer

for module in ("fcntl", "resource", "pwd", "grp", "termios"):
    sys.modules[module] = None
for module, names in {
    os: "fork register_at_fork getuid getsid killpg pread sched_getaffinity posix_fadvise sysconf waitid",
    select: "poll POLLIN POLLHUP",
    signal: "SIGKILL SIGSTOP SIGCONT",
    socket: "AF_UNIX send_fds",
    mmap: "MADV_DONTNEED",
}.items():
    for name in names.split():
        delattr(module, name)
ctypes.CDLL = None

import xbench
from xbench import scenarios
from xbench.cli.main import app

run = sys.argv[1]
print(len(xbench.load(run).summary), "entries")
for name in scenarios.NAMES:
    scenarios.get(name)
app(["report", run], standalone_mode=False)
app(["compare", run, run], standalone_mode=False)
sys.platform = "win32"
try:
    app(["matrix"], standalone_mode=False)
except xbench.XbenchError as error:
    print(error)
"""


def test_load_report_and_compare_need_nothing_of_linux(tmp_path):
    run = shutil.copytree(ROOT / "tests/results/stored/format-2", tmp_path / "run")
    done = subprocess.run([sys.executable, "-c", ELSEWHERE, run], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (run / "report.html").exists()
    for text in ("4 entries", "In the new run", "Measuring needs Linux"):
        assert text in done.stdout
