import re
from pathlib import Path

import numpy as np
import pytest

from xbench.core.dataset import DataSpec
from xbench.datasets import generate
from xbench.formats import images, shards
from xbench.launch import assemble
from xbench.matrix import cases
from xbench.scenarios.ingest import ingest


def generated(folder, scenario, seed=0, **settings):
    small = {} if scenario == "glob" else {"records": 300}
    recipe = cases.draft(assemble({"scenarios": scenario, "set": small | settings}), [], 1)[0].recipe
    return generate.write(scenario, recipe, folder, seed)


@pytest.mark.parametrize(
    ("scenario", "settings", "options"),
    [
        ("csv", {"dtype": "float", "files": 3}, {"header": False}),
        ("csv", {"dtype": "string"}, {"header": False}),
        ("stream", {"format": "text", "compression": "gzip"}, {"format": "text"}),
        ("stream", {"format": "tfrecord"}, {}),
        ("stream", {"format": "fixed"}, {"format": "fixed", "record_bytes": 1024}),
        ("db", {"format": "lmdb"}, {}),
        ("db", {"format": "leveldb"}, {}),
        ("db", {"format": "minidb"}, {}),
        ("glob", {"files": 30, "depth": 3}, {}),
    ],
)
def test_the_files_hold_what_was_drawn_and_every_record_differs(tmp_path, scenario, settings, options):
    dataset = generated(tmp_path / "a", scenario, **settings)
    path = getattr(dataset.workload, "path", str(tmp_path / "a" / "data"))
    read = ingest(DataSpec(path, scenario, **options))
    assert (read.records, read.digest) == (300, dataset.digest)
    assert len(np.unique(np.fromfile(dataset.hashes, np.uint64))) == 300
    assert generated(tmp_path / "b", scenario, **settings).digest == dataset.digest
    assert generated(tmp_path / "c", scenario, seed=1, **settings).digest != dataset.digest


def test_array_records_hold_the_examples_of_the_tfrecords(tmp_path):
    module = pytest.importorskip("array_record.python.array_record_module")
    ours = generated(tmp_path / "a", "image", format="array_record", records=5, files=2)
    theirs = generated(tmp_path / "b", "image", format="tfrecord", records=5, files=2)
    records = []
    for path in ours.files:
        reader = module.ArrayRecordReader(path)
        assert "group_size:1," in reader.writer_options_string()
        records += [images.parse_example(record, ours.workload) for record in reader.read_all()]
    assert records == list(images.one_epoch(theirs.workload))


def test_floats_are_spelled_as_in_the_classic_benchmark(tmp_path):
    (file,) = generated(tmp_path, "csv", dtype="float", columns=4).files
    assert re.fullmatch(r"((\d\.\d{5}E\d\d,){3}\d\.\d{5}E\d\d\n){300}", Path(file).read_text())


@pytest.mark.parametrize(("kind", "barred"), [("tfrecord", b""), ("text", b"\r\n")])
def test_shards_are_uneven_and_hold_every_byte_that_the_format_allows(tmp_path, kind, barred):
    dataset = generated(tmp_path, "stream", format=kind)
    files = [list(shards.read_each(file, dataset.workload)) for file in dataset.files]
    records = [record for file in files for record in file]
    assert set(b"".join(records)) == set(range(256)) - set(barred)
    assert any(record.endswith(b"\0\0") for record in records)
    assert max(map(len, files)) > 1.5 * min(map(len, files))
