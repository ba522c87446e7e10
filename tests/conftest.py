import os
from pathlib import Path

import pytest


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and each of xdist's workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_wrapping():
    """xdist's workers inherit a width, at which sentences would wrap."""
    os.environ.pop("COLUMNS", None)


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("XBENCH_SAMPLES"):
        pytest.skip("XBENCH_SAMPLES does not name a folder of real files")
    return Path(os.environ["XBENCH_SAMPLES"])
