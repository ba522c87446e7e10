"""Images and labels as people keep them. Each case must give exactly its records, or be refused with its way out."""

import io
import json
import random
import tarfile
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from xbench import XbenchError
from xbench.core.dataset import DataSpec
from xbench.formats import images, pixels
from xbench.launch import assemble
from xbench.scenarios.ingest import ingest

KINDS = {"png": "PNG", "webp": "WEBP", "bmp": "BMP", "tif": "TIFF", "gif": "GIF"}


def take(path, **options):
    return ingest(DataSpec(str(path), **options))


@pytest.fixture
def files_of(encoded):
    """Turns "0.jpg 0.cls=7" into files. A name without contents is an image, unlike all the others."""

    def make(listing):
        files = []
        for number, item in enumerate(listing.split(" ")):
            name, is_text, text = item.partition("=")
            kind = KINDS.get(name.rpartition(".")[2], "JPEG")
            files.append((name, text.encode(errors="surrogateescape") if is_text else encoded(number, kind)))
        return files

    return make


def delivered(dataset, files):
    """Describe what a pipeline would read, as "0.jpg:7", by the names of the files with those bytes."""
    work = dataset.workload
    name_of = {data: name for name, data in files}
    records = list(images.one_epoch(work))
    class_of = dict(zip(sorted({label for _, label in records}), work.classes or ["-"], strict=True))
    assert dataset.records == len(records)
    return " ".join(sorted(f"{name_of[data]}:{class_of[label]}" for data, label in records))


# Each of these is tried as a folder and as a tar.
LAYOUTS = {
    "other kinds": (
        "a/0.jpg a/1.webp b/2.bmp b/3.tif c/4.gif c/5",
        "a/0.jpg:a a/1.webp:a b/2.bmp:b b/3.tif:b c/4.gif:c c/5:c",
    ),
    "underscores": (
        "__bg__/0.jpg _x/__1.jpg cat/0.jpg __MACOSX/cat/._0.jpg=",
        "__bg__/0.jpg:__bg__ _x/__1.jpg:_x cat/0.jpg:cat",
    ),
    "splits": ("Train/a/0.jpg Train/b/0.jpg val2017/a/0.jpg", "Train/a/0.jpg:a Train/b/0.jpg:b val2017/a/0.jpg:a"),
    "one split": ("d/seg_train/a/0.jpg d/seg_train/b/0.jpg", "d/seg_train/a/0.jpg:a d/seg_train/b/0.jpg:b"),
    "an odd split": ("train/a/0.jpg train/b/0.jpg extra/a/0.jpg", "extra/a/0.jpg:a train/a/0.jpg:a train/b/0.jpg:b"),
    "flat splits": ("train/0.jpg test/0.jpg", "test/0.jpg:- train/0.jpg:-"),
    "splits in classes": (
        "a/train/0.jpg a/test/0.jpg b/train/0.jpg b/test/0.jpg",
        "a/test/0.jpg:a a/train/0.jpg:a b/test/0.jpg:b b/train/0.jpg:b",
    ),
    "a class of assets": ("assets/0.jpg bank/0.jpg cash/0.jpg", "assets/0.jpg:assets bank/0.jpg:bank cash/0.jpg:cash"),
    "a class of trains": ("bus/0.jpg train/0.jpg", "bus/0.jpg:bus train/0.jpg:train"),
    "masks": ("images/0.png images/1.png masks/0.png masks/1.png", "images/0.png:- images/1.png:-"),
    "masks in splits": (
        "train/img/0.jpg train/gt/a.png val/img/0.jpg val/gt/b.png",
        "train/img/0.jpg:- val/img/0.jpg:-",
    ),
    "masks of another kind": ("roads/0.jpg SegmentationClass/0.png", "roads/0.jpg:-"),
    "short words for masks": ("img_dir/0.jpg ann_dir/0.png", "img_dir/0.jpg:-"),
    "suffixes in two parts": ("0.in.jpg 0.out.cls=4 1.in.jpg 1.out.cls=5", "0.in.jpg:4 1.in.jpg:5"),
    "side files named as tables are": (
        '0_val.jpg 0_val.json={"label":4} 1.jpg 1.metadata.json={"label":5}',
        "0_val.jpg:4 1.jpg:5",
    ),
    "any name for the ids": ("1.jpg 2.jpg train.csv=id_code,label\n1,10.0\n2,9.0", "1.jpg:10 2.jpg:9"),
    "one file of captions": ("1.png 2.png captions.txt=image,caption\n1.png,a\n2.png,b", "1.png:- 2.png:-"),
    "masks in classes": ("a/0.png a/0_mask.png b/1.png b/1_mask.png", "a/0.png:a b/1.png:b"),
    "faces": ("mask/0.png no_mask/0.png", "mask/0.png:mask no_mask/0.png:no_mask"),
    "a class of masks": ("hat/0.jpg mask/0.jpg wig/0.jpg", "hat/0.jpg:hat mask/0.jpg:mask wig/0.jpg:wig"),
    "captions": ("0.png 0.txt=a 1.png 1.txt=caf\udce9 run.toml=x", "0.png:- 1.png:-"),
    "words in .cls": ("0.jpg 0.cls=cat 1.jpg 1.cls=ant", "0.jpg:cat 1.jpg:ant"),
    "a byte order mark": ("0.jpg 0.cls=\ufeff7 1.jpg 1.cls=3", "0.jpg:7 1.jpg:3"),
    "JSON": ('0.jpg 0.json={"label":10} 1.jpg 1.json={"label":9}', "0.jpg:10 1.jpg:9"),
    ".cls before JSON": ('0.json={"label":1} 0.jpg 0.cls=5 1.jpg 1.cls=6 1.json=', "0.jpg:5 1.jpg:6"),
    "metadata in each split": (
        'train/0.jpg test/0.jpg train/metadata.jsonl={"file_name":"0.jpg","label":"a"} '
        "test/metadata.csv=file_name,label\n0.jpg,b",
        "test/0.jpg:b train/0.jpg:a",
    ),
    "ids": ("x/1.png x/2.png train.csv=\ufeffId;Label\r\n2;b\r\n1;a\r\n", "x/1.png:a x/2.png:b"),
    "a list": (
        "p/1.jpg q/1.jpg q/2.jpg list.txt=C:\\p\\1.jpg\t4\nC:\\q\\1.jpg\t4\nC:\\q\\2.jpg\t5",
        "p/1.jpg:4 q/1.jpg:4 q/2.jpg:5",
    ),
    "a JSON of names": ('1.jpg 2.jpg labels.json={"1.jpg":"a","2.jpg":"b"}', "1.jpg:a 2.jpg:b"),
    "COCO": (
        '1.jpg 2.jpg a/instances_val2017.json={"categories":[{"id":1,"name":"cat"},{"id":2,"name":"ant"}],'
        '"images":[{"id":7,"file_name":"1.jpg"},{"id":8,"file_name":"2.jpg"}],"annotations":'
        '[{"image_id":7,"category_id":1},{"image_id":7,"category_id":1},{"image_id":8,"category_id":2}]}',
        "1.jpg:cat 2.jpg:ant",
    ),
    "numbered folders": ("a/1.jpg b/2.jpg labels.csv=file,label\n1.jpg,0\n2.jpg,1", "a/1.jpg:a b/2.jpg:b"),
}
TARS = {
    "dots": ("b.jpg b.cls=0 b.1.jpg b.1.cls=1 c.jpg c.cls=2", "b.1.jpg:1 b.jpg:0 c.jpg:2"),
    "numbers after dots": (
        "cat.1.jpg cat.2.jpg dog.1.jpg dog.2.jpg",
        "cat.1.jpg:- cat.2.jpg:- dog.1.jpg:- dog.2.jpg:-",
    ),
    "hashes after dots": ("a.rf.x.jpg a.rf.y.jpg b.rf.z.jpg", "a.rf.x.jpg:- a.rf.y.jpg:- b.rf.z.jpg:-"),
    "parts": ("0.depth.png 0.rgb.jpg 0.cls=1 1.depth.png 1.rgb.jpg 1.cls=2", "0.rgb.jpg:1 1.rgb.jpg:2"),
    "parts without labels": ("0.left.jpg 0.right.jpg 1.left.jpg 1.right.jpg", "0.left.jpg:- 1.left.jpg:-"),
    "dots and parts": ("v.0.a.jpg v.0.b.jpg v.0.cls=1 v.1.a.jpg v.1.b.jpg v.1.cls=2", "v.0.a.jpg:1 v.1.a.jpg:2"),
    "macOS": ("./d/._0.cls=x ./d/0.cls=1 ./d/._0.jpg=x ./d/0.jpg", "./d/0.jpg:1"),
    "a key again": ("0.jpg 0.cls=1 1.jpg 1.cls=2 0.png 0.cls=3 0.cls=4 0.jpg", "0.jpg:1 0.jpg:4 0.png:3 1.jpg:2"),
    "an unknown suffix": ("0.image 0.cls=1 1.image 1.cls=2", "0.image:1 1.image:2"),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_a_folder_and_its_tar_give_the_right_records(case, files_of, folder, packed):
    listing, expected = LAYOUTS[case]
    files = files_of(listing)
    root = folder({f"loose/{name}": data for name, data in files} | {"0.tar": packed(files)})
    assert delivered(take(root / "loose"), files) == expected
    assert delivered(take(root / "0.tar"), files) == expected


@pytest.mark.parametrize("case", TARS)
def test_a_tar_gives_the_right_records(case, files_of, folder, packed):
    listing, expected = TARS[case]
    files = files_of(listing)
    assert delivered(take(folder({"0.tar": packed(files)})), files) == expected


@pytest.mark.parametrize("seed", range(5))
def test_joined_tars_with_the_same_keys_in_any_order_lose_nothing(seed, encoded, folder, packed):
    rng = random.Random(seed)
    joined = b""
    expected = []
    for _ in range(3):
        files = []
        for key in rng.sample(["a", "a.1", "b", "d/a", "__c"], 3):
            record = encoded(len(expected)), rng.randrange(100)
            expected.append(record)
            files += [(f"{key}.{rng.choice(['jpg', 'JPEG'])}", record[0]), (f"{key}.cls", b"%d" % record[1])]
        joined += packed(rng.sample(files, len(files)), "w:gz" if seed % 2 else "w")
    assert sorted(images.one_epoch(take(folder({"all.tar": joined})).workload)) == sorted(expected)


@pytest.mark.parametrize(
    ("listing", "cause", "labels", "expected"),
    [
        ("x/0.png masks/0.png", "their masks", "folders", "masks/0.png:masks x/0.png:x"),
        ("train/0.png trainannot/0_L.png", "their masks", "folders", None),
        ("photos/0.jpg outlines/0.png", "other's masks", "folders", None),
        ("0.jpg 1.jpg labels.csv=file,label\nx0.jpg,a\nx1.jpg,b", "none of the images", "none", None),
        ("0.jpg 1.jpg labels.csv=file,label\n0.jpg,1\n1.jpg,NaN", r"1\.jpg has no label", "none", None),
        ("0.jpg 0.cls=1 1.jpg 1.cls=2 2.cr3=x 2.cls=3", r"2\.cls labels a sample with no image", "none", None),
        ("p/a/0.jpg p/b/0.jpg q/a/0.jpg q/b/0.jpg", "may be splits", "folders", None),
        ("train/a/0.jpg train/b/0.jpg test/0.jpg", r"test/0\.jpg has no label", "none", None),
        ("0.jpg 1.jpg labels.csv=file,label\n0.jpg,a\n1.jpg,a\n1.jpg,b", r"1\.jpg has no label, or more", "none", None),
        ("a/0.jpg a/1.jpg 1.jpg 1.cls=2 2.jpg 3.jpg", "has no label", "none", None),
        ("0.jpg 1.jpg labels.csv=file,label\n0.jpg,caf\udce9\n1.jpg,b", "UTF-8", "none", "0.jpg:- 1.jpg:-"),
    ],
)
def test_doubtful_labels_are_refused_and_the_advice_works(listing, cause, labels, expected, files_of, folder):
    files = files_of(listing)
    root = folder(dict(files))
    with pytest.raises(XbenchError, match=f"{cause}.*--labels {labels}"):
        take(root)
    dataset = take(root, labels=labels)
    assert dataset.records == sum("=" not in item for item in listing.split(" "))
    assert expected in (None, delivered(dataset, files))


@pytest.mark.parametrize(
    ("listing", "cause"), [("0.jpg 0.cls=1 1.cr3=x 1.cls=2", "no image"), ("0.jpg ants.tar=x", "Unpack it")]
)
def test_a_tar_with_samples_that_would_be_lost_is_refused(listing, cause, files_of, folder, packed):
    with pytest.raises(XbenchError, match=cause):
        take(folder({"0.tar": packed(files_of(listing))}))


def test_labels_by_key(files_of, folder, packed):
    files = files_of(
        '0.jpg 0.txt=x 0.json={"breed":"pug","a":{"b":1}} 1.jpg 1.txt=y 1.json={"breed":"cur","a":{"b":2}}'
    )
    shard = folder({"0.tar": packed(files)})
    assert "--labels" in str(take(shard).notes) and "breed" in str(take(shard).notes)
    for key, expected in {"breed": "0.jpg:pug 1.jpg:cur", "a.b": "0.jpg:1 1.jpg:2", "txt": "0.jpg:x 1.jpg:y"}.items():
        assert delivered(take(shard, labels=key), files) == expected
    with pytest.raises(XbenchError, match=r"--labels bread labels none.*breed"):
        take(shard, labels="bread")


def test_labels_from_a_file_follow_its_changes(files_of, folder, tmp_path, monkeypatch):
    files = files_of("a/1.jpg b/2.jpg")
    root = folder(dict(files))
    monkeypatch.chdir(tmp_path)
    for breed in ("pug", "cur"):
        (tmp_path / "dogs.csv").write_text(f"id,breed\n2,{breed}\n1,lab\n")
        (spec,) = assemble({"data": str(root), "labels": "dogs.csv"}).data
        assert spec.labels == str(tmp_path / "dogs.csv")
        assert delivered(ingest(spec), files) == f"a/1.jpg:lab b/2.jpg:{breed}"


def test_merged_splits_get_a_note(files_of, folder, packed):
    files = files_of("TrainSet/a/0.jpg TrainSet/b/0.jpg dev_2/a/0.jpg")
    root = folder({f"loose/{name}": data for name, data in files} | {"0.tar": packed(files)})
    for path in ("loose", "0.tar"):
        assert "splits dev and train are read as one" in str(take(root / path).notes)


def test_side_files_are_not_held_and_a_sample_too_large_to_hold_is_repacked(encoded, tmp_path):
    path = tmp_path / "0.tar"
    with open(path, "wb") as file:
        for number in range(3):
            header = tarfile.TarInfo(f"0.{number}.bin")
            header.size = 2**27
            file.write(header.tobuf())
            file.seek(header.size, io.SEEK_CUR)
        with tarfile.open(fileobj=file, mode="w") as archive:
            header = tarfile.TarInfo("0.jpg")
            header.size = len(encoded(0))
            archive.addfile(header, io.BytesIO(encoded(0)))
    tracemalloc.start()
    try:
        dataset = take(path)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()
    assert dataset.records == 1 and dataset.size_bytes < 2**16


def test_max_records_needs_only_the_start_of_a_shard(files_of, folder, packed):
    files = files_of("0.jpg 0.cls=1 1.jpg 1.cls=2 2.jpg 2.cls=3")
    whole = packed(files)
    dataset = take(folder({"0.tar": whole[: whole.index(b"2.cls")]}), max_records=1)
    assert list(images.one_epoch(dataset.workload)) == [(files[0][1], 1)]


def test_jpegs_that_only_pillow_reads(encoded, folder):
    flat = io.BytesIO()
    Image.new("RGB", (32, 16), "grey").save(flat, "JPEG", subsampling="4:2:0")
    # Luma of 2 by 2 blocks becomes 3 by 1, which simplejpeg has no name for.
    odd = flat.getvalue().replace(b"\x01\x22\x00", b"\x01\x31\x00")
    stray = encoded(0).replace(b"\xff\xdb", b"\0\1\2\xff\xdb", 1)
    work = take(folder({"odd.jpg": odd, "stray.jpg": stray})).workload
    for data, _ in images.one_epoch(work):
        assert abs(pixels.with_simd(data, work).astype(int) - pixels.with_pillow(data, work)).mean() < 1


@pytest.fixture
def parquet():
    def write(columns, **metadata):
        file = io.BytesIO()
        pq.write_table(pa.table(columns, metadata=metadata), file, row_group_size=2)
        return file.getvalue()

    return write


def test_the_hubs_parquet_is_read_in_place_with_its_class_names(files_of, folder, parquet):
    files = files_of("0.jpg 1.png 2.webp")
    cells = [{"bytes": data, "path": None if name == "1.png" else name} for name, data in files]
    features = json.dumps({"info": {"features": {"label": {"names": ["dog", "cat", "eel"]}}}})
    columns = {"mask": cells[::-1], "image": cells, "label": [1, 0, 1], "tag": ["x", "y", "y"]}
    root = folder({"data/0.parquet": parquet(columns, huggingface=features), "teaser.jpg": files[0][1]})
    dataset = take(root)
    assert (dataset.format, dataset.files) == ("parquet", [str(root / "data/0.parquet")])
    assert delivered(dataset, files) == "0.jpg:cat 1.png:dog 2.webp:cat"
    assert dataset.workload.other_kinds == ("WEBP RGB",)
    assert delivered(take(root, labels="tag"), files) == "0.jpg:x 1.png:y 2.webp:y"
    assert take(root, select=["tag"]).scenario == take(root, scenario="parquet").scenario == "parquet"


def test_other_parquet_holds_images_only_on_request(files_of, folder, parquet):
    files = files_of("0.jpg 1.jpg")
    sounds = [{"bytes": b"RIFF....WAVE", "path": "0.wav"}]
    parts = {f"spark/label={name[0]}x/0.parquet": parquet({"content": [data]}) for name, data in files}
    root = folder(parts | {"audio.parquet": parquet({"audio": sounds, "label": [1]})})
    assert take(root / "audio.parquet").scenario == take(root / "spark").scenario == "parquet"
    assert delivered(take(root / "spark", scenario="image"), files) == "0.jpg:0x 1.jpg:1x"


def test_a_parquet_row_without_its_image_or_label_is_refused(encoded, folder, parquet):
    cell = {"bytes": encoded(0), "path": "0.jpg"}
    spoilt = {
        "row 2 holds no image": {"image": [cell, cell | {"bytes": None}]},
        "row 2 has no label": {"image": [cell, cell], "label": [1, None]},
    }
    for cause, columns in spoilt.items():
        with pytest.raises(XbenchError, match=cause):
            take(folder({"0.parquet": parquet(columns)}))


@pytest.mark.parametrize(("place", "pictures"), [("assets", 2), (".", 2), ("images", 25)])
def test_a_parquet_table_beside_pictures_is_the_data(place, pictures, encoded, folder, parquet):
    files = {f"{place}/{number}.jpg": encoded(number) for number in range(pictures)}
    dataset = take(folder(files | {"data/train.parquet": parquet({"x": [0] * 200})}))
    assert (dataset.scenario, dataset.records) == ("parquet", 200)


@pytest.mark.parametrize(("place", "pictures"), [(".", 3), ("images", 25)])
def test_a_short_parquet_table_beside_pictures_must_name_them(place, pictures, encoded, folder, parquet):
    files = {f"{place}/{number}.jpg": encoded(number) for number in range(pictures)}
    root = folder(files | {"train.parquet": parquet({"x": [0, 1, 2]})})
    with pytest.raises(XbenchError, match=r"either may be the data.*--format folder"):
        take(root)
    assert take(root, format="folder").records == pictures
    assert take(root, scenario="parquet").records == 3
    assert take(folder({"train.parquet": parquet({"key": ["0", "1", "2"]})})).scenario == "image"


def test_a_tables_option_never_puts_the_labels_before_their_images(files_of, folder):
    files = files_of("0.jpg 1.jpg labels.csv=file,label\n0.jpg,caf\udce9\n1.jpg,b")
    root = folder(dict(files))
    assert delivered(take(root, encoding="cp1252"), files) == "0.jpg:café 1.jpg:b"
    with pytest.raises(XbenchError, match=r"--delimiter is for csv data, but .* is read as folder"):
        take(root, encoding="cp1252", delimiter=",")


@pytest.mark.parametrize(
    ("first", "second", "labels", "classes"),
    [
        ("cats", "dogs", None, ("cats", "dogs")),
        ("cats-00", "dogs/00", None, ("cats", "dogs")),
        ("n01440764", "n01443537", None, ("n01440764", "n01443537")),
        ("part-0-of-2", "part-1-of-2", None, ()),
        ("train-0", "test-0", None, ()),
        ("3", "4", "folders", ("3", "4")),
    ],
)
def test_a_tar_for_each_class_gives_the_labels(first, second, labels, classes, encoded, folder, packed):
    tars = {f"{name}.tar": packed({"0.jpg": encoded(number)}) for number, name in enumerate([first, second])}
    work = take(folder(tars), labels=labels).workload
    assert work.classes == classes
    assert sorted(images.one_epoch(work)) == sorted([(encoded(0), 0), (encoded(1), int(bool(classes)))])


def test_transparency_is_a_kind_of_its_own_since_decoders_fill_it_differently(folder, encoded):
    transparent = io.BytesIO()
    Image.open(io.BytesIO(encoded(0, "GIF"))).save(transparent, "GIF", transparency=3)
    root = folder({"a/0.gif": transparent.getvalue(), "b/1.gif": encoded(1, "GIF")})
    assert take(root).workload.other_kinds == ("GIF P", "GIF transparent")
