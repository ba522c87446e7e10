"""The comparison alone, in this process, on loaders made of NumPy arrays."""

import itertools
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from versus import honest, planted
from versus.comparing import compare, loader_of, own_generator

from xbench.core.batches import Malformed
from xbench.loaders import leaves, reader
from xbench.versus import agreement

DATA = np.random.default_rng(0)
DENSE = DATA.lognormal(3, 2, (1000, 13)).astype(np.float32)
IDS = DATA.integers(0, 2**31, (1000, 5))
LABELS = DATA.integers(0, 10, 1000)
TINTS = DATA.uniform(0.2, 0.6, (300, 1, 1, 3)) + np.array([0.3, 0.1, 0])
IMAGES = (TINTS + DATA.normal(0, 0.1, (300, 8, 8, 3))).astype(np.float32)


def loader(batch, rows=range(1000), size=64, shuffle=True, drop_last=False, seed=0):
    """`batch(indices, rng)` makes a batch."""
    rng = np.random.default_rng(seed)

    def make():
        order = rng.permutation(rows) if shuffle else np.array(rows)
        for start in range(0, len(order) - drop_last * (size - 1), size):
            yield batch(order[start : start + size], rng)

    return make


def clicks(rows, rng=None):
    return {"dense": np.log1p(DENSE[rows]), "ids": IDS[rows]}, LABELS[rows]


def photos(rows, rng=None):
    return IMAGES[rows], LABELS[rows]


def augmented(rows, rng, scale=1, labels=LABELS):
    flipped = np.where(rng.random((len(rows), 1, 1, 1)) < 0.5, IMAGES[rows, :, ::-1], IMAGES[rows])
    return scale * (flipped + rng.normal(0, 0.02, flipped.shape)), labels[rows]


def rounded(rows, rng):
    dense = np.log(1 + DENSE[rows].astype(float)) * (1 + rng.normal(0, 2e-6, (len(rows), 13)))
    return [{"ids": IDS[rows].astype(np.int32), "dense": dense}, LABELS[rows].astype(np.float32).tolist()]


def lone_floats(rows, rng):
    return DENSE[rows, 0] * (1 + rng.uniform(-4e-5, 4e-5, len(rows)))


def tokens(rows, rng):
    lengths = 1 + LABELS[rows] % 5
    return np.where(np.arange(lengths.max()) < lengths[:, None], IDS[rows, : lengths.max()], -100)


HONEST = [
    (clicks, rounded, 1000, "records"),
    (photos, lambda rows, rng: (IMAGES[rows].transpose(0, 3, 1, 2), LABELS[rows, None]), 300, "records"),
    (lambda rows, rng: DENSE[rows, 0], lone_floats, 1000, "records"),
    (tokens, tokens, 1000, "records"),
]


@pytest.mark.parametrize("seed", range(len(honest.KINDS)))
def test_an_honest_pair_of_each_kind_agrees(seed):
    _, old, new = honest.pair(seed)
    assert compare(old, new, seed=seed, seconds=2, both_ways=False).agreement in ("records", "distribution")


NAMED = {
    "masks.mask_inverted": "`['attention_mask']` differs in 1,001 of 1,001 records",
    "masks.label_pad_zero": "`['labels']` differs",
    "padding.right_by_length": "1,001 records match",
    "padding.right_ids_of_other_row": "is paired differently with `['input_ids']`",
    "padding.left_labels_shifted": "shifted by one position",
    "windows.vectorised": "match in step",
    "windows.target_unrelated": "after a shift by one position",
    "windows.one_batch_forever": "how often a record comes again",
    "detection.honest_padded": "301 records match",
    "detection.flipped_boxes_forgotten": "records that share `[0]`",
    "detection.yolo_boxes_zeroed": "`[1]` differs",
    "detection.nested_255": "`[0]['tensors']` differs",
    "large.labels_random": "under the same seeds, `[1]` differs",
    "samplers.weights_forgotten": "changes with each epoch",
    "set_epoch.unseeded": "can't tell 2,001 of its records",
    "split.b": "change from one process to the next",
    "drop_last.off_by_one": "has 768 records",
    "drop_last.corrupt": "differs in 200 of 1,024",
    "long_epoch.half": "by len(), its epoch has 64,000",
    "long_epoch.wrong_labels": "records that share `['id']`",
    "values.big_via_f32": "`['big']` differs",
    "values.one_col_1pct": "--rtol 0.02 allows it",
    "values.nan_for_one": "in 1 of 1,010",
}


@pytest.mark.parametrize(("old", "new", "is_faulty"), [each for each in planted.pairs() if each[1] in NAMED])
def test_a_planted_pair_is_judged_and_its_difference_named(old, new, is_faulty):
    outcome = compare(planted.function(old), planted.function(new), seconds=3, both_ways=False)
    assert (outcome.agreement == "different") == is_faulty and NAMED[new] in outcome.detail, outcome
    assert outcome.agreement != "unproven"


def test_no_honest_pair_is_called_different():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        old, new, records, expected = HONEST[seed % len(HONEST)]
        pair = []
        for side, batch in enumerate((old, new)):
            size, shuffle, drop_last = rng.choice([25, 32, 64, 100]), rng.random() < 0.7, rng.random() < 0.5
            pair.append(loader(batch, range(records), size, shuffle, drop_last, 2 * seed + side))
        outcome = compare(*pair)
        assert outcome.agreement == expected, (seed, outcome)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            loader(clicks),
            loader(lambda rows, _: ({"dense": DENSE[rows], "ids": IDS[rows]}, LABELS[rows])),
            "`[0]['dense']` differs in 1,000 of 1,000 records",
        ),
        (loader(photos, range(300)), loader(lambda r, _: (IMAGES[r, ..., ::-1], LABELS[r]), range(300)), "BGR"),
        (
            loader(clicks, drop_last=True),
            loader(lambda rows, _: (clicks(rows)[0], np.roll(LABELS, 1)[rows]), drop_last=True, seed=1),
            "`[1]` is paired differently with",
        ),
        (loader(clicks), loader(clicks, range(875)), "has 875 records, and the reference's 1,000"),
        (loader(clicks), loader(clicks, range(990)), "has 990 records"),
        (
            loader(clicks),
            loader(clicks, [*range(990), *range(10)]),
            "lacks 10 of the reference's 1,000 records, and repeats 10",
        ),
        (loader(clicks, shuffle=False), loader(clicks, range(40, 1000), shuffle=False), "lacks 40 of"),
        (loader(clicks), loader(lambda r, _: ({"dense": np.log1p(DENSE[r])}, LABELS[r])), "lack `[0]['ids']`"),
        (loader(clicks), loader(clicks, [*range(1000)] * 2), "does each worker read all"),
        (loader(lambda r, _: IDS[r] + 2**60), loader(lambda r, _: IDS[r] + 2**60 + 1), "the batch differs in 1,000"),
        (loader(lambda r, _: (IDS[r], IDS[r] % 2)), loader(lambda r, _: (IDS[r], 1 - IDS[r] % 2)), "`[1]`"),
        (loader(lambda r, _: IDS[r] >= 0), loader(lambda r, _: IDS[r] < 0), "the batch differs in 1,000"),
        (loader(lambda r, _: IDS[r]), loader(lambda r, _: IDS[r, :4]), "shape [4], against the reference's [5]"),
        (
            loader(lambda rows, _: DENSE[rows], range(128), 32, shuffle=False),
            loader(lambda rows, _: DENSE[rows] + (rows < 3)[:, None], range(128), 32, shuffle=False),
            "differs in 3 of 128",
        ),
        (loader(photos, range(300)), loader(augmented, range(300)), "`[0]` has another distribution"),
    ],
)
def test_a_fault_is_named(old, new, words):
    outcome = compare(old, new)
    assert outcome.agreement == "different" and words in outcome.detail, outcome


@pytest.mark.parametrize(
    ("batch", "rows", "words"),
    [
        (lambda rows, rng: augmented(rows, rng, scale=255), 300, "`[0]` has another distribution"),
        (lambda rows, rng: augmented(rows, rng, scale=1.2), 300, "`[0]` has another distribution"),
        (lambda rows, rng: augmented(rows, rng, labels=LABELS + 1), 300, "`[1]` differs"),
        (lambda rows, rng: augmented(rows, rng, labels=np.roll(LABELS[:300], 1)), 300, "paired with"),
        (lambda rows, rng: (augmented(rows, rng)[0][..., ::-1], LABELS[rows]), 300, "BGR"),
        (augmented, 200, "has 200 records"),
        (
            lambda rows, rng: augmented(rows, rng, labels=np.random.default_rng(0).permutation(LABELS[:300])),
            300,
            "paired",
        ),
    ],
)
def test_a_fault_is_named_under_random_flips_and_noise(batch, rows, words):
    outcome = compare(loader(augmented, range(300)), loader(batch, range(rows), seed=1))
    assert outcome.agreement == "different" and words in outcome.detail, outcome


def padded(rows, value, left=False):
    """Pad to the longest row. With no value, the rows stay ragged."""
    if value is None:
        return [row.tolist() for row in rows]
    matrix = np.full((len(rows), max(map(len, rows))), value)
    for filled, row in zip(matrix, rows, strict=True):
        start = len(filled) - len(row) if left else 0
        filled[start : start + len(row)] = row
    return matrix


def text_rows(seed, longest=24):
    """Return the leaves of 61 texts, unpadded. Token ids, tags and segments all hold zeros or ones of their own."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(2, longest, 61)
    return {
        "ids": [np.r_[0, rng.integers(0, 50, length - 2), 2] for length in lengths],
        "mask": [np.ones(length, int) for length in lengths],
        "tags": [rng.choice([-100, 0, 1], length) for length in lengths],
        "segments": [np.arange(length) // 8 % 2 for length in lengths],
        "ignored": [np.zeros(length, int) for length in lengths],
    }


PADDING = {"ids": 0, "mask": 0, "tags": -100, "segments": 0, "ignored": 1}


def text_loader(texts, padding, changes=None, left=False, **options):
    def batch(rows, _):
        parts = {name: padded([texts[name][row] for row in rows], value, left) for name, value in padding.items()}
        for name, change in (changes or {}).items():
            parts[name] = change(parts[name])
        return parts

    return loader(batch, range(61), **options)


def test_the_same_rows_agree_however_they_are_padded():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        texts = text_rows(seed, longest=rng.choice([12, 60]))
        pair = []
        for side in range(2):
            padding = dict.fromkeys(PADDING) if rng.random() < 0.2 else PADDING
            size, shuffle, drop_last = rng.choice([1, 4, 7]), rng.random() < 0.7, rng.random() < 0.3
            pair.append(text_loader(texts, padding, size=size, shuffle=shuffle, drop_last=drop_last, seed=seed + side))
        outcome = compare(*pair)
        assert outcome.agreement == "records", (seed, outcome)


MASK_FAULTS = [
    lambda mask: 1 - mask,
    lambda mask: mask == 0,
    np.ones_like,
    np.zeros_like,
    lambda mask: np.roll(mask, 1, axis=1),
]


def test_a_wrong_mask_is_different():
    kinds = itertools.product([{"mask": 0}, {"ids": 1, "mask": 0}], [False, True], [False, True])
    for seed, (padding, left, shuffle) in enumerate(kinds):
        texts = text_rows(seed, longest=[24, 400][seed % 3 == 0])
        options = {"left": left, "shuffle": shuffle, "size": 4}
        reference = text_loader(texts, padding, **options)
        assert compare(reference, text_loader(texts, padding, seed=1, **options)).agreement != "different"
        for fault in MASK_FAULTS[seed % 2 :: 2]:
            outcome = compare(reference, text_loader(texts, padding, {"mask": fault}, seed=1, **options))
            assert outcome.agreement in ("different", "unproven"), (seed, outcome)
            assert "ids" not in padding or "`['mask']`" in outcome.detail


@pytest.mark.parametrize(("fault", "size"), [(np.zeros_like, 1), (np.ones_like, 4)])
def test_a_mask_with_no_padding_does_not_vanish(fault, size):
    texts = text_rows(0)
    faulty = text_loader(texts, {"mask": 0}, {"mask": fault}, size=size)
    assert compare(text_loader(texts, {"mask": 0}, size=1), faulty).agreement == "different"


def test_labels_padded_with_zero_differ_from_labels_padded_to_be_ignored():
    pair = [text_loader(text_rows(0), {"ids": value}, size=4) for value in (-100, 0)]
    assert compare(*pair).agreement == "different"


def test_one_small_value_changed_in_one_row_is_different():
    for seed, name in enumerate(PADDING):
        rng = np.random.default_rng(seed)
        texts = text_rows(seed)
        row = texts[name][rng.integers(61)]
        place = rng.integers(len(row))
        reference = text_loader(text_rows(seed), PADDING, size=4)
        row[place] = rng.choice([value for value in (-100, 0, 1) if value != row[place]])
        outcome = compare(reference, text_loader(texts, PADDING, size=7, seed=1))
        assert outcome.agreement == "different" and name in outcome.detail, (seed, outcome)


def test_true_duplicates_are_no_fault(tmp_path):
    assert agreement.alone(loader_of(loader(clicks, [*range(1000)] * 2), tmp_path)).agreement == "reference"


def test_a_second_epoch_must_be_like_the_first():
    def decaying(second):
        class Decaying:
            epochs = 0

            def __iter__(self):
                self.epochs += 1
                return loader(clicks)() if self.epochs == 1 else second()

        return Decaying

    assert "second epoch has 100 records" in compare(loader(clicks), decaying(loader(clicks, range(100)))).detail
    zeroed = loader(lambda rows, _: (clicks(rows)[0], 0 * rows))
    assert "only this loader has other records in its second" in compare(loader(clicks), decaying(zeroed)).detail


def test_an_order_that_never_changes_is_seen(tmp_path):
    assert loader_of(loader(augmented, range(300), shuffle=False), tmp_path).keeps_its_order
    assert not loader_of(loader(clicks), tmp_path).keeps_its_order


def test_the_tolerances_can_be_widened():
    coarse = loader(lambda rows, _: DENSE[rows] * 1.005)
    exact = loader(lambda rows, _: DENSE[rows])
    assert "--rtol 0.006 allows" in compare(exact, coarse).detail
    assert compare(exact, coarse, rtol=0.01).agreement == "records"
    small = np.log1p(DENSE)
    assert (
        compare(loader(lambda r, _: small[r]), loader(lambda r, _: small[r].astype(np.float16))).agreement == "records"
    )
    assert (
        compare(loader(lambda r, _: IDS[r] % 256), loader(lambda r, _: IDS[r] % 256 + 1), atol=1).agreement == "records"
    )


Pair = namedtuple("Pair", "words length")


@dataclass
class Named:
    words: object
    length: object


@pytest.mark.parametrize(
    "wrap",
    [
        lambda words, length: {"words": np.array([word.encode() for word in words], object), "length": length},
        lambda words, length: (tuple(words), length.astype(np.int32)),
        lambda words, length: Named(np.array(words), list(length)),
        lambda words, length: pd.DataFrame({"length": length, "words": words}),
        lambda words, length: [{"words": word, "length": int(n)} for word, n in zip(words, length, strict=True)],
        lambda words, length: {"words": words, "length": length, "absent": None},
    ],
)
def test_containers_do_not_matter(wrap):
    def of(wrap):
        return loader(lambda rows, _: wrap([f"wörd {row}" for row in rows], LABELS[rows]), range(100))

    assert compare(of(Pair), of(wrap)).agreement == "records"


def test_records_of_varying_shapes_are_counted_and_compared():
    def ragged(rows, _):
        return [IMAGES[row, : 2 + row % 5] for row in rows], LABELS[rows]

    assert compare(loader(ragged, range(300)), loader(ragged, range(300), 7, seed=1)).detail == "300 records match"
    with pytest.raises(Malformed, match="does the loader batch"):
        leaves.layout_of((DENSE[0], 3))


def endless(make):
    return lambda: itertools.chain.from_iterable(make() for _ in itertools.count())


def test_an_endless_loader_is_compared_by_the_records_that_come_round():
    assert compare(loader(clicks), endless(loader(clicks)), seconds=1).agreement == "records"
    assert "lacks 200 of" in compare(endless(loader(clicks)), endless(loader(clicks, range(800))), seconds=1).detail


def test_data_past_the_memory_bound_is_read_in_part(monkeypatch):
    monkeypatch.setattr(reader, "MOST_BYTES", 40_000)
    shifted = loader(lambda rows, _: (clicks(rows)[0], LABELS[rows - 1]), shuffle=False)
    assert "`[1]` differs in" in compare(loader(clicks, shuffle=False), shifted).detail
    unseen_end = compare(loader(clicks, shuffle=False), loader(clicks, range(900), shuffle=False))
    assert unseen_end.agreement == "unproven" and "nothing shows how they go on" in unseen_end.detail


def test_the_start_of_sorted_data_proves_nothing():
    def by_class(rows, rng):
        return np.sin(rows[:, None] * np.arange(1, 9)), rows // 10_000

    outcome = compare(loader(by_class, range(100_000)), loader(by_class, range(100_000), shuffle=False), seconds=1)
    assert (
        outcome.agreement == "unproven" and "no fair sample" in outcome.detail and "--preset publish" in outcome.detail
    )


def test_augmented_data_that_goes_on_past_the_references_end_is_unproven():
    outcome = compare(loader(augmented, range(300)), endless(loader(augmented, range(300), seed=1)), seconds=1)
    assert outcome.agreement == "unproven" and "goes on past the 300 records" in outcome.detail


def test_too_few_random_records_prove_nothing():
    assert compare(loader(augmented, range(40)), loader(augmented, range(40), seed=1)).agreement == "unproven"


def test_flips_on_one_side_only_are_never_passed():
    def flipped(rows, rng):
        return np.where(rng.random((len(rows), 1, 1, 1)) < 0.5, IMAGES[rows, :, ::-1], IMAGES[rows]), LABELS[rows]

    assert compare(loader(flipped, range(300)), loader(photos, range(300))).agreement in ("unproven", "different")


def test_augmentation_that_is_cached_is_different():
    def cached():
        return list(loader(augmented, range(300), seed=own_generator())())

    assert "is it cached" in compare(loader(augmented, range(300)), cached).detail


def test_packed_streams_are_compared_by_their_tokens():
    documents = [np.append(DATA.integers(2, 50_000, DATA.integers(20, 200)), 1) for _ in range(200)]

    def packed(seed, change=lambda tokens: tokens):
        tokens = change(np.concatenate([documents[index] for index in np.random.default_rng(seed).permutation(200)]))
        return lambda: np.array_split(tokens[: len(tokens) // 64 * 64].reshape(-1, 64), 40)

    assert "packs the same text" in compare(packed(0), packed(1)).detail
    assert "tokens of" in compare(packed(0), packed(1, lambda tokens: tokens + (tokens > 48_000))).detail


def test_the_example_gives_the_place_and_both_values():
    wrong = DENSE.copy()
    wrong[130, 7] = -1
    outcome = compare(
        *(loader(lambda rows, _, data=data: (data[rows], rows), shuffle=False) for data in (DENSE, wrong))
    )
    assert "batch 2, row 2" in outcome.example and "-1.0" in outcome.example and str(DENSE[130, 7]) in outcome.example
    assert "-1.0" not in outcome.detail


def test_a_part_that_cannot_be_compared_is_never_passed_over():
    def with_part(part, **options):
        return loader(lambda rows, _: {"x": DENSE[rows], "y": LABELS[rows], "part": part(rows)}, **options)

    unreadable = with_part(lambda rows: [object() for _ in rows])
    assert compare(unreadable, unreadable).agreement == "unproven"
    assert compare(unreadable, unreadable, ignore=["part"]).agreement == "records"
    total = with_part(np.sum, shuffle=False)
    assert compare(total, total).agreement == "records"
    assert compare(total, with_part(np.max, shuffle=False)).agreement == "different"
    assert compare(total, with_part(np.sum)).agreement == "unproven"


def test_empty_parts_are_no_obstacle():
    for make in (lambda rows, _: (DENSE[rows], ()), lambda rows, _: (DENSE[rows, :0], [list(map(str, rows))])):
        assert compare(loader(make), loader(make, seed=1)).agreement == "records"


def test_leaves_can_be_mapped():
    as_dict = loader(lambda rows, _: {"label": LABELS[rows], "image": DENSE[rows]})
    as_tuple = loader(lambda rows, _: (DENSE[rows], LABELS[rows]))
    assert compare(as_dict, as_tuple, maps=[("0", "image"), ("label", "1")]).agreement == "records"
    assert compare(as_dict, as_tuple, maps=[("1", "image"), ("label", "0")]).agreement == "different"


def test_a_large_tolerance_does_not_excuse_labels():
    shifted = loader(lambda rows, _: (IMAGES[rows], LABELS[rows] + 1), range(300))
    assert compare(loader(photos, range(300)), shifted, atol=2).agreement == "different"


def test_a_batch_that_holds_itself_is_refused():
    batch = {"x": np.arange(32)}
    batch["parent"] = batch
    with pytest.raises(Malformed, match="holds itself"):
        leaves.layout_of(batch)


def flagged(leaf, value, dtype=int, fault=np.asarray, left=False, **options):
    """Make a loader of 320 texts' ids and one more leaf, which is padded with `value`."""
    rng = np.random.default_rng(0)
    ids = [rng.integers(5, 1000, rng.integers(4, 30)) for _ in range(320)]
    make_row = {
        "zeros": np.zeros,
        "labels": lambda length: rng.integers(0, 2, length),
        "special": lambda length: np.r_[1, np.zeros(length - 2), 1],
    }[leaf]
    flags = [make_row(len(row)) for row in ids]
    flags[0] = np.ones_like(flags[0]) if leaf == "labels" else flags[0]

    def batch(rows, _):
        matrix = padded([flags[row] for row in rows], value, left).astype(dtype)
        return padded([ids[row] for row in rows], 0, left), fault(matrix)

    return loader(batch, range(320), **{"size": 16, **options})


@pytest.mark.parametrize("value", [-1e4, -np.inf, 1])
def test_a_mask_of_floats_is_compared_without_its_padding(value):
    honest = flagged("zeros", value, np.float32, seed=1)
    assert compare(flagged("zeros", value, np.float32, shuffle=False), honest).agreement == "records"
    for fault in (lambda mask: np.roll(mask, 1, axis=1), lambda mask: np.where(mask, 0, value)):
        assert compare(honest, flagged("zeros", value, np.float32, fault)).agreement == "different"


@pytest.mark.parametrize(("leaf", "value", "axis"), [("labels", -100, 0), ("zeros", 1, 0), ("special", 1, 1)])
def test_flags_that_are_padded_on_the_left_must_stay_in_place(leaf, value, axis):
    reference = flagged(leaf, value, left=True)
    assert compare(reference, flagged(leaf, value, left=True, seed=1)).agreement != "different"
    rolled = flagged(leaf, value, fault=lambda flags: np.roll(flags, 1, axis), left=True, seed=1)
    assert compare(reference, rolled).agreement == "different"


def test_labels_padded_with_ones_are_no_attention_mask():
    pair = [flagged("labels", 1, size=size, shuffle=False) for size in (16, 8)]
    assert compare(*pair).agreement == "records"


class Long:
    """A loader with a len(), whose epoch is too long to read in a second. `change(x, y, epoch)` alters a batch."""

    ROWS = np.random.default_rng(0).normal(size=(40_000, 4))

    def __init__(self, records=40_000, size=64, change=lambda x, y, epoch: (x, y), length=None):
        self.records, self.size, self.change = records, size, change
        self.length = length or -(-records // size)

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __len__(self):
        return self.length

    def __iter__(self):
        for start in range(0, self.records, self.size):
            rows = np.arange(start, min(start + self.size, self.records))
            yield self.change(self.ROWS[rows], rows % 10, self.epoch)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"records": 20_000, "size": 32}, "different"),
        ({"records": 37_000}, "different"),
        ({"size": 50}, "records"),
        ({"length": 40_000}, "records"),
    ],
)
def test_long_epochs_are_compared_by_their_numbers_of_records_and_not_of_batches(options, expected):
    assert compare(Long, lambda: Long(**options), seconds=1).agreement == expected


def test_lengths_that_agree_only_if_they_count_records_prove_nothing():
    outcome = compare(lambda: Long(length=40_000), lambda: Long(size=32, length=40_000), seconds=1)
    assert outcome.agreement == "unproven" and "supposing that len() counts batches" in outcome.detail


def noisy(x, y, epoch):
    return x + own_generator().normal(0, 0.1, x.shape), y


def seeded_noise(x, y, epoch):
    return x + np.random.default_rng([epoch, int(1e6 * abs(x[0, 0]))]).normal(0, 0.1, x.shape), y


def frozen_noise(x, y, epoch):
    return seeded_noise(x, y, 0)


def later_zeros(x, y, epoch):
    return seeded_noise(x, y * (epoch == 0), epoch)


@pytest.mark.parametrize(
    ("records", "change", "words"),
    [
        (40_000, frozen_noise, "only the reference changes `[0]` in its second"),
        (40_000, later_zeros, "in the second `[1]` has another distribution"),
        (1000, later_zeros, "in the second `[1]` has another distribution"),
    ],
)
def test_a_fault_in_the_second_epoch_alone_is_different(records, change, words):
    outcome = compare(lambda: Long(records, change=seeded_noise), lambda: Long(records, change=change), seconds=1)
    assert outcome.agreement == "different" and words in outcome.detail, outcome


def test_a_second_epoch_that_shrinks_is_different():
    class Shrinking(Long):
        def set_epoch(self, epoch):
            self.epoch, self.records = epoch, 1000 - 300 * epoch

    assert "700 records in its second" in compare(lambda: Long(1000), lambda: Shrinking(1000)).detail


def test_a_long_epoch_in_a_fixed_order_must_have_the_same_augmentation():
    def judged(new):
        return compare(lambda: Long(change=noisy), new, seconds=2, both_ways=False).agreement

    assert judged(Long) == "different"
    assert judged(lambda: Long(change=frozen_noise)) == "distribution"


def test_drop_last_does_not_excuse_wrong_labels_among_records_that_come_many_times():
    def table(labels, records, **options):
        return loader(lambda rows, _: (IDS[rows, :3] % 3, labels[rows]), range(records), 250, **options)

    labels = (IDS[:, :3] % 3).sum(axis=1) % 2
    wrong = labels ^ (LABELS == 0)
    assert compare(table(labels, 1000), table(wrong, 1000, seed=1)).agreement in ("unproven", "different")
    dropping = [table(labels, 900, drop_last=True, seed=seed) for seed in range(2)]
    assert compare(*dropping).agreement == "records"


@pytest.mark.parametrize(
    "batch",
    [
        lambda rows, _: {"x": DENSE[rows], "weight": LABELS[rows] if rows[0] else None},
        lambda rows, _: {"x": DENSE[rows]} | ({"weight": LABELS[rows]} if rows[0] else {}),
        lambda rows, _: [{"x": DENSE[row]} | ({"weight": 1} if row % 64 else {}) for row in rows],
    ],
)
def test_a_part_that_is_missing_at_the_start_is_never_passed_over(batch):
    late = loader(batch, range(128), shuffle=False)
    outcome = compare(late, late)
    assert outcome.agreement == "unproven" and "`['weight']` is missing at the start" in outcome.detail
    assert compare(late, late, ignore=["weight"]).agreement == "records"


def test_a_private_array_is_a_part_of_its_batch():
    class Batch:
        def __init__(self, rows, labels):
            self.x, self._y = DENSE[rows], labels[rows]

    outcome = compare(loader(lambda rows, _: Batch(rows, LABELS)), loader(lambda rows, _: Batch(rows, LABELS + 1)))
    assert "`['_y']` differs" in outcome.detail


def test_rows_may_be_padded_to_two_fixed_widths():
    def padded_to(width, value=0):
        def batch(rows, _):
            return np.where(np.arange(width) <= LABELS[rows, None], IDS[rows, :1] + np.arange(width), value)

        return loader(batch, range(200))

    assert compare(padded_to(16), padded_to(48)).agreement == "records"
    assert compare(padded_to(16), padded_to(48, value=1)).agreement == "different"


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_nan_can_be_the_padding(dtype):
    def series(data, size):
        def batch(rows, _):
            return padded([data[row, : 2 + LABELS[row]] for row in rows], np.nan).astype(dtype)

        return loader(batch, range(120), size, seed=size)

    right = np.log1p(DENSE)
    wrong = right.copy()
    wrong[7, 0] += 3
    assert compare(series(right, 4), series(right, 10)).agreement == "records"
    assert "differs in 1 of 120" in compare(series(right, 4), series(wrong, 10)).detail


def test_two_swapped_classes_and_a_missing_flip_show_under_heavy_noise():
    pictures = np.random.default_rng(0).normal(size=(500, 3, 4, 4))

    def photographs(labels, flips=0.5, seed=0):
        def batch(rows, rng):
            flipped = np.where(rng.random((len(rows), 1, 1, 1)) < flips, pictures[rows, ..., ::-1], pictures[rows])
            return flipped + rng.normal(0, 1.05, flipped.shape), labels[rows]

        return loader(batch, range(500), 25, seed=seed)

    classes = np.arange(500) % 10
    swapped = photographs(np.array([1, 0, *range(2, 10)])[classes], seed=1)
    assert "is paired differently" in compare(photographs(classes), swapped, both_ways=False).detail
    unflipped = compare(photographs(classes), photographs(classes, flips=0, seed=1), both_ways=False)
    assert unflipped.agreement == "different" and "mirrored" in unflipped.detail


def test_labels_that_nothing_ties_to_their_records_are_unproven():
    def augmented_rows(shift, has_ids=False):
        def batch(rows, rng):
            parts = {"x": rng.normal(size=(len(rows), 4)), "y": (rows + shift) % 10}
            return parts | {"id": rows} if has_ids else parts

        return lambda: honest.Sampled(40_000, batch, 64, False, "own", 0)

    outcome = compare(augmented_rows(0), augmented_rows(1), seconds=1, both_ways=False)
    assert outcome.agreement == "unproven" and "Add each record's id" in outcome.detail
    with_ids = augmented_rows(0, has_ids=True)
    assert compare(with_ids, with_ids, seconds=1, both_ways=False).agreement == "distribution"


def test_one_augmentation_under_two_fixed_seeds_is_not_called_different():
    def fixed(seed, **fault):
        return lambda: loader(lambda rows, rng: augmented(rows, rng, **fault), range(300), seed=seed)()

    outcome = compare(fixed(0), fixed(1), both_ways=False)
    assert outcome.agreement == "unproven" and "two fixed seeds" in outcome.detail
    assert compare(fixed(0), fixed(1, scale=1.2), both_ways=False).agreement == "different"


def test_a_start_in_step_does_not_pass_if_the_lengths_are_known_to_differ():
    def uneven(batches, has_len=True):
        class Uneven:
            def __iter__(self):
                for number in range(batches):
                    yield np.random.normal(size=(20 + number % 5, 4))

        return type("Sized", (Uneven,), {"__len__": lambda _: batches}) if has_len else Uneven

    assert compare(uneven(2000), uneven(2000), seconds=1).agreement == "records"
    assert "by len(), its epoch has about" in compare(uneven(2000), uneven(1000), seconds=1).detail
    assert "goes on past" in compare(uneven(45), uneven(2000, has_len=False), seconds=1).detail


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"tokens": rows}])
def test_equally_long_lists_of_tokens_are_records(wrap):
    def sentences(size):
        return loader(lambda rows, _: wrap([["a", str(row), "b"] for row in rows]), range(60), size)

    assert compare(sentences(10), sentences(6)).detail == "60 records match"


def test_the_example_pairs_records_by_place_if_nothing_shows_another_order():
    def texts(ending):
        return loader(lambda rows, _: (0 * rows, [f"text {row}{ending}" for row in rows]), range(80), shuffle=False)

    assert "the reference's batch 0, row 0 it has 'text 0'" in compare(texts(""), texts("z")).example
