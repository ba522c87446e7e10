"""From the pilot to a timed trial's line, on a fake clock, for loaders whose true figures are known."""

import random
from dataclasses import replace

import pytest
from pytest import approx
from simulation import Clock, Simulation, deliver

from xbench.results.metrics import rate
from xbench.results.model import Case, Entry
from xbench.runner.pilot import leaders
from xbench.site.contender import Contender
from xbench.site.schedule import after_pilot, schedule
from xbench.study.model import Study

# Unless a test says otherwise, a batch of 10 takes 1 ms.
RATE = 10_000


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def waits(clock, wait=lambda number: 0.001):
    def pipeline(work):
        yield from deliver(clock, work.records, wait)

    return pipeline


def starts_in(clock, start_s):
    return waits(clock, lambda number: 0.001 if number else 0.001 + start_s)


@pytest.mark.parametrize("seconds", [0, 0.2])
@pytest.mark.parametrize(
    ("records", "own", "repeatable", "measured"),
    [
        (10, True, False, "passes"),
        (1000, True, False, "passes"),
        (10**7, True, False, "window"),
        (10, False, True, "window"),
        (1000, False, True, "window"),
        (1000, False, False, "passes"),
    ],
)
def test_an_even_loader_has_one_rate_however_it_is_measured(clock, records, own, repeatable, measured, seconds):
    line = Simulation(clock, waits(clock), [records], own=own, repeatable=repeatable, seconds=seconds).round()
    assert (line.measured, line.records) == (measured, records)
    assert rate(line) == approx(RATE) and line.seconds >= seconds
    assert line.records * line.passes / line.seconds == approx(RATE)
    assert line.cpu_seconds == approx(line.seconds)
    assert clock.now < 105


@pytest.mark.parametrize(("repeatable", "truth"), [(True, RATE), (False, 1000 / 0.16)])
def test_on_generated_data_the_start_counts_only_for_a_pipeline_without_epochs(clock, repeatable, truth):
    line = Simulation(clock, starts_in(clock, 0.06), [1000], repeatable=repeatable).round()
    assert rate(line) == approx(truth, rel=0.01)
    assert line.pass_start_s == approx(0.061) and line.first_batch_s == approx(0.061)


@pytest.mark.parametrize(("records", "measured"), [(1000, "passes"), (100_000, "window")])
def test_on_a_users_data_the_start_is_part_of_the_rate(clock, records, measured):
    line = Simulation(clock, starts_in(clock, 0.3), [records], own=True).round()
    assert line.measured == measured
    assert rate(line) == approx(records / (0.3 + records / RATE))


def test_a_repeated_pass_outlasts_the_warm_up_that_follows_a_slow_start(clock):
    simulation = Simulation(clock, starts_in(clock, 4), [1000], repeatable=True)
    # The proof's hashing made it 20 times slower than a timed pass.
    slow_proof = replace(simulation.contender().proof, untimed_pass_s=2)
    simulation.contender = lambda: Contender(simulation.entry, slow_proof, [1000])
    assert rate(simulation.round()) == approx(RATE)


KINDS_OF_DATA = [
    pytest.param(10**6, {"own": True}, id="large"),
    pytest.param(20_000, {"own": True}, id="small"),
    pytest.param(20_000, {"repeatable": True}, id="repeated"),
    pytest.param(20_000, {}, id="without epochs"),
]


@pytest.mark.parametrize(("records", "data"), KINDS_OF_DATA)
@pytest.mark.parametrize("scatter", [0, 0.15])
def test_bursts_of_half_a_second_have_the_even_loaders_rate(clock, records, data, scatter):
    bursts = [0.5 * random.Random(seed).uniform(1 - scatter, 1 + scatter) for seed in range(7)]
    pipeline = waits(clock, lambda number: 1e-7 if number % 500 else bursts[number // 500 % 7])
    line = Simulation(clock, pipeline, [records], **data).round()
    assert rate(line) == approx(RATE, rel=0.1 if scatter else 0.01)


@pytest.mark.parametrize(("records", "data"), [KINDS_OF_DATA[1], KINDS_OF_DATA[3]])
def test_all_the_work_before_the_first_batch_has_the_even_loaders_rate(clock, records, data):
    def pipeline(work):
        clock.work(work.records / RATE)
        yield from deliver(clock, work.records, lambda _: 1e-7)

    line = Simulation(clock, pipeline, [records], **data).round()
    assert line.measured == "passes" and rate(line) == approx(RATE, rel=0.01)
    assert clock.now < 140


@pytest.mark.parametrize(("records", "data"), KINDS_OF_DATA[:3])
def test_a_shuffle_buffer_that_fills_and_empties_changes_nothing(clock, records, data):
    def pipeline(work):
        clock.work(0.3)
        yield from deliver(clock, work.records - 3000)
        yield from deliver(clock, 3000, lambda _: 1e-7)

    assert rate(Simulation(clock, pipeline, [records], **data).round()) == approx(RATE, rel=0.02)


@pytest.mark.parametrize("records", [1000, 10**6])
def test_a_step_holds_the_rate_and_gives_utilisation(clock, records):
    line = Simulation(clock, waits(clock), [records], own=True, step_ms=3).round()
    assert (rate(line), line.utilisation) == approx((RATE / 4, 0.75))


@pytest.mark.parametrize(("records", "repeatable"), [(995, False), (1000, True), (10**6, False)])
def test_a_drain_is_scaled_to_a_pass(clock, records, repeatable):
    def drain(source, batches):
        clock.work(min(batches * 10, 10**9 if repeatable else records) / (2 * RATE))

    simulation = Simulation(clock, waits(clock), [records], own=not repeatable, repeatable=repeatable, drain=drain)
    assert simulation.round().drain_s == approx(records / (2 * RATE))


def slow_second_rank(clock):
    def pipeline(work):
        yield from deliver(clock, work.records, lambda _: 0.003 if work.rank == 1 else 0.001)

    return pipeline


@pytest.mark.parametrize(
    ("shares", "repeatable", "measured"),
    [
        ([1000, 500], False, "passes"),
        ([10**6, 500_000], False, "window"),
        ([1000, 500], True, "window"),
        ([1000, 500, 0], False, "passes"),
        ([1000, 500, 0], True, "window"),
        ([0, 500], False, "passes"),
        # The first rank's pass ends inside the window, and the slow one's does not.
        ([6000, 2500], False, "passes"),
    ],
)
def test_ranks_take_as_long_as_the_slowest(clock, shares, repeatable, measured):
    line = Simulation(clock, slow_second_rank(clock), shares, repeatable=repeatable, seconds=0.58).round()
    pass_s = [share / RATE * (3 if rank == 1 else 1) for rank, share in enumerate(shares)]
    assert (line.measured, line.rank_records) == (measured, shares) and line.seconds >= 0.58
    assert rate(line) == approx(sum(shares) / max(pass_s))
    assert [took / line.passes for took in line.rank_seconds] == approx(pass_s)


def test_ranks_cpu_adds_up(clock):
    line = Simulation(clock, waits(clock), [10**6, 10**6]).round()
    assert line.cpu_seconds / line.seconds == approx(2)
    assert line.cpu_seconds / (line.records * line.passes) == approx(1 / RATE)


def test_ranks_whose_windows_differ_in_length_each_use_their_core(clock):
    def pipeline(work):
        yield from deliver(clock, work.records, lambda _: 0.15 if work.rank else 0.001)

    line = Simulation(clock, pipeline, [10**6, 10**6]).round()
    assert line.cpu_seconds / line.seconds == approx(2)


def test_a_rank_that_loses_records_in_a_later_pass_is_wrong(clock):
    def pipeline(work):
        yield from deliver(clock, work.records - work.rank)

    line = Simulation(clock, pipeline, [100, 100]).round()
    assert line.status == "wrong" and "199 records, not 200" in line.reason


def from_disk(clock):
    """A cold pass is a quarter as fast."""

    def pipeline(work):
        wait = 0.004 if clock.is_cold else 0.001
        clock.is_cold = False
        yield from deliver(clock, work.records, lambda _: wait)

    return pipeline


@pytest.mark.parametrize(("records", "measured"), [(100, "passes"), (10**6, "window")])
def test_every_cold_pass_follows_an_eviction(clock, records, measured):
    line = Simulation(clock, from_disk(clock), [records], cache="cold").round()
    assert line.measured == measured and rate(line) == approx(RATE / 4)


@pytest.mark.parametrize("records", [100, 400])
def test_a_cold_pass_that_is_shorter_than_its_pilot_said_is_not_followed_by_warm_ones(clock, records):
    simulation = Simulation(clock, from_disk(clock), [records], cache="cold")
    line = simulation.round(replace(simulation.pilot().pilot, records_per_s=100))
    assert rate(line) == approx(RATE / 4) and line.seconds >= 0.2


def test_data_larger_than_memory_is_evicted(clock):
    simulation = Simulation(clock, from_disk(clock), [10**6], own=True)
    assert rate(simulation.round()) == approx(RATE)
    simulation.memory_mb = 50
    assert "larger than memory" in simulation.pilot().method_reason
    assert rate(simulation.round()) == approx(RATE / 4)


@pytest.mark.parametrize("records", [1000, 10**6])
@pytest.mark.parametrize(("ranks", "cache"), [(1, "warm"), (1, "cold"), (2, "warm")])
def test_other_load_leaves_out_the_trials_own(clock, records, ranks, cache):
    simulation = Simulation(clock, waits(clock), [records] * ranks, cache=cache)
    simulation.others = 0.7
    assert simulation.round().other_load == approx(0.7)


def test_a_pass_that_breaks_in_the_pilot_rules_its_entry_out(clock):
    def pipeline(work):
        yield from deliver(clock, work.records - 1)

    line = Simulation(clock, pipeline, [100]).pilot()
    assert (line.status, line.pilot) == ("wrong", None)


def test_leaders_are_each_backends_two_best_if_near_and_their_controls():
    rates = {"a/1": 100, "a/2": 95, "a/3": 90, "b/1": 10, "b/2": 7}
    entries = [Entry(name, name[0], name[2], "stock", None) for name in [*rates, "b/failed"]]
    entries.append(replace(entries[1], name="a/control", control_of="a/2"))
    case = Case("case", "db", {}, entries)
    assert leaders(case, rates | {"a/control": 200}) == {"a/1", "a/2", "a/control", "b/1"}
    assert leaders(case, rates, most=1) == {"a/1", "b/1"}
    assert leaders(replace(case, settings={"step_ms": 1}), rates) == set()


@pytest.mark.parametrize(("leads", "seconds"), [(True, 0.8), (False, 0.2)])
def test_only_a_leader_gets_best_seconds(clock, leads, seconds):
    simulation = Simulation(clock, waits(clock), [10**6], repeatable=True)
    simulation.study = Study(rounds=1, seconds=0.2, best_seconds=0.8, method="solo")
    pilot = simulation.pilot().pilot
    assert pilot.leads
    assert simulation.round(replace(pilot, leads=leads)).seconds == approx(seconds, abs=0.002)


def test_best_seconds_never_shorten_a_trial(clock):
    simulation = Simulation(clock, waits(clock), [10**6], repeatable=True)
    simulation.study = Study(rounds=1, seconds=2, best_seconds=0.8, method="solo")
    assert simulation.pilot().pilot.leads
    assert simulation.round().seconds == approx(2, abs=0.002)


UNEVEN_EPOCHS = {
    "later batches cost more": (lambda number: 0.003 + 0.024 * number / 599, 9),
    "a slow start": (lambda number: 0.0025 if number else 21.0025, 22.5),
    "a late stall": (lambda number: 3.01 if number == 550 else 0.01, 9),
    "uneven bursts": (lambda number: 1e-7 if number % 100 else 0.5 + number / 500, 6),
}


@pytest.mark.parametrize(("wait", "epoch_s"), UNEVEN_EPOCHS.values(), ids=UNEVEN_EPOCHS)
def test_an_epoch_that_fits_the_limit_is_timed_whole(clock, wait, epoch_s):
    simulation = Simulation(clock, waits(clock, wait), [6000], own=True)
    simulation.limit_s = 30
    line = simulation.round()
    assert (line.span, line.passes) == ("passes", 1) and rate(line) == approx(6000 / epoch_s, rel=0.001)


@pytest.mark.parametrize("records", [100, 20_000])
def test_later_epochs_count_where_they_are_cheaper_whatever_their_length(clock, records):
    def pipeline(work):
        is_first = not hasattr(work, "cache")
        vars(work)["cache"] = True
        yield from deliver(clock, work.records, lambda _: 0.01 if is_first else 0.001)

    simulation = Simulation(clock, pipeline, [records], own=True)
    simulation.limit_s = 30
    assert simulation.pilot().pilot.first_pass_s == approx(10 * records / RATE)
    assert rate(simulation.round()) == approx(RATE)


def test_a_long_epoch_that_costs_the_same_again_is_made_once_in_a_trial(clock):
    simulation = Simulation(clock, waits(clock), [200_000], own=True)
    simulation.limit_s = 30
    assert not simulation.pilot().pilot.skips_first_pass
    began = clock.now
    simulation.round()
    # The round's own pilot makes two passes.
    assert clock.now - began == approx(3 * 20, abs=0.1)


@pytest.mark.parametrize(
    ("records", "least_rounds", "rounds"), [(1000, 3, 10), (140_000, 3, 5), (250_000, 3, 3), (250_000, None, 10)]
)
def test_long_samples_get_fewer_rounds_unless_the_user_chose_them(clock, records, least_rounds, rounds):
    simulation = Simulation(clock, waits(clock), [records], own=True)
    simulation.limit_s = 30
    simulation.study = Study(rounds=10, seconds=0.2, method="solo", least_rounds=least_rounds)
    assert simulation.pilot().pilot.rounds == rounds


def test_a_pass_that_is_cut_off_reads_a_sample_or_its_files_in_a_new_order_in_each_round(clock):
    simulation = Simulation(clock, waits(clock), [10**6], own=True)
    planned = schedule(simulation.case, simulation.contender(), 0.2, limit_s=2, evicts=False)
    pilot = simulation.pilot().pilot
    assert after_pilot(planned, pilot, "round 1").sample_records == 10**6
    pilot = replace(pilot, sample_records=None)
    assert after_pilot(planned, pilot, "round 1").file_order != after_pilot(planned, pilot, "round 2").file_order
    assert after_pilot(planned, replace(pilot, pass_s=1), "round 1").file_order is None
