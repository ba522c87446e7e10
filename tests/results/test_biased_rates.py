"""A verdict must also hold with a pass's start left out, and with any imbalance that a sample hides."""

import pytest
from report.made_up import Contestant as C
from report.made_up import one_case, views

from xbench.results.model import Pilot, Trial
from xbench.results.standings import Standings


def verdict(run):
    standings = Standings(run, run.manifest.plan[0])
    mine, rival = standings.results
    return standings.compare(mine, rival).verdict


@pytest.mark.parametrize(
    ("span", "start_s", "rival", "expected"),
    [
        ("passes", 6, 2000, "inconclusive"),
        ("passes", 6, 1000, "inconclusive"),
        ("passes", 6, 3000, "slower"),
        ("passes", 6, 500, "faster"),
        ("passes", 0.5, 1100, "slower"),
        ("stretch", 6, 2000, "slower"),
    ],
)
def test_a_start_that_a_long_epoch_would_not_pay_decides_nothing(span, start_s, rival, expected):
    # A pass takes 10 s.
    entries = C("a/x", timed={"span": span, "pass_start_s": start_s}), C("b/y", rival, timed={"span": "stretch"})
    assert verdict(one_case(*entries, settings={"epochs": 1})) == expected


@pytest.mark.parametrize("storage", [{"latency_ms": 50}, {"cache": "cold"}])
def test_nor_does_it_where_the_storage_forbids_repeating_the_data(storage):
    slow_to_start = C("a/x", timed={"span": "passes", "pass_start_s": 2})
    assert verdict(one_case(slow_to_start, C("b/y", 1150), settings={"epochs": 1, **storage})) == "inconclusive"


def test_a_start_counts_on_data_that_is_not_generated():
    assert verdict(one_case(C("a/x", timed={"span": "passes", "pass_start_s": 6}), C("b/y", 2000))) == "slower"


@pytest.mark.parametrize(("rival", "expected"), [(700, "inconclusive"), (500, "faster"), (1200, "slower")])
def test_an_imbalance_that_a_sample_hides_decides_nothing(rival, expected):
    run = one_case(C("a/x:2"), C("b/y", rival))
    run.lines.append(Trial("csv", "a/x:2", "probe", pilot=Pilot(0, 1000, sample_records=100, hidden_imbalance=1.7)))
    assert verdict(run) == expected


def test_a_withheld_verdict_is_put_down_to_the_start_and_not_to_noise():
    slow_to_start = C("a/x", noise=0.2, timed={"span": "passes", "pass_start_s": 6})
    run = one_case(slow_to_start, C("b/y", 2000), settings={"epochs": 1, "latency_ms": 50})
    (view,) = views(run)
    assert "a/x could be up to 2." in " ".join(view.remarks)
    assert "wide intervals" not in [caution.topic for caution in view.cautions]
