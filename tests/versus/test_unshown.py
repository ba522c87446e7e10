"""Pairs that a comparison could easily pass or condemn without having shown it."""

import numpy as np
import pytest
from versus import honest
from versus.comparing import compare, own_generator

DATA = np.random.default_rng(0)
ROWS = DATA.normal(size=(300, 6))
TIMES = 1.7e9 + DATA.uniform(0, 3e8, 300)
DEGREES = 48.85 + DATA.uniform(0, 0.01, 300)


def loader(batch, records=300, size=32, drop_last=False, source="own", seed=0):
    return lambda: honest.Sampled(records, batch, size, drop_last, source, seed)


def table(column):
    return loader(lambda rows, _: np.column_stack([ROWS[rows], column[rows]]))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(TIMES, TIMES + 3600), (TIMES, TIMES + (np.arange(300) == 7)), (DEGREES, DEGREES + 0.002)],
    ids=["an hour", "a second in one record", "a fifth of the range"],
)
def test_an_error_within_the_default_tolerance_is_not_taken_for_rounding(right, wrong):
    outcome = compare(table(right), table(wrong))
    assert outcome.agreement == "unproven" and "more than rounding" in outcome.detail


def test_a_tolerance_that_is_given_is_taken_at_its_word():
    pair = table(TIMES), table(TIMES + 3600)
    assert compare(*pair, rtol=1e-3).agreement == "records"
    assert compare(*pair, rtol=0, atol=0).agreement == "different"


def test_values_below_the_default_atol_are_compared():
    pair = [loader(lambda rows, _, scale=scale: scale * ROWS[rows]) for scale in (1e-9, 2e-9)]
    assert compare(*pair).agreement == "unproven"


def test_true_rounding_of_such_values_passes():
    assert compare(table(DEGREES), loader(lambda r, _: np.c_[ROWS[r], DEGREES[r]].astype("f4"))).agreement == "records"
    alone = [loader(lambda rows, _: DEGREES[rows], size=size, drop_last=True) for size in (32, 64)]
    assert compare(*alone).agreement == "records"


def test_a_rare_large_value_may_be_rounded_too():
    rows = np.c_[np.linspace(48.85, 48.86, 3000), np.linspace(0, 5e4, 3000)]
    rows[1, 1] = 123456789.5
    exact, rounded = (loader(lambda r, _, kind=kind: rows[r].astype(kind), records=3000) for kind in ("f8", "f4"))
    assert compare(exact, rounded).agreement == "records"


@pytest.mark.parametrize(("shift", "expected"), [(0, "records"), (3600.5, "unproven")])
def test_where_each_loader_kept_other_records_neighbours_are_no_fault(monkeypatch, shift, expected):
    monkeypatch.setattr("xbench.loaders.sample.MOST_BYTES", 16_000)
    rows = np.c_[1.7e9 + 1000.25 * np.arange(3000), np.arange(3000) % 7 + 0.5]
    pair = [loader(lambda r, _, by=by: rows[r] + [by, 0], records=3000) for by in (0, shift)]
    assert compare(*pair).agreement == expected


def test_times_that_are_padded_at_the_start_may_be_batched_otherwise():
    def padded(rows, _):
        lengths = 3 + rows * 37 // 300
        batch = np.zeros((len(rows), lengths.max()))
        for place, (row, length) in enumerate(zip(rows, lengths, strict=True)):
            batch[place, -length:] = TIMES[row] + 60 * np.arange(length)
        return batch

    assert compare(loader(padded, size=4), loader(padded, size=8)).agreement == "records"


def test_two_fixed_seeds_on_few_records_are_unproven():
    def noisy(seed, scale=1):
        return loader(lambda rows, rng: scale * rng.normal(ROWS[rows], 0.5), records=60, source="fixed", seed=seed)

    outcome = compare(noisy(0), noisy(1))
    assert outcome.agreement == "unproven" and "two fixed seeds" in outcome.detail
    assert compare(noisy(0), noisy(1, scale=255)).agreement == "different"


def regression(shift, noise):
    def batch(rows, rng):
        inputs = np.sin(rows[:, None] * np.arange(1, 5))
        return rng.normal(inputs, noise), np.sin(rows + shift)

    return loader(batch, records=40_000)


def test_float_targets_pass_only_if_wrong_ones_would_have_shown():
    options = {"seconds": 0.3, "both_ways": False}
    outcome = compare(regression(0, noise=30), regression(2, noise=30), **options)
    assert outcome.agreement == "unproven" and "pair `[1]` with the same `[0]`" in outcome.detail
    assert compare(regression(0, noise=0.1), regression(0, noise=0.1), **options).agreement == "distribution"


def test_sorted_data_that_was_read_within_one_class_is_not_called_different():
    def behind_a_buffer(size):
        def make():
            rng = own_generator()
            while True:
                classes = rng.integers(size, size=64) // 10_000
                yield rng.normal(classes[:, None], 1, (64, 4)), classes

        return make

    outcome = compare(behind_a_buffer(5000), behind_a_buffer(20_000), seconds=0.3, both_ways=False)
    assert outcome.agreement == "unproven" and "no fair sample" in outcome.detail
