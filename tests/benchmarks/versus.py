"""`xbench versus`: its gate, and what comparing costs."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from support import BIN

from xbench.scenarios.own import agreement, reading
from xbench.scenarios.own.sketch import Tolerance
from xbench.scenarios.own.traits import Traits
from xbench.site import linux
from xbench.trial.adapters import Epochs
from xbench.trial.board import Board

LOADERS = Path(__file__).with_name("versus_loaders.py")
RUNS = 20


def gate():
    for function, what, wanted in (("slower", "a 20% slowdown", 19), ("table", "unchanged code", 1)):
        failed = 0
        seconds = []
        for _ in range(RUNS):
            words = [f"old={LOADERS}:table", f"new={LOADERS}:{function}", "--fail-if-slower=10"]
            began = time.monotonic()
            with tempfile.TemporaryDirectory() as out:
                done = subprocess.run([BIN / "xbench", "versus", *words, "--out", out], capture_output=True, text=True)
            seconds.append(time.monotonic() - began)
            assert "the same records" in done.stdout, done.stdout + done.stderr
            failed += done.returncode
        met = failed >= wanted if function == "slower" else failed <= wanted
        goal = f"{wanted} or {'more' if function == 'slower' else 'fewer'}, in runs of a minute"
        measured = f"{failed} of {RUNS}, in {median(seconds):.0f} s each"
        yield f"`--fail-if-slower 10` fails {what}", goal, measured, met and max(seconds) <= 60


def comparing():
    from benchmarks import versus_loaders

    for make in (versus_loaders.table, versus_loaders.photos):
        shares = [_cost_over_bare_pass(make) for _ in range(3)]
        worst = max(median(each) for each in zip(*shares, strict=True))
        yield f"comparing a DataLoader of {make.__name__} / a bare pass", "3 or less", f"{worst:.2f}", worst <= 3


def _cost_over_bare_pass(make):
    """As the reference, and as the other loader, which is charged with the matching."""
    epochs = Epochs(make)
    marks = [time.perf_counter()]
    for _ in epochs:
        pass
    marks.append(time.perf_counter())
    reference = _traits(epochs, twice=True)
    marks.append(time.perf_counter())
    assert agreement.compare(reference, _traits(epochs, twice=False)).agreement != "different"
    marks.append(time.perf_counter())
    bare_s = marks[1] - marks[0]
    return (marks[2] - marks[1]) / bare_s, (marks[3] - marks[2]) / bare_s


def _traits(epochs, twice):
    with tempfile.NamedTemporaryFile() as file:
        request = reading.Request(file.name, Tolerance(1e-4, 1e-5), 60, twice)
        reading.read(epochs, Board(linux.shared_page()), lambda: None, request)
        return Traits(reading.load(file.name), request.tolerance)
