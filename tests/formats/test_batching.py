from dataclasses import replace
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st

from xbench.core.workloads.base import RecordWorkload
from xbench.formats.batching import batched, repeated, shuffled

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.integers(0, 60), st.integers(1, 20))
def test_only_the_last_batch_is_short(count, size):
    assert list(batched(range(count), size)) == [list(range(at, min(at + size, count))) for at in range(0, count, size)]


@seeded
@given(st.integers(0, 100), st.integers(0, 120), st.integers(0, 99))
def test_a_shuffle_is_a_permutation_within_reach_of_its_buffer(count, buffer, seed):
    order = list(shuffled(range(count), RecordWorkload(shuffle=buffer, seed=seed)))
    assert sorted(order) == list(range(count))
    assert all(record < position + max(buffer, 1) for position, record in enumerate(order))


@seeded
@given(st.integers(2, 120), st.integers(0, 99))
def test_a_shuffle_depends_on_seed_rank_and_worker_alone(buffer, seed):
    def order(work, worker=0):
        return tuple(shuffled(range(100), work, worker))

    work = RecordWorkload(shuffle=buffer, seed=seed)
    others = [order(replace(work, seed=seed + 1)), order(replace(work, rank=1)), order(work, 1), tuple(range(100))]
    assert order(work) == order(work) and order(work) not in others


def test_epochs_are_read_when_their_turn_comes_and_an_empty_share_ends_at_once():
    epochs = iter(["ab", "cd", "ef"])
    assert "".join(islice(repeated(lambda: next(epochs), 10**12), 3)) == "abc"
    assert list(epochs) == ["ef"]
    assert "".join(repeated(lambda: "ab", 2)) == "abab"
    assert list(repeated(iter([""]).__next__, 10**12)) == []
