import io
import json
import struct
from pathlib import Path

import pytest
from support import cli, contents

from xbench import XbenchError, scenarios
from xbench.core.dataset import DataSpec, no_progress
from xbench.core.records import read_hashes
from xbench.datasets import generate
from xbench.formats import images, tfrecord
from xbench.formats.example import Example
from xbench.launch import assemble
from xbench.matrix import cases
from xbench.scenarios.ingest import ingest, slice_of

TABLE = b"a,b\n1,2\n3,4\n"


def take(path, **options):
    return ingest(DataSpec(str(path), **options))


def records_of(dataset):
    return list(images.one_epoch(dataset.workload))


def examples(*features):
    file = io.BytesIO()
    for each in features:
        example = Example()
        for name, value in each.items():
            slot = example.features.feature[name]
            (slot.bytes_list if isinstance(value, bytes) else slot.int64_list).value.append(value)
        tfrecord.write(file, [example.SerializeToString()])
    return file.getvalue()


def test_class_folders_are_numbered_in_sorted_order_whatever_lies_beside_them(folder, encoded):
    files = {"dog/b.JPG": encoded(0), "dog/more/_DSC1.jpeg": encoded(1), "cat/a.JPEG": encoded(2, "PNG")}
    beside = {"labels.csv": TABLE, "notes.txt": b"hello", "cat/._a.JPEG": b"\0\5", "preview.jpg": encoded(3)}
    path = folder(files | beside)
    before = contents(path)
    dataset = take(path)
    assert records_of(dataset) == [(files["cat/a.JPEG"], 0), (files["dog/b.JPG"], 1), (files["dog/more/_DSC1.jpeg"], 1)]
    assert "labels.csv" in str(dataset.notes) and "preview.jpg" in str(dataset.notes)
    assert contents(path) == before
    facts = json.loads(cli("inspect", path, "--json").stdout)
    assert (facts["scenario"], facts["records"], facts["classes"]) == ("image", 3, ["cat", "dog"])


@pytest.mark.parametrize(
    ("names", "table", "scenario"),
    [
        (["1.jpg", "2.jpg"], TABLE, "image"),
        (["1.png", "2.png"], b"file,size\n1.png,0\n2.png,1\n", "image"),
        ([f"{number}.png" for number in range(20)], TABLE, "image"),
        (["plot.png", "histogram.png"], TABLE, "csv"),
        (["logo.webp"], TABLE, "csv"),
        (["1.jpg", "2.jpg"], TABLE + b"5,6\n", "csv"),
        ([f"assets/{number}.jpg" for number in range(20)], TABLE + b"5,6\n" * 30, "csv"),
        (["1.jpg", "2.jpg"], TABLE + b"5,6\n" * 10**4, "csv"),
    ],
    ids=["JPEGs", "named PNGs", "many PNGs", "charts", "a logo", "more rows", "assets", "a large table"],
)
def test_images_beside_a_table_are_the_data_unless_they_illustrate_it(folder, encoded, names, table, scenario):
    files = {name: encoded(number, "PNG" if "png" in name else "JPEG") for number, name in enumerate(names)}
    path = folder(files | {"labels.csv": table})
    assert take(path).scenario == scenario
    assert take(path, scenario="csv").scenario == "csv"
    assert take(path, scenario="glob").records == len(names) + 1
    assert take(path, scenario="image").workload.labels == [0] * len(names)


def with_dimensions(jpeg, width, height):
    frame = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:frame] + struct.pack(">HH", height, width) + jpeg[frame + 4 :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda make: make(1)[:-200], "truncated"),
        (lambda make: make(1)[:40], "truncated"),
        (lambda make: make(1, "PNG")[:-12], "truncated"),
        (lambda make: b"", "empty"),
        (lambda make: b"<html>Not found</html>", "not an image that Pillow reads"),
        (lambda make: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (lambda make: with_dimensions(make(1), 60_000, 60_000), "limit of 80,000,000"),
        (lambda make: make(1, shape=(1, 9)), "too few"),
        (lambda make: make(1, "PNG", mode="I;16"), "16-bit"),
    ],
)
def test_a_bad_image_is_refused_by_name(folder, encoded, packed, spoil, cause):
    files = {"good.jpg": encoded(0), "bad.jpg": spoil(encoded)}
    path = folder({f"loose/{name}": data for name, data in files.items()} | {"packed/0.tar": packed(files)})
    for part in ("loose", "packed"):
        with pytest.raises(XbenchError, match=f"bad.jpg .*{cause}"):
            take(path / part)


def test_plain_shards_are_read_in_place_and_others_repacked(folder, encoded, packed):
    plain = {"1.cls": b"7\n", "1.jpg": encoded(1), "1.mask.png": encoded(9, "PNG"), "2.jpg": encoded(2), "2.cls": b"3"}
    renamed = {name.replace("2.jpg", "2.PNG"): data for name, data in plain.items()}
    forms = {
        "plain/0.tar": packed(plain),
        "plain/0_stats.json": b"{}",
        "gzip/0.tgz": packed(plain, "w:gz"),
        "suffixes/0.tar": packed(renamed),
        "stray/0.tar": packed({"README.md": b"hello", "._1.jpg": b"\0\5"} | plain),
    }
    path = folder(forms)
    for form in ("plain", "gzip", "suffixes", "stray"):
        dataset = take(path / form)
        assert records_of(dataset) == [(plain["1.jpg"], 7), (plain["2.jpg"], 3)]
        assert dataset.workload.classes == ("3", "7")
        assert dataset.files[0].startswith(str(path)) == (form == "plain")
    assert records_of(take(path / "plain", max_records=1)) == [(plain["1.jpg"], 7)]


def test_an_archive_beside_its_images_is_passed_over(folder, encoded, packed):
    files = {f"{number % 2}/{number}.jpg": encoded(number) for number in range(20)}
    dataset = take(folder(files | {"all.tgz": packed(files, "w:gz")}))
    assert (dataset.format, dataset.records) == ("folder", 20)


def test_a_damaged_shard_is_refused(folder, encoded, packed):
    whole = packed({"1.cls": b"1", "1.jpg": encoded(1), "2.cls": b"2", "2.jpg": encoded(2)})
    second_sample = whole.index(b"2.cls")
    shards = {
        "between samples": (whole[:second_sample], "truncated or damaged"),
        "in an image": (whole[:1700], "truncated or damaged"),
        "header": (whole.replace(b"2.cls", b"3.cls"), "bad checksum"),
        "unlabelled": (packed({"1.cls": b"1", "1.jpg": encoded(1), "2.jpg": encoded(2)}), "2.jpg has no label"),
        "table": (packed({"a.csv": TABLE}), "unpack it"),
    }
    for name, (data, cause) in shards.items():
        with pytest.raises(XbenchError, match=f"{name}.tar.*{cause}"):
            take(folder({f"{name}.tar": data}) / f"{name}.tar")


@pytest.mark.parametrize(("image", "label"), [("image/encoded", "image/class/label"), ("image", "label")])
def test_tfrecords_are_images_only_on_request(folder, encoded, image, label):
    path = folder({"x.tfrecord": examples({image: encoded(0), label: 5}), "features.json": b"{}"})
    assert take(path, scenario="stream").scenario == take(path).scenario == "stream"
    assert any("--scenarios image" in note for note in take(path).notes)
    for options in ({"scenario": "image"}, {"scenario": "image", "format": "tfrecord"}, {"format": "image-tfrecord"}):
        dataset = take(path, **options)
        assert (dataset.format, records_of(dataset)) == ("tfrecord", [(encoded(0), 5)])


def test_tfrecords_without_images_say_what_they_hold(folder):
    with pytest.raises(XbenchError, match=r"record 1 has no image.*features are: age"):
        take(folder({"x.tfrecord": examples({"age": 3})}), scenario="image")


@pytest.mark.parametrize("format", ["folder", "tar", "tfrecord", "parquet"])
def test_repacking_and_slicing_keep_the_bytes_and_labels(folder, encoded, format):
    dataset = take(folder({f"{number % 3}/{number}.jpg": encoded(number) for number in range(40)}))
    settings = {"format": format, "size": 32, "antialias": True}
    copy = scenarios.get("image").adapt(dataset, settings, no_progress)
    assert (copy.format, copy.digest, records_of(copy)) == (format, dataset.digest, records_of(dataset))
    part = slice_of(copy, 11)
    assert len(set(records_of(part)) & set(records_of(dataset))) == part.records == 11
    assert {label for _, label in records_of(part)} == {0, 1, 2}
    assert set(read_hashes(part.hashes)) < set(read_hashes(dataset.hashes))


def test_generated_images_are_imagenets_size_and_read_back_as_drawn(tmp_path):
    recipe = cases.draft(assemble({"scenarios": "image", "set": {"records": 18, "format": "tar"}}), [], 1)[0].recipe
    dataset = generate.write("image", recipe, tmp_path, seed=0)
    assert 90_000 < dataset.size_bytes / 18 < 130_000
    assert len(set(read_hashes(dataset.hashes))) == 18
    assert take(Path(dataset.files[0]).parent).digest == dataset.digest


def test_the_real_shard_and_photographs(samples):
    assert take(samples / "tar/sample.tgz").records == 90
    assert take(samples / "images").records == 6


def test_a_large_table_that_names_the_images_is_their_labels(folder, encoded):
    labels = "".join(f"train/{number}.png,{'cat ' * 500}\n" for number in range(5000)).encode()
    path = folder({f"{number}.png": encoded(number, "PNG") for number in range(30)} | {"labels.csv": labels})
    assert (take(path).scenario, take(path).records) == ("image", 30)


def test_half_a_jpeg_is_refused_even_with_its_end_marker(folder, encoded):
    whole = encoded(0, shape=(400, 300))
    with pytest.raises(XbenchError, match=r"half\.jpg is truncated"):
        take(folder({"half.jpg": whole[: len(whole) // 2] + b"\xff\xd9", "whole.jpg": whole}))
