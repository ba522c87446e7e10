"""Every Parquet pipeline on files that `xbench check` has no exercise for, with the network blocked."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

BACKENDS = ["tensorflow", "torch", "caffe2", "grain", "datasets"]
ROWS = range(40)
# What Grain's own reader can't deliver exactly.
DECLINED = {"rare types", "damage in an unselected column", "large ids with gaps", "a later dictionary"}


def save(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def rare_types(folder):
    columns = {
        "time": pa.array([*ROWS[1:], None], pa.time64("us")),
        "span": pa.array(ROWS, pa.duration("ms")),
        "days": pa.array([[row, None] for row in ROWS], pa.list_(pa.date32())),
        "half": pa.array(np.arange(40, dtype=np.float16)),
        "digest": pa.array([bytes([row, 0]) for row in ROWS], pa.binary(2)),
        "view": pa.array([f"text that is over twelve bytes {row}" for row in ROWS], pa.string_view()),
        "flags": pa.array([[True, None, False][: row % 4] for row in ROWS]),
        "blank": pa.array([None] * 40, pa.string()),
        "no words": pa.array([[]] * 40, pa.list_(pa.string())),
        "wide": pa.array([2**32 - 1 - row for row in ROWS], pa.uint32()),
        "nothing": pa.nulls(40),
        "empty lists": pa.array([[]] * 40),
    }
    return save(folder / "rare.parquet", columns, row_group_size=21)


def nested(folder):
    """Write a file that every loader reads from a copy. Its first row group is empty."""
    columns = {
        "price": [Decimal(row) / 100 for row in ROWS],
        "chat": [[{"role": "user", "text": f"Hi {row}"}] * (row % 3) for row in ROWS],
        "nothing": [None] * 40,
    }
    table = pa.table(columns)
    with pq.ParquetWriter(folder / "nested.parquet", table.schema) as writer:
        writer.write_table(table[:0])
        writer.write_table(table)
    return folder / "nested.parquet"


def small_files(folder):
    """Write one schema as different tools do, in Hive's folders."""
    for number in range(18):
        ids = pa.array(range(3 * number, 3 * number + 3 * (number != 0)), pa.int64())
        names = ids.cast(pa.string())
        columns = [
            {"id": ids, "name": names},
            {"name": names.cast(pa.large_string()), "id": ids},
            {"id": ids, "name": names.dictionary_encode()},
        ]
        codec = ["snappy", "gzip", "zstd", "brotli", "lz4", "none"][number % 6]
        save(folder / "hive" / f"day={number % 2}" / f"{number:06}_0", columns[number % 3], compression=codec)
    return folder / "hive"


def later_dictionary(folder):
    """Write a column with missing values, which only the second file stores as a dictionary."""
    names = pa.array(["a", None, "b", "a"] * 10)
    save(folder / "later" / "0.parquet", {"id": ROWS, "name": names})
    save(folder / "later" / "1.parquet", {"id": ROWS, "name": names.dictionary_encode()})
    return folder / "later"


def longer_files(folder):
    """Write an empty file and two others. A reader would fill one block from thousands of shorter files."""
    for number, rows in enumerate([range(0), range(500), range(500, 1000)]):
        save(folder / "longer" / f"{number}.parquet", {"id": pa.array(rows, pa.int64())})
    return folder / "longer"


def damaged_column(folder):
    path = save(folder / "damaged.parquet", {"id": ROWS, "other": ROWS}, use_dictionary=False)
    with path.open("r+b") as file:
        file.seek(pq.read_metadata(path).row_group(0).column(1).data_page_offset)
        file.write(b"\xff" * 32)
    return path


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    hive = {"path": small_files(folder), "select": ["id", "name"]}
    longer = {"path": longer_files(folder)}
    gaps = save(folder / "gaps.parquet", {"id": [None, *range(2**62, 2**62 + 39)]})
    cases = {
        "rare types": ({"path": rare_types(folder)}, {"shuffle": 10}),
        "nested columns": ({"path": nested(folder)}, {}),
        "small files": (hive, {}),
        "shuffled ranks": (hive, {"ranks": 2, "shuffle": 10}),
        "a trillion epochs": (longer, {"epochs": 10**12}),
        "a trillion shuffled epochs": (longer, {"epochs": 10**12, "shuffle": 10}),
        "damage in an unselected column": ({"path": damaged_column(folder), "select": ["id"]}, {}),
        "large ids with gaps": ({"path": gaps}, {}),
        "a later dictionary": ({"path": later_dictionary(folder)}, {}),
    }
    (folder / "cases.json").write_text(json.dumps(cases, default=str))
    return folder / "cases.json"


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_pipeline_is_exact_and_makes_no_network_request(backend, cases, tmp_path):
    environment = os.environ | {"HF_HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    if backend == "datasets":
        # It must overrule these. If it did not, the driver would stop short of importing the library.
        environment |= {"HF_HUB_OFFLINE": "0", "HF_DATASETS_OFFLINE": "0", "HF_UPDATE_DOWNLOAD_COUNTS": "1"}
    command = [sys.executable, Path(__file__).with_name("drive_parquet.py"), backend, cases]
    seen = json.loads(subprocess.check_output(command, env=environment, timeout=300))

    assert seen["network"] == []
    assert not (tmp_path / "home").exists()
    assert len(seen["outcomes"]) >= 14
    not_ok = {name: outcome for name, outcome in seen["outcomes"].items() if outcome != "ok"}
    declined = DECLINED if backend == "grain" else ()
    assert not_ok == {f"parquet_dataset: {title}": "unsupported" for title in declined}
