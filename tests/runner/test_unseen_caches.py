"""A loader whose first epoch is cut off may be filling a cache, which only later epochs would show."""

from xbench import launch
from xbench.results.parts import Cause, doubt_about
from xbench.results.result import results_of
from xbench.runner.observer import Observer
from xbench.versus import proof

LOADERS = """
import time
import numpy as np

class Loader:
    def __init__(self, caches):
        self.caches = caches
        self.cache = []

    def __len__(self):
        return 10_000

    def __iter__(self):
        due = time.monotonic()
        for number in range(len(self)):
            due += 0.005
            time.sleep(max(0, due - time.monotonic()))
            if self.caches:
                self.cache.append(b"x" * 2**20)
            yield np.full((4, 1), number)

def make(caches):
    return Loader(caches)
"""


def test_only_a_loader_whose_memory_grows_is_suspected(tmp_path, monkeypatch):
    monkeypatch.setattr(proof, "reading_seconds", lambda case: 0.05)
    (tmp_path / "loaders.py").write_text(LOADERS)
    choices = {"loaders": [f"{tmp_path}/loaders.py:make"], "arg": {"caches": ["0", "1"]}, "out": tmp_path / "run"}
    study = launch.assemble(choices | {"rounds": 1, "seconds": 0, "pass_seconds": 0.5, "method": "solo"})
    run = launch.measure(study, "xbench versus", Observer())
    plain, caching = results_of(run.manifest.plan[0], run.lines)
    assert plain.pilot.growth_bytes is None and doubt_about(caching).cause is Cause.GROWTH
