"""An audit's held-out records, where another transform could hide that the loader has them too."""

import numpy as np
import pytest

from xbench.audit import versions
from xbench.audit.epoch import Epoch, Leaf

ROWS = np.random.default_rng(0).normal(size=(500, 20)).astype(np.float32)


def epoch_of(rows):
    return Epoch({"x": Leaf(np.arange(len(rows), dtype=np.uint64), rows, True, [rows.shape[1:]])}, [len(rows)])


@pytest.mark.parametrize(
    ("held_out", "expected"),
    [(ROWS[400:], True), (255 * ROWS[300:], False), (1.01 * ROWS[399:], False)],
    ids=["apart", "another scale", "one near copy"],
)
def test_records_under_another_transform_are_not_taken_for_new_ones(held_out, expected):
    assert versions.are_like_new_records(epoch_of(ROWS[:400]), epoch_of(held_out), "x") == expected
