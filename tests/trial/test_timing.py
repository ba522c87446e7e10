"""The timing loop, on a clock that only the pipeline and the simulated step move."""

import os

import pytest

from xbench.site import linux
from xbench.trial import board, timing
from xbench.trial.messages import Failure, Goal


class Clock:
    now = 100.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    fake = Clock()
    monkeypatch.setattr(board, "monotonic", fake.monotonic)
    monkeypatch.setattr(timing, "time", fake)
    page = linux.shared_page()
    fake.board = board.Board(page)
    os.close(page)
    return fake


def consume(clock, source, goal, step=0):
    return timing.Consumer(source, len, clock.board, step).run(goal)


def test_each_clock_covers_its_own_span(clock):
    def source():
        for wait, size in ((5, 4), (2, 4), (1, 4), (1, 2)):
            clock.sleep(wait)
            yield [b""] * size
        clock.sleep(30)

    result = consume(clock, source, Goal(14, seconds=20))
    assert (result.passes, result.records, result.seconds) == (3, 42, 27)
    assert (result.latencies, result.end_of_pass_s) == ([5, 2], 90)
    assert result.further_s / result.further_batches == 1


def test_a_long_warm_up_is_given_up_and_extrapolated(clock):
    def source():
        for _ in range(100):
            clock.sleep(1)
            yield [b""]

    result = consume(clock, source, Goal(100, cut_off_s=4.5))
    assert (result.cut_off, result.seconds, result.shortest_pass_s) == (True, 5, 100)


@pytest.mark.parametrize(("pass_s", "passes"), [(1, 2), (9, 2), (11, 1)])
def test_only_a_short_warm_up_pass_gets_a_second(clock, pass_s, passes):
    def source():
        clock.sleep(pass_s)
        yield [b""]

    assert consume(clock, source, Goal(1, twice_under_s=10)).passes == passes


def test_frozen_time_is_left_out(clock):
    def source():
        for _ in range(3):
            clock.sleep(1 + 7)
            clock.board.cells[board.FROZEN] += 7
            yield [b""]

    assert consume(clock, source, Goal(3)).seconds == 3


@pytest.mark.parametrize(("load", "utilisation"), [(0.01, 0.5), (0, 1)])
def test_utilisation_leaves_out_the_first_batch(clock, load, utilisation):
    def source():
        clock.sleep(9)
        for size in (4, 4, 4, 2):
            clock.sleep(load * size / 4)
            yield [b""] * size

    result = consume(clock, source, Goal(14), step=0.01 / 4)
    assert result.steps_s == pytest.approx(0.025)
    assert result.steps_s / result.stepped_s == pytest.approx(utilisation)


def test_a_rank_is_timed_from_the_common_start_to_its_last_record(clock):
    def source():
        for _ in range(4):
            clock.sleep(1)
            yield [b""]
        clock.sleep(30)

    result = consume(clock, source, Goal(None, start_at=105))
    assert (result.seconds, result.records, result.late) == (4, 4, False)
    assert consume(clock, source, Goal(None, start_at=105)).late


@pytest.mark.parametrize("batches", [3, 5])
def test_every_pass_checks_its_count(clock, batches):
    with pytest.raises(Failure, match="a later pass delivered"):
        consume(clock, lambda: [[b""]] * batches, Goal(4))
