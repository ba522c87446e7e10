import math

import pytest
from support import TINY_DB, contents, measure, rows

from xbench.formats import lmdb


@pytest.fixture(scope="module")
def cheats(tmp_path_factory):
    return rows(measure(tmp_path_factory.mktemp("run"), "cheats.py", seconds=0.02))


@pytest.mark.parametrize("pipeline", ["honest", "unseeded", "rewinds"])
def test_the_right_records_in_any_order_are_ranked(cheats, pipeline):
    assert (cheats[pipeline].status, cheats[pipeline].records) == ("ok", 100)
    assert cheats[pipeline].records_per_s > 0


@pytest.mark.parametrize(
    ("pipeline", "status", "reason"),
    [
        ("drops", "wrong", "1 missing of 100 records; for example, record 7 of the dataset is missing"),
        ("repeats", "wrong", "1 repeated of 100 records; for example, record 3 of the dataset came 2 times"),
        ("alters", "wrong", "1 altered of 100 records; for example, record 5"),
        ("swaps_values", "wrong", "2 altered"),
        ("strips_nuls", "wrong", "altered"),
        ("drops_last", "wrong", "the last, partial batch is dropped"),
        ("unsharded", "wrong", "each record came twice with 2 workers"),
        ("endless", "wrong", "never to end"),
        ("one_big_batch", "wrong", "a batch holds 100 records, but batch_size is 16"),
        ("small_batches", "wrong", "fewer than batch_size"),
        ("handles", "wrong", "memoryview"),
        ("tires", "wrong", "a later pass delivered 99 records"),
        ("preloads", "unsupported", "holds the data in memory"),
        ("caches", "unsupported", "holds the data in memory"),
        ("one_shot", "failed", "one-shot iterator"),
        ("never_rewinds", "failed", "one-shot iterator"),
        ("declines", "unsupported", "not today"),
    ],
)
def test_a_cheat_is_explained_and_unranked(cheats, pipeline, status, reason):
    row = cheats[pipeline]
    assert row.status == status
    assert reason in row.reason
    assert math.isnan(row.records_per_s) and math.isnan(row.ratio) and row.verdict == ""


@pytest.mark.parametrize("store", ["leveldb", "minidb"])
def test_a_cache_is_caught_in_every_store(tmp_path, store):
    found = rows(measure(tmp_path, "cheats.py", pipelines="honest,caches", set=TINY_DB | {"format": store}))
    assert (found["honest"].status, found["caches"].status) == ("ok", "unsupported")


def test_a_pipeline_that_writes_never_meets_the_users_data(tmp_path):
    lmdb.write(str(tmp_path / "db"), [[(b"key", b"value")]])
    before = contents(tmp_path / "db")
    row = rows(measure(tmp_path / "run", "cheats.py", pipelines="writes", data=tmp_path / "db", set={}))["writes"]
    assert row.status == "failed" and "writes to the data" in row.reason
    assert contents(tmp_path / "db") == before


def test_a_view_of_the_source_file_does_not_count(tmp_path):
    row = rows(measure(tmp_path, "cheats.py", scenarios="stream", set=TINY_DB | {"format": "fixed"}))["views"]
    assert row.status == "wrong" and "view of the source file" in row.reason


@pytest.mark.parametrize(
    ("setting", "records", "pipeline", "reason"),
    [
        ({"shuffle": 50}, 100, "plain", "file order"),
        ({"shuffle": 50}, 100, "shuffles_batches", "file order"),
        ({"deterministic": True}, 100, "unseeded", "different orders"),
        ({"epochs": 3}, 300, "plain", "ignores work.epochs"),
        ({"ranks": 3}, 100, "plain", "3 times with 3 ranks"),
    ],
)
def test_a_setting_that_is_claimed_is_verified(tmp_path, setting, records, pipeline, reason):
    found = rows(measure(tmp_path, "cheats.py", pipelines=["honest", "unsharded", pipeline], set=TINY_DB | setting))
    assert (found["honest"].status, found["honest"].records) == ("ok", records)
    assert found[pipeline].status == "wrong" and reason in found[pipeline].reason
    assert found["unsharded"].status == "unsupported" and next(iter(setting)) in found["unsharded"].reason
