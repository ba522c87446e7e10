"""A sample is even throughout, so the pilot notes how uneven the real data is for an entry's workers."""

import random

import pytest

from xbench.core.dataset import DataSpec
from xbench.datasets.intake.sampling import hidden_imbalance
from xbench.scenarios.ingest import ingest, slice_of

SHORT = b"a" * 100 + b"\n"
LONG = b"b" * 900 + b"\n"


@pytest.mark.parametrize(
    ("files", "imbalance"),
    [
        pytest.param([SHORT * 500 + LONG * 500], 1.8, id="sorted"),
        pytest.param([LONG * 900, LONG * 100], 1.8, id="uneven files"),
        pytest.param([LONG * 300] * 3, 1, id="as uneven as its sample"),
    ],
)
def test_the_busier_of_two_readers(tmp_path, files, imbalance):
    for number, lines in enumerate(files):
        (tmp_path / f"{number}.txt").write_bytes(lines)
    dataset = ingest(DataSpec(str(tmp_path)))
    sample = slice_of(dataset, 300, len(files))
    assert hidden_imbalance(dataset, sample, readers=2, is_sharded=True) == pytest.approx(imbalance, abs=0.05)


def test_the_luck_of_the_draw_is_no_imbalance(tmp_path):
    (tmp_path / "0.txt").write_bytes(b"".join(random.Random(0).choices([SHORT, LONG], k=2000)))
    dataset = ingest(DataSpec(str(tmp_path)))
    assert hidden_imbalance(dataset, slice_of(dataset, 300, 1), readers=16, is_sharded=False) < 1.05
