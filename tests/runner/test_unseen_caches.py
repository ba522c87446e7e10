"""A loader whose first epoch is cut off may be filling a cache, which only later epochs would show."""

from xbench import launch
from xbench.results.parts import Cause, doubt_about
from xbench.results.result import results_of
from xbench.runner.observer import Observer
from xbench.versus import proof

# A trial's clock moves 5 ms for each batch, so a slow machine reads no fewer. The sleep lets the runner watch.
LOADERS = """
import time
import numpy as np
from xbench.trial import counters

now = counters.monotonic()
counters.monotonic = lambda: now

class Loader:
    def __init__(self, caches):
        self.caches = caches
        self.cache = []

    def __len__(self):
        return 10_000

    def __iter__(self):
        global now
        for number in range(len(self)):
            now += 0.005
            time.sleep(0.005)
            if self.caches:
                self.cache.append(b"x" * 2**20)
            yield np.full((4, 1), number)

def make(caches):
    return Loader(caches)
"""


def test_only_a_loader_whose_memory_grows_is_suspected(tmp_path, monkeypatch):
    monkeypatch.setattr(proof, "reading_seconds", lambda case: 0.05)
    monkeypatch.setattr("xbench.site.process._WATCH_S", 0.01)
    (tmp_path / "loaders.py").write_text(LOADERS)
    choices = {"loaders": [f"{tmp_path}/loaders.py:make"], "arg": {"caches": ["0", "1"]}, "out": tmp_path / "run"}
    study = launch.assemble(choices | {"rounds": 1, "seconds": 0, "pass_seconds": 0.5, "method": "solo"})
    run = launch.measure(study, "xbench versus", Observer())
    plain, caching = results_of(run.manifest.plan[0], run.lines)
    assert plain.pilot.growth_bytes is None and doubt_about(caching).cause is Cause.GROWTH
