"""What is said of users' loaders, on made-up runs."""

from dataclasses import replace

import pytest
from report.made_up import Contestant, one_case

from xbench.report import write_reports
from xbench.report.findings import gate, loaders, notes
from xbench.report.findings.standings import Standings


def standings(*contestants, **choices):
    run = one_case(*contestants, name="own", **choices)
    return Standings(run, run.manifest.plan[0])


@pytest.mark.parametrize(
    ("rate", "noise", "passes", "words"),
    [
        (800, 0.005, False, "more than 10% slower"),
        (950, 0.005, True, "not shown to be"),
        (1300, 0.005, True, "not shown to be"),
        (700, 0.8, True, "may be noise"),
    ],
)
def test_the_gate_fails_only_a_fall_that_is_large_and_sure(rate, noise, passes, words):
    (ruling,) = gate.rulings(standings(Contestant("old/f"), Contestant("new/f", rate, noise)), 10)
    assert ruling.passes == passes and words in ruling.sentence


def test_the_gate_fails_a_loader_that_is_not_ranked():
    (ruling,) = gate.rulings(standings(Contestant("old/f"), Contestant("new/f", status="wrong")), 10)
    assert not ruling.passes


def test_the_fewest_workers_that_match_the_best_are_recommended():
    sweep = [Contestant(f"mine/f:{workers}", rate) for workers, rate in ((1, 500), (2, 980), (4, 1000))]
    (sentence,) = loaders.fewest_workers(standings(*sweep))
    assert sentence.startswith("Use mine/f:2: the fewest workers")


@pytest.mark.parametrize(
    ("cores", "main_cores", "workers", "others", "limit"),
    [
        (1.9, 0.1, 2, 0, "all the CPUs"),
        (1.0, 1.0, 0, 0, "one busy process"),
        (1.1, 0.1, 1, 0, "one busy process"),
        (1.1, 0.1, 4, 0, "waiting"),
        (0.6, 0.6, 0, 1.3, "other programs"),
    ],
)
def test_what_limits_a_loader(cores, main_cores, workers, others, limit):
    timed = {"main_cpu_seconds": 20 * main_cores, "other_load": others}
    found = standings(Contestant("mine/f", cores=cores, timed=timed, proof={"processes": workers}))
    assert loaders.limit(found, found.ranked[0]) == limit


def test_a_title_heads_the_report(tmp_path):
    report = write_reports(one_case(Contestant("mine/f"), path=tmp_path, study={"title": "Our loaders"}))
    assert report.read_text().startswith("# Our loaders\n")


def test_arrow_arrays_beside_tensors_are_noted():
    run = one_case(Contestant("a/f", 2000), Contestant("b/f"))
    assert not notes.copies(Standings(run, run.manifest.plan[0]))
    run.lines[0] = replace(run.lines[0], containers="Arrow arrays")
    (sentence,) = notes.copies(Standings(run, run.manifest.plan[0]))
    assert "Arrow arrays with a/f, but are converted with b/f" in sentence
