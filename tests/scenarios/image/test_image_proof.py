import io

import numpy as np
import pytest
import simplejpeg
from PIL import Image
from support import measure, rows

from xbench.core.dataset import DataSpec
from xbench.core.records import read_hashes
from xbench.formats import images, pixels
from xbench.scenarios.image import fidelity
from xbench.scenarios.image.batches import ImageBatches
from xbench.scenarios.image.gallery import Gallery, thumbnail
from xbench.scenarios.ingest import ingest

REASONS = {
    "bgr": "BGR",
    "flipped": "flipped",
    "shifted": "the square is",
    "nearest": "nearest-neighbour",
    "small_decode": "below the target size",
    "no_antialias": "antialias=false",
    "floats": "uint8",
    "shifted_labels": "labels don't go with",
    "loses_one": "1 missing",
    "repeats_one": "1 missing, 1 repeated",
}
SMALL = {"records": 12, "format": "folder", "batch_size": 5, "shuffle": 0}


def test_each_usual_mistake_is_caught_and_named(tmp_path):
    found = rows(measure(tmp_path, "image_mistakes.py", scenarios="image", set=SMALL))
    assert found["honest"].status == found["channels_first_and_darker"].status == "ok"
    for name, words in REASONS.items():
        assert found[name].status == "wrong" and words in found[name].reason, (name, found[name].reason)
    assert "holds the data in memory" in found["preloads"].reason


def test_antialiasing_is_wrong_where_none_is_asked_for(tmp_path):
    settings = SMALL | {"antialias": False, "size": 200}
    found = rows(measure(tmp_path, "image_mistakes.py", scenarios="image", pipelines="honest,no_anti*", set=settings))
    assert found["no_antialias"].status == "ok"
    assert "antialias=true" in found["honest"].reason


def test_large_data_is_proven_at_full_size_on_a_slice(tmp_path, monkeypatch):
    monkeypatch.setattr("xbench.proofs.limit._USUAL_RECORD_BYTES", 1)
    monkeypatch.setattr("xbench.proofs.limit._SLOW_RECORDS_PER_S", 10**9)
    settings = SMALL | {"records": 21, "batch_size": 2}
    run = measure(tmp_path, "image_mistakes.py", scenarios="image", pipelines="honest,nearest", set=settings)
    found = rows(run)
    assert (found["honest"].status, found["honest"].checked_records) == ("ok", 8)
    assert "nearest-neighbour" in found["nearest"].reason


def deliver(dataset, decode):
    """Return whether the hashes are the dataset's, and what the sample shows."""
    form = ImageBatches(dataset.workload)
    batch = images.decode_batch(list(images.one_epoch(dataset.workload)), dataset.workload, decode)
    is_exact = np.array_equal(form.hashes(batch), read_hashes(dataset.hashes))
    return is_exact, fidelity.problem(dataset.workload, form.evidence().matches)


def fast_dct(encoded, work):
    return pixels.crop_and_resize(Image.fromarray(simplejpeg.decode_jpeg(encoded, fastdct=True)), work)


def jpeg(array, quality=90):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "JPEG", quality=quality)
    return file.getvalue()


def test_a_fast_decoder_is_honest_even_where_it_overflows(folder):
    squares = np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 255, np.ones((4, 4))).astype(np.uint8)
    encoded = jpeg(squares)
    dataset = ingest(DataSpec(str(folder({"counters.jpg": encoded}))))
    work = dataset.workload
    assert np.std(fast_dct(encoded, work) - pixels.with_pillow(encoded, work).astype(float)) > fidelity.TOLERANCE
    assert deliver(dataset, fast_dct) == (True, None)


def test_look_alikes_share_a_hash_and_are_still_checked_at_full_size(folder):
    rng = np.random.default_rng(0)
    frames = {f"{number}.jpg": jpeg(rng.integers(108, 148, (300, 300), np.uint8)) for number in range(5)}
    dataset = ingest(DataSpec(str(folder(frames))))
    assert len(set(read_hashes(dataset.hashes))) == 1 and "5 images look too much like" in dataset.notes[-1]
    assert deliver(dataset, fast_dct) == (True, None)
    assert "are off" in deliver(dataset, lambda *arguments: pixels.with_simd(*arguments)[::-1])[1]


def test_a_search_reads_few_thumbnails_and_misses_none(folder, encoded):
    dataset = ingest(DataSpec(str(folder({f"{number:03}.png": encoded(number, "PNG") for number in range(200)}))))
    gallery = Gallery(dataset.workload.galleries[0])
    rng = np.random.default_rng(0)
    rows_read = 0
    for (data, _), hash in zip(images.one_epoch(dataset.workload), read_hashes(dataset.hashes), strict=True):
        small = thumbnail(pixels.with_simd(data, dataset.workload))
        # Along the features of the grid, so that many land in another cell.
        tilt = rng.choice([-3, 3]) * np.repeat([1, -1], len(small) // 2).astype(np.float32)
        assert gallery.identify(small + tilt, 0) == hash
        assert gallery.identify(small, 1) is None
        rows_read += sum(map(len, gallery.candidates(small, 0, 1)))
    assert rows_read < 3 * 200


@pytest.mark.parametrize("decode", [pixels.with_pillow, pixels.with_simd])
def test_the_square_is_where_the_workload_says(decode):
    image = np.zeros((21, 40, 3), np.uint8)
    image[1:19, 11:29] = np.random.default_rng(0).integers(1, 256, (18, 18, 3))
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG")
    work = images.ImageWorkload(size=18)
    assert np.array_equal(decode(file.getvalue(), work), image[1:19, 11:29])
