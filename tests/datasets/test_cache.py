from pathlib import Path

import pytest
from support import cli

from xbench import DbWorkload, XbenchError
from xbench.datasets import cache, generate
from xbench.scenarios.db.generate import Database

RECIPE = Database(DbWorkload(path="", format="minidb"), 50, 20)


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XBENCH_CACHE", str(tmp_path))


def was_generated():
    calls = []
    generate.fetch("db", RECIPE, 0, lambda *_: calls.append(None))
    return bool(calls)


def test_a_dataset_is_generated_once():
    assert [was_generated(), was_generated()] == [True, False]


@pytest.mark.parametrize("damage", ["uncommitted", "truncated", "removed"])
def test_a_dataset_that_is_not_whole_is_never_reused(damage):
    file = Path(generate.fetch("db", RECIPE, 0).files[0])
    whole = file.read_bytes()
    if damage == "truncated":
        file.write_bytes(whole[:-1])
    else:
        (file if damage == "removed" else file.parent.parent / "dataset.json").unlink()
    assert was_generated() and file.read_bytes() == whole


def test_clear_removes_only_datasets_and_none_that_is_in_use(tmp_path):
    was_generated()
    (tmp_path / "datasets" / "mine").mkdir()
    with cache.in_use(), pytest.raises(XbenchError, match="A run is using the cache"):
        cache.clear()
    assert "minidb" in cli("cache", "list").stdout
    assert "Removed 1 dataset," in cli("cache", "clear").stdout
    assert [path.name for path in (tmp_path / "datasets").iterdir()] == ["mine"]
