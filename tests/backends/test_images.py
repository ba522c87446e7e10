"""The image pipelines of the real frameworks."""

from contextlib import closing
from importlib import import_module

import pytest
from support import contents, measure

from xbench import ImageWorkload
from xbench.formats import tar
from xbench.launch import assemble
from xbench.matrix.experiment import Matrix
from xbench.scenarios.image import awkward


def test_every_loader_reads_a_folder_of_unusual_files_repacked_as_shards(tmp_path, kept_trials, no_memory_figures):
    folder = awkward.write(tmp_path / "images")
    before = contents(folder)
    settings = {"format": ["tar"], "workers": 2, "batch_size": 4, "size": 64, "epochs": 2, "shuffle": 8}
    choices = {"scenarios": None, "data": [folder], "set": settings, "pipelines": "simd_threads,simd_workers"}
    run = measure(tmp_path / "run", "grain", "datasets", "webdataset", **choices)
    found = run.summary
    assert set(found[["status", "records", "format"]].itertuples(index=False)) == {("ok", 26, "tar")}, found["reason"]
    assert found.groupby("backend")["label"].agg(set).tolist() == [{"tuned"}] * 3
    assert contents(folder) == before


@pytest.mark.parametrize("backend", ["grain", "datasets", "webdataset"])
def test_only_a_tuned_pipeline_reaches_the_fast_decoder(backend, kept_hosts):
    with closing(Matrix(assemble({"backends": backend})).open_site()) as site:
        (info,) = site.backends()
    pipelines = [pipeline for pipeline in info.pipelines if pipeline.scenario == "image"]
    is_fast = {(each.label, "xbench.formats.pixels.with_simd" in each.helpers) for each in pipelines}
    assert is_fast == {("stock", False), ("tuned", True)}


def test_webdataset_keeps_only_the_image_and_the_label_of_a_sample(tmp_path):
    with (tmp_path / "0.tar").open("wb") as file:
        tar.write(file, [("a.JPG", b"image"), ("a.depth.npy", b"unused"), ("a.cls", b"3")])
    work = ImageWorkload(format="tar", files=[file.name], image_key="JPG", label_key="cls")
    (sample,) = import_module("xbench_webdataset.image").samples(work)
    assert {key for key in sample if not key.startswith("__")} == {"jpg", "cls"}
