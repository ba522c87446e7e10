"""The first screen: the headline, the advice, and what stands beside them."""

import re

import pytest
from report.made_up import Contest, make_run, one_case, standard_contests
from report.made_up import Contestant as C

from xbench.report.findings import advice, overview
from xbench.report.findings.headline import headline
from xbench.report.findings.labels import short_names
from xbench.report.findings.standings import Standings
from xbench.results.model import BackendInfo, DatasetInfo


def cases(run):
    return [Standings(run, case) for case in run.manifest.plan]


def exact(name, rate, label="stock", **more):
    return C(name, rate, noise=0, label=label, **more)


FIELD = [
    exact("caffe2/raw", 8000, "tuned"),
    exact("torch/tuned", 4000, "tuned"),
    exact("torch/plain", 500),
    exact("tensorflow/tuned", 2000, "tuned"),
    exact("tensorflow/plain", 1500),
]


def test_the_headline_compares_frameworks_with_cursors_as_the_reference():
    best, stock, cursors = headline(cases(one_case(*FIELD)))
    assert best.endswith("torch is the fastest: 2.00× (2.00× to 2.00×) as fast as tensorflow.")
    assert stock.endswith("tensorflow is the fastest: 3.00× (3.00× to 3.00×) as fast as torch.")
    assert "raw cursors" in cursors and "torch reaches 0.50× (0.50× to 0.50×)" in cursors


def test_a_framework_leads_only_with_a_verdict():
    level = [C("torch/x", 1020, noise=0.2), C("tensorflow/y", noise=0.2)]
    assert "can't be told from" in headline(cases(one_case(*level)))[0]
    first = headline(cases(make_run([Contest("csv", level), Contest("db", FIELD)])))[0]
    assert "torch is the fastest on db" in first and first.endswith("none is shown to be ahead on csv.")
    assert "fastest" not in " ".join(headline(cases(one_case(*FIELD, rounds=2))))


@pytest.mark.parametrize("with_steps", [0, 1, 3])
def test_a_headline_has_three_sentences_at_most_and_each_ratio_its_interval(with_steps):
    fed = [C("torch/x", utilisation=0.95), C("tensorflow/y", utilisation=0.5)]
    steps = [Contest(f"db step_ms={n + 1}", fed, {"step_ms": n + 1}) for n in range(with_steps)]
    text = " ".join(headline(cases(make_run(standard_contests() + steps))))
    assert len(re.findall(r"\.( |$)", text)) == 3
    assert ("simulated" in text) == bool(with_steps)
    assert "×" in text and "×" not in re.sub(r"[\d.]+× \([\d.]+× to [\d.]+×\)", "", text)


def test_each_framework_is_told_what_gains_on_its_stock_pipeline():
    level = [exact("grain/tuned", 1010, "tuned"), exact("grain/plain", 1000)]
    found = advice.by_framework(cases(one_case(*FIELD, *level)))
    assert list(found) == ["torch", "tensorflow", "grain"]
    (torch,) = found["torch"]
    assert torch.choice.name == "torch/tuned"
    assert torch.reason == "8.00× (8.00× to 8.00×) as fast as the stock torch/plain"
    assert found["grain"][0].choice.name == "grain/plain"


def test_a_caution_stands_beside_the_headline_only_if_it_bears_on_it():
    slow_start = {"pass_start_s": 80}
    for entry, bears in (("torch/best", True), ("torch/minor", False)):
        contestants = [exact("torch/best", 110, "tuned"), exact("torch/minor", 100, "tuned"), exact("grain/x", 50)]
        next(each for each in contestants if each.name == entry).timed = slow_start
        run = one_case(*contestants)
        assert bool(overview.alerts(run.manifest, cases(run), cases(run))) == bears


def test_a_gain_without_a_verdict_is_worth_a_try_and_a_few_records_get_no_advice():
    ((tip,),) = advice.by_framework(cases(one_case(*FIELD[1:3], rounds=2))).values()
    assert (tip.verb, tip.choice.name) == ("try", "torch/tuned") and tip.reason.endswith("which is no verdict")
    assert not advice.by_framework(cases(make_run([Contest("db", FIELD, records=1)])))


def test_a_grave_caution_comes_first_even_in_a_short_run():
    late = [exact("torch/x", 100, timed={"pass_start_s": 80}), exact("grain/x", 50)]
    later = [exact("torch/x", 100, timed={"pass_start_s": 90}), exact("grain/x", 50)]
    loaded = [exact("torch/x", 100, timed={"other_load": 1.5})]
    run = make_run([Contest("csv", late), Contest("db", later), Contest("stream", loaded)], rounds=2)
    few_rounds, first, *_ = overview.alerts(run.manifest, cases(run), cases(run))
    assert "no verdicts" in few_rounds and first.startswith("stream: Other programs")


def test_the_opening_names_who_was_left_out():
    run = one_case(*FIELD, C("datasets/preloads", status="unsupported"), C("grain", status="unavailable"))
    run.manifest.backends[-1] = BackendInfo("grain", status="unavailable")
    missing, refused = overview.alerts(run.manifest, cases(run), cases(run))
    assert missing.endswith("not compared: grain.") and refused.endswith("datasets/preloads.")


def test_sentences_and_the_table_agree_on_a_named_baseline():
    field = [C("torch/x", 1250, noise=0.05), *(C(f"grain/y{n}", noise=0.05) for n in range(9))]
    for draw in range(5):
        (standings,) = cases(one_case(*field, baseline="torch/x", draw=draw))
        for row in standings.rivals[1:]:
            assert standings.gap(row, standings.baseline).verdict == row.verdict


def test_a_caveat_appears_only_where_it_applies():
    run = one_case(*FIELD, C("datasets/x", status="unsupported"))
    assert overview.caveats(cases(run)) == ["A caveat on caffe2.", "A caveat on torch."]
    run.manifest.datasets["csv"] = DatasetInfo("store", "lmdb", 10_000, "d1", 1, 1)
    assert "A caveat on tensorflow." in overview.caveats(cases(run))


def test_short_names_keep_what_tells_cases_apart():
    names = ["csv dtype=float columns=64", "csv dtype=float columns=64 batch_size=32", "csv dtype=string columns=4"]
    run = make_run([Contest(name, FIELD) for name in [*names, "db data=my store"]])
    assert list(short_names(cases(run)).values()) == [
        "csv float",
        "csv float batch_size=32",
        "csv string",
        "db my store",
    ]
