"""Running xbench as a user would."""

import io
import os
import signal
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from xbench import launch
from xbench.cli.main import main
from xbench.launch import assemble
from xbench.runner.observer import Observer

ROOT = Path(__file__).parent.parent
PLUGINS = ROOT / "tests" / "plugins"
BIN = Path(sys.executable).parent
TINY_DB = {"records": 100, "record_bytes": 50, "batch_size": 16, "workers": 2}
TINY_DB_FLAGS = ["--scenarios", "db", *(f"--set={key}={value}" for key, value in TINY_DB.items())]
NO_TIME = ["--seconds=0", "--best-seconds=0"]


def cli(*words, env=None, cwd="."):
    """Run the command in this process, and return what `subprocess.run` would."""
    command = ["xbench", *map(str, words)]
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    err = io.StringIO()
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        with (
            patch.object(sys, "argv", command),
            patch.dict(os.environ, env or {}),
            chdir(cwd),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
    finally:
        signal.signal(signal.SIGTERM, on_termination)
    assert "Traceback" not in err.getvalue(), err.getvalue()
    return subprocess.CompletedProcess(command, ended.value.code or 0, out.buffer.getvalue().decode(), err.getvalue())


def cli_process(*words, env=None, **options):
    """Run the installed command in a process of its own."""
    command = [BIN / "xbench", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=600, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start_cli(*words, env=None, **options):
    return subprocess.Popen(
        [BIN / "xbench", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | (env or {}),
        **options,
    )


def measure(out, *plugins, **choices):
    """Do what `xbench.run` does, but as briefly as can be, and with no report."""
    brief = {
        "scenarios": "db",
        "set": TINY_DB,
        "rounds": 1,
        "seconds": 0,
        "best_seconds": 0,
        "method": "solo",
        "out": out,
    }
    if plugins:
        brief["backends"] = [str(PLUGINS / name) if str(name).endswith(".py") else name for name in plugins]
    return launch.measure(assemble(brief | choices), "xbench matrix", Observer())


def rows(run):
    """Return the summary of a run of one case, by pipeline."""
    return {row.pipeline or row.backend: row for row in run.summary.itertuples()}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.04)
    return value


def marked(mark):
    """Return the living processes that were started with XBENCH_TEST_MARK=mark, and all their descendants."""
    processes = psutil.process_iter(["environ"])
    return [each for each in processes if (each.info["environ"] or {}).get("XBENCH_TEST_MARK") == str(mark)]


def lines_in(out):
    path = Path(out, "trials.jsonl")
    return path.read_text().splitlines() if path.exists() else []


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}
