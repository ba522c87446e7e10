"""`xbench export` on real runs: of users' data, plugins and loaders, and of the release."""

import ast
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from export.stored_runs import planned
from PIL import Image
from support import ROOT, cli, contents, measure

from xbench.core.errors import XbenchError
from xbench.core.records import add_digests
from xbench.datasets import cache
from xbench.formats import lmdb
from xbench.reporting import export
from xbench.results import folder
from xbench.scenarios.db.batches import hash_pairs

RELEASED = ROOT / "tests/results/stored/format-1"
ALONE = """
import runpy, sys
from run_files import WithoutXbench

sys.meta_path.insert(0, WithoutXbench())
runpy.run_path(sys.argv[1], run_name="__main__")
"""

PLUGIN = """
import dataclasses
import multiprocessing
import os
import lmdb
import xbench
import sizes

backend = xbench.Backend("mine")
sizes.SETTINGS["ready"] = True


class Batch(tuple):
    '''A worker sends it back by the name of its module. It has both kinds of quote, \"\"\", and \\n.'''


def batch_of(pairs):
    return Batch(zip(*pairs))


@backend.pipeline("db")
def loader(work: xbench.DbWorkload):
    assert sizes.SETTINGS["ready"]
    work = dataclasses.replace(work, batch_size=sizes.halved(work.batch_size))
    with lmdb.open(work.path, readonly=True) as env, env.begin() as txn:
        pairs = list(txn.cursor())
    size = work.batch_size * 2
    groups = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    if not os.environ.get("START_METHOD"):
        yield from map(batch_of, groups)
        return
    with multiprocessing.get_context(os.environ["START_METHOD"]).Pool(1) as pool:
        yield from pool.map(batch_of, groups)
"""
SIZES = "SETTINGS = {}\n\n\ndef halved(size):\n    return size // 2\n"

LOADERS = """
from pathlib import Path

import numpy as np

SIZE = 4


def fields(size=4):
    rows = np.loadtxt("rows.txt")
    for start in range(0, 640, size):
        x = rows[start : start + size]
        yield {"x": x}, ["a"] * len(x)


def dicts(size=SIZE):
    rows = np.loadtxt(Path(__file__).with_name("rows.txt"))
    for start in range(0, 640, size):
        yield [{"x": np.full(5, row)} for row in rows[start : start + size]]


def ragged(size=4):
    for start in range(0, 640, size):
        yield [[row] * (row % 7 + 1) for row in range(start, start + size)]
"""


def output_of(text, tmp_path):
    (tmp_path / "exported.py").write_text(text)
    command = [sys.executable, "-c", ALONE, tmp_path / "exported.py"]
    return subprocess.check_output(command, text=True, cwd=ROOT / "tests/export")


def test_a_run_of_the_release_is_exported_with_a_warning_that_its_source_has_changed(tmp_path):
    done = cli("export", RELEASED, "caffe2/shared_reader", "--case", "db format=lmdb record_bytes=4096 records=2000")
    assert done.returncode == 0
    assert "source has changed" in done.stderr and "source has changed" in done.stdout
    assert "data is not" not in done.stderr
    assert "workers=2" in done.stdout and "Needs lmdb." in done.stdout
    assert output_of(done.stdout, tmp_path) == "2000\n"


def test_an_edit_outside_a_built_in_pipelines_functions_is_noticed(tmp_path):
    run = measure(tmp_path / "run", "caffe2", pipelines="cursor")
    (backend,) = run.manifest.backends

    def warnings(digests):
        run.manifest.backends[0] = replace(backend, module_digests=digests)
        return " ".join(export(run, "caffe2/cursor").warnings)

    assert not warnings(backend.module_digests | {"xbench.formats.parquet": "unused"})
    for module in ("xbench_caffe2.db", "xbench.formats.lmdb"):
        assert module in backend.module_digests
        assert f"The change is in {module}." in warnings(backend.module_digests | {module: "older"})
    assert "may have changed" in warnings({})


def test_an_entry_in_several_cases_needs_a_case():
    done = cli("export", RELEASED, "caffe2/cursor")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--case" in done.stderr and "records=2000 deterministic=true" in done.stderr


@pytest.mark.parametrize(
    ("entry", "case", "message"),
    [
        ("caffe2/nothing", None, "no entry 'caffe2/nothing'. Choose from: 'caffe2/cursor', 'caffe2/shared_reader:2'"),
        ("caffe2/cursor", "csv", "no case 'csv'. Choose from: 'db format=lmdb"),
        ("caffe2/cursor", "lmdb", "is in 2 cases"),
        ("caffe2/shared_reader:2", "db lmdb deterministic=true", "does not support deterministic=true"),
        ("caffe2/shared_reader:2", "determ", "does not support deterministic=true.*Choose from: 'caffe2/cursor'"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(entry, case, message):
    with pytest.raises(XbenchError, match=message):
        export(folder.load(RELEASED), entry, case)


def test_servers_and_missing_libraries_are_refused(monkeypatch):
    run = planned("caffe2", "db", {"records": 5})
    entries = run.manifest.plan[0].entries
    entries[1] = replace(entries[1], supports=["placement"])
    with pytest.raises(XbenchError, match=r"starts servers.*Choose from: 'caffe2/cursor'"):
        export(run, entries[1].name)
    export(run, "caffe2/cursor")
    monkeypatch.setitem(sys.modules, "lmdb", None)
    with pytest.raises(XbenchError, match="lmdb is not installed"):
        export(run, "caffe2/cursor")


def test_a_cleaned_copy_is_made_again_and_changed_data_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XBENCH_CACHE", str(tmp_path / "cache"))
    table = tmp_path / 'my "sales".csv'
    table.write_bytes("größe;note\r\n".encode("utf-16") + ('1,5;"a\nb"\r\n2,5;c\r\n' * 20).encode("utf-16-le"))
    choices = {"scenarios": None, "data": [table], "pipelines": "line_cursor", "set": {"allocator": "system"}}
    run = measure(tmp_path / "run", "caffe2", encoding="utf-16", **choices)
    cache.clear()
    exported = export(run, "caffe2/line_cursor")
    assert not exported.warnings
    assert "point to a copy" in exported.text() and "MALLOC" not in exported.text()
    assert output_of(exported.text(), tmp_path) == "40\n"

    table.write_text("a,b\n1,2\n", "utf-16")
    assert "it had 40 records, and has 1" in export(run, "caffe2/line_cursor").warnings[0]
    table.unlink()
    with pytest.raises(XbenchError, match="needs the data where the run found it"):
        export(run, "caffe2/line_cursor")


def test_many_shards_become_a_pattern():
    text = export(planned("caffe2", "stream", {"records": 12, "files": 4}), "caffe2/block_cursor").text()
    assert "files=sorted(glob.glob(" in text


def test_a_long_list_of_images_stays_short_and_keeps_its_labels(tmp_path):
    for number in range(60):
        path = tmp_path / "images" / f"class {number % 3}" / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.effect_noise((16, 16), 60).save(path)
    run = planned("caffe2", "image", {"size": 16}, data=tmp_path / "images")
    text = export(run, "caffe2/shared_reader").text()
    assert text.count(".png") <= 2
    shutil.copy(path, tmp_path / "images/class 0/added.png")
    script = text + "    print(sum(sum(batch[1]) for batch in make_loader()))\n"
    assert output_of(script, tmp_path).split() == ["60", "60"]


def test_a_plugin_takes_its_neighbours_along_and_leaves_the_store_alone(tmp_path, monkeypatch):
    code = tmp_path / "code"
    code.mkdir()
    (code / "plugin.py").write_text(PLUGIN)
    (code / "sizes.py").write_text(SIZES)
    store = tmp_path / "store"
    lmdb.write(str(store), [[(b"%03d" % number, b"value %d" % number) for number in range(30)]])
    run = measure(tmp_path / "run", code / "plugin.py", data=[store], set={"batch_size": 8})
    before = contents(store)
    exported = export(run, "mine/loader")
    assert not exported.warnings
    text = exported.text()
    assert ast.parse(text).body[2].name == "loader"

    (code / "sizes.py").write_text(SIZES + "LIMIT = 1\n")
    assert "not the code that was measured" in export(run, "mine/loader").warnings[0]
    shutil.rmtree(code)
    with pytest.raises(XbenchError, match=r"plugin\.py is gone"):
        export(run, "mine/loader")
    shown = output_of(text + "    print([MODULES['plugin'][1], MODULES['sizes'][1]])\n", tmp_path).splitlines()
    assert shown == ["30", repr(["\n" + PLUGIN, "\n" + SIZES])]

    monkeypatch.setenv("START_METHOD", "spawn")
    batches = output_of(text + "    print(list(make_loader()))\n", tmp_path).splitlines()[-1]
    digests = [f"{hash_pairs(*batch).sum():016x}" for batch in ast.literal_eval(batches)]
    assert add_digests(digests) == run.lines[0].digest
    assert contents(store) == before


def test_users_loaders_are_called_with_their_arguments_from_their_folder_and_counted(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(LOADERS)
    (tmp_path / "rows.txt").write_text("\n".join(map(str, range(640))))
    monkeypatch.chdir(tmp_path)
    names = ["fields", "dicts", "ragged"]
    loaders = [f"{name}=mine.py:{name}" for name in names]
    run = measure(tmp_path / "run", scenarios=None, set={}, loaders=loaders, arg={"size": [32]}, allow_different=True)
    os.chdir(ROOT)
    assert {trial.records for trial in run.lines if trial.kind == "proof"} == {640}
    scripts = [export(run, f"{name} size=32") for name in names]

    (tmp_path / "mine.py").write_text(LOADERS + "# Edited.\n")
    assert "not the code that was measured" in export(run, "dicts size=32").text()
    (tmp_path / "mine.py").unlink()
    with pytest.raises(XbenchError, match=r"mine\.py is gone"):
        export(run, "dicts size=32")
    for name, script in zip(names, scripts, strict=True):
        assert not script.warnings
        assert "arguments = {'size': 32}" in script.text()
        assert script.text().index(f"def {name}(") < script.text().index("def make_loader")
        assert output_of(script.text(), tmp_path) == "640\n"

    run.manifest.study["loaders"][0] = "fields=/gone/cell.pickle:fields"
    with pytest.raises(XbenchError, match=r"as in a notebook.*put it in a file"):
        export(run, "fields size=32")
