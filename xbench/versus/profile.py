"""`--profile`: an untimed run of a loader under py-spy, and the lines of the user's code that it met most often."""

import linecache
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from xbench.core import linux
from xbench.core.errors import XbenchError, not_installed
from xbench.loaders.finishing import TIMEOUTS_TO_FINISH
from xbench.loaders.source import LoaderSource
from xbench.loaders.stage import LoaderStage
from xbench.results.model import Entry, HotLine, Trial
from xbench.trial.host import kill_session
from xbench.trial.tracebacks import is_users_file
from xbench.versus import profiled

MOST_LINES = 5
_SECONDS = 3
_WORKER_START = "_bootstrap"
# In py-spy's raw format, a line is the frames from the outermost in, and then how often they were seen.
_FRAME = re.compile(r"(?P<function>.*?) \((?P<file>.*):(?P<line>\d+)\)")


def find_profiler() -> str:
    program = shutil.which("py-spy", path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]))
    if program is None:
        raise XbenchError(f"--profile can't run, since {not_installed('py-spy')}")
    return program


def add_to(stage: LoaderStage, entry: Entry, proof: Trial) -> Trial:
    """Profile a loader, and add its hottest lines to its proof."""
    with tempfile.TemporaryDirectory(dir=stage.host(entry).revive()) as folder:
        samples = Path(folder, "samples")
        _record(stage, entry, samples)
        if not samples.exists():
            notes = proof.notes or []
            return replace(proof, notes=[*notes, "py-spy could not profile it, and frameworks.log says why"])
        source = stage.host(entry).source
        assert isinstance(source, LoaderSource)
        source.claim_files()
        return replace(proof, hot_lines=hottest(samples.read_text(errors="replace").splitlines()))


def _record(stage: LoaderStage, entry: Entry, samples: Path) -> None:
    """Have py-spy start the loader itself, since watching another's process takes privileges."""
    host = stage.host(entry)
    assert isinstance(host.source, LoaderSource)
    request = profiled.Request(
        host.source, entry.pipeline, entry.arguments, _SECONDS, host.timeout, str(samples.parent)
    )
    request_file = samples.with_name("request")
    request_file.write_bytes(pickle.dumps(request))
    python = host.source.python or sys.executable

    command = [find_profiler(), "record", "--subprocesses", "--idle", "--nonblocking", "--full-filenames"]
    command += ["--format=raw", "--output", str(samples)]
    command += ["--", python, "-P", "-m", profiled.__name__, str(request_file)]
    with linux.pinned(stage.resources.cpus):
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=host.log, stderr=host.log, start_new_session=True
        )
    try:
        process.wait((2 + TIMEOUTS_TO_FINISH) * host.timeout + _SECONDS)
    except subprocess.TimeoutExpired:
        host.log.write(f"py-spy took too long over {entry.name}.\n".encode(errors="replace"))
    finally:
        kill_session(process.pid)
        process.wait()


def hottest(stacks: Iterable[str]) -> list[HotLine]:
    """Count each sample for the innermost line of the user's, whatever library that line had called."""
    counts: Counter[tuple[str, int]] = Counter()
    for stack in stacks:
        frames, _, count = stack.rpartition(" ")
        place = _users_line(frames.split(";"))
        if place:
            counts[place] += int(count)
    lines = []
    for (file, number), seen in counts.most_common(MOST_LINES):
        code = linecache.getline(file, number).strip()
        lines.append(HotLine(os.path.basename(file), number, code, seen / counts.total()))
    return lines


def _users_line(texts: list[str]) -> tuple[str, int] | None:
    """Find the user's innermost line in a stack. Leave out the import and the build, which no epoch repeats."""
    frames = [match for match in map(_FRAME.fullmatch, texts) if match]
    # A forked worker's stack still holds the frames of its parent, up to where multiprocessing began the worker.
    frames = list(takewhile(lambda frame: frame["function"] != _WORKER_START, reversed(frames)))
    if any(frame["function"] == profiled.build_loader.__name__ for frame in frames):
        return None
    for frame in frames:
        if is_users_file(frame["file"]):
            if frame["function"] == "<module>":
                return None
            return frame["file"], int(frame["line"])
    return None
