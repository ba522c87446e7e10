import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    """Hypothesis runs many examples in one test, and each needs a folder of its own."""
    parent = tmp_path_factory.mktemp("formats")
    return lambda: Path(tempfile.mkdtemp(dir=parent))
