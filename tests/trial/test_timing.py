"""The timing loop, on a clock that only the pipeline and the simulated step move."""

import pytest
from pytest import approx
from simulation import Clock

from xbench.results.arrivals import pass_seconds
from xbench.trial import counters
from xbench.trial.failures import Failure
from xbench.trial.goals import Goal
from xbench.trial.passes import Feed
from xbench.trial.timing import Consumer, oversleep


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def consumer(clock, source, records, step=0):
    return Consumer(Feed(source, len, records, step), clock.counters)


def waiting(clock, records, wait, cores=1):
    """Its batches have one record each, and each takes `wait(its number)`."""

    def source():
        for number in range(records):
            clock.work(wait(number), cores)
            yield [b""]

    return consumer(clock, source, records)


def passes(seconds=0, **more):
    return Goal(seconds, in_whole_passes=True, **more)


def rate(timing):
    return 1 / pass_seconds(timing.span, timing.arrivals, None)


def test_each_clock_covers_its_own_span(clock):
    def source():
        for wait, size in ((5, 4), (2, 4), (1, 4), (1, 2)):
            clock.work(wait, cores=2)
            yield [b""] * size
        clock.work(30)

    result = consumer(clock, source, 14).run(passes(20))
    assert (result.passes, result.records, result.seconds) == (3, 42, 27)
    assert (result.latencies, result.pass_start_s, result.end_of_pass_s) == ([5, 2], 15, 30)
    assert result.further_s / result.further_batches == 1
    assert (result.cpu_seconds, result.all_cpu_seconds) == (54, 144)


@pytest.mark.parametrize(("seconds", "count"), [(0, 1), (4.5, 5)])
def test_passes_of_one_batch_go_on_until_the_seconds_are_met(clock, seconds, count):
    result = waiting(clock, 1, lambda _: 1).run(passes(seconds))
    assert (result.passes, rate(result), result.latencies, result.further_batches) == (count, 1, [1], 0)


def test_a_first_pass_that_is_skipped_is_timed_apart(clock):
    waits = iter([7, 1, 1])
    result = waiting(clock, 1, lambda _: next(waits)).run(passes(2, skips_first_pass=True))
    assert (result.first_pass_s, result.passes, result.seconds, result.latencies) == (7, 2, 2, [7])


def test_frozen_time_is_left_out(clock):
    def source():
        for _ in range(3):
            clock.sleep(1 + 7)
            clock.counters.cells[counters.FROZEN] += 7
            yield [b""]

    assert consumer(clock, source, 3).run(passes()).seconds == 3


@pytest.mark.parametrize(("load", "utilisation"), [(0.01, 0.5), (0, 1)])
def test_utilisation_leaves_out_the_first_batch(clock, load, utilisation):
    def source():
        clock.sleep(9)
        for size in (4, 4, 4, 2):
            clock.sleep(load * size / 4)
            yield [b""] * size

    result = consumer(clock, source, 14, step=0.01 / 4).run(passes())
    assert result.steps_s == approx(0.025)
    assert result.steps_s / result.stepped_s == approx(utilisation)


def test_a_step_allows_for_what_a_sleep_overruns(clock):
    clock.sleep = lambda seconds: clock.work(seconds + 0.002)
    feed = Feed(lambda: [[b""]] * 5, len, 5, step_s_per_record=0.01, oversleep_s=oversleep())
    assert Consumer(feed, clock.counters).run(passes()).seconds == approx(0.05)


def test_a_rank_is_timed_from_the_common_start_to_its_last_record(clock):
    def source():
        for _ in range(4):
            clock.sleep(1)
            yield [b""]
        clock.sleep(30)

    rank = consumer(clock, source, None)
    result = rank.run(passes(start_at=105))
    assert (result.seconds, result.records, result.late) == (4, 4, False)
    assert rank.run(passes(start_at=105)).late


@pytest.mark.parametrize("goal", [passes(), Goal(9)])
@pytest.mark.parametrize("batches", [3, 5])
def test_every_pass_that_ends_checks_its_count(clock, batches, goal):
    with pytest.raises(Failure, match="a later pass delivered"):
        consumer(clock, lambda: [[b""]] * batches, 4).run(goal)


def test_a_stretch_gives_the_rate_the_cores_and_the_page_faults_of_a_pass_that_it_never_finishes(clock):
    result = waiting(clock, 10**6, lambda _: 0.001, cores=2).run(Goal(0.2))
    assert result.passes == 0 and 0.2 <= result.seconds < 0.203 and clock.now < 101
    assert (rate(result), result.cores, result.page_faults / result.seconds) == approx((1000, 2, 1000))


def test_a_stretch_of_no_seconds_covers_four_waits(clock):
    result = waiting(clock, 100, lambda _: 1).run(Goal(0))
    assert (result.records, rate(result)) == (4, 1)


@pytest.mark.parametrize("workers", [1, 2, 16])
def test_workers_that_are_spawned_one_after_another_start_before_the_stretch(clock, workers):
    def wait(number):
        worker, later_batch = divmod(number, 10)
        if later_batch or worker >= workers:
            return 0.001
        clock.processes += 1
        return 2

    result = waiting(clock, 10**6, wait).run(Goal(0.1))
    assert rate(result) == approx(1000) and result.seconds == approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("cpus", "cores", "settles"), [(2, 2, False), (16, 1, False), (16, 9, True), (64, 20, True), (128, 2, True)]
)
def test_threads_on_many_cpus_get_time_to_tune_themselves(clock, cpus, cores, settles):
    clock.cpus = cpus
    result = waiting(clock, 10**6, lambda _: 0.002 if clock.now < 101.27 else 0.001, cores).run(Goal(0.1))
    assert result.may_tune_itself == settles and rate(result) == approx(1000 if settles else 500)


def test_a_stretch_goes_on_into_another_pass(clock):
    result = waiting(clock, 100, lambda _: 0.001).run(Goal(0.4))
    assert result.seconds == approx(0.4, abs=0.002) and rate(result) == approx(1000)


def test_what_was_prefetched_between_two_goals_barely_moves_the_rate(clock):
    stock = []
    one = waiting(clock, 10**6, lambda _: stock.pop() if stock else 0.001)
    one.warm_up(Goal(0.2))
    stock += [1e-6] * 16
    assert rate(one.run(Goal(0.2))) == approx(1000, rel=0.02)


def test_a_pass_is_cut_off_so_long_after_its_first_batch(clock):
    result = waiting(clock, 10**6, lambda number: 0.001 if number else 21).run(passes(limit_s=30))
    assert (result.span, result.first_pass_s) == ("part", None) and result.seconds == approx(51, abs=0.01)
    assert pass_seconds(result.span, result.arrivals, 10**6) == approx(1021, rel=0.001)


def test_a_part_is_not_charged_for_the_burst_in_which_it_is_cut_off(clock):
    result = waiting(clock, 600, lambda number: 0 if number % 75 else 0.75).run(passes(limit_s=2))
    assert result.span == "part" and pass_seconds("part", result.arrivals, 600) == approx(6, rel=0.01)


def test_what_a_loader_does_after_its_last_batch_is_in_its_epoch_but_not_in_its_steps(clock):
    def source():
        for _ in range(4):
            clock.sleep(1)
            yield [b""]
        clock.sleep(30)

    feed = Feed(source, len, None, step=lambda _: clock.sleep(1), times_the_end=True)
    result = Consumer(feed, clock.counters).run(passes())
    assert (result.seconds, result.steps_s, result.stepped_s) == (38, 3, 6)


def test_ranks_that_are_timed_again_begin_a_new_pass_at_the_common_start(clock):
    rank = waiting(clock, 10**6, lambda _: 0.001)
    assert rank.run(Goal(0.2, start_at=50)).late
    assert not rank.run(Goal(0.2, start_at=105)).late and clock.now > 105
