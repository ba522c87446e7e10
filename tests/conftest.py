import compileall
import os
import runpy
from contextlib import closing
from pathlib import Path

import kept
import kept_images
import pytest

from xbench import XbenchError
from xbench.site.storage import Emulator

# xdist's workers inherit a width, at which sentences would wrap.
os.environ.pop("COLUMNS", None)
# Otherwise OpenBLAS's threads spin for a while in each of the many processes that import NumPy.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# TensorFlow then leaves Keras, which is two fifths of its import, to the loaders that import it themselves.
os.environ["TF_USE_LEGACY_KERAS"] = "1"

STARTUP = Path(__file__).with_name("startup")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
runpy.run_path(STARTUP / "sitecustomize.py")


def pytest_sessionstart(session):
    """Compile the source once. Under PYTHONDONTWRITEBYTECODE, each of several hundred hosts would do it again."""
    if not hasattr(session.config, "workerinput"):
        for folder in ("xbench", "backends"):
            compileall.compile_dir(session.config.rootpath / folder, quiet=2)


def pytest_make_parametrize_id(val, argname):
    """Name bytes by their argument. Compressed bytes hold the time, and xdist's workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _kept_images(tmp_path_factory):
    miniatures = kept_images.Miniatures(tmp_path_factory.mktemp("miniatures"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("xbench.datasets.generate.write", miniatures.write)
        patch.setattr("xbench.scenarios.image.gallery_builder.renditions", kept_images.renditions)
        yield


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("XBENCH_SAMPLES"):
        pytest.skip("XBENCH_SAMPLES does not name a folder of real files")
    return Path(os.environ["XBENCH_SAMPLES"])


@pytest.fixture(scope="session")
def _hosts():
    with closing(kept.Hosts()) as hosts:
        yield hosts


@pytest.fixture
def kept_hosts(_hosts, monkeypatch):
    """Have runs in this process share one host for each built-in backend. Every trial is still fresh."""
    monkeypatch.setattr("xbench.site.site.Host", _hosts.lend)


@pytest.fixture
def kept_trials(kept_hosts, monkeypatch):
    """Have each built-in pipeline do all of a test's trials in one process."""
    with closing(kept.Trials()) as trials:
        monkeypatch.setattr("xbench.site.stage.TrialProcess", trials.start)
        yield


@pytest.fixture
def no_memory_figures(monkeypatch):
    """Leave memory unmeasured, as on a system without the figures. Reading a framework's is slow."""
    monkeypatch.setattr("xbench.site.memory._usage", lambda pid: None)


@pytest.fixture(scope="session")
def fuse():
    try:
        Emulator(0, 0, []).close()
    except XbenchError as error:
        pytest.skip(str(error))
