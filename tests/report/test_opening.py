"""The first screen: the headline, the advice, and what stands beside them."""

import re

import pytest
from report.made_up import Contest, make_run, one_case, standard_contests, views
from report.made_up import Contestant as C

from xbench.matrix.findings import advice
from xbench.matrix.findings.use import USE
from xbench.report.layout.opening import first_screen
from xbench.report.render.document import Paragraph, spans
from xbench.results.model import BackendInfo, DatasetInfo


def paragraphs(run, style):
    """Return the first screen's paragraphs of one style."""
    every_view = views(run)
    (*_, opening), _ = first_screen(run.manifest, every_view, USE.overview(run.manifest, every_view))
    chosen = [block for block in opening.blocks if isinstance(block, Paragraph) and block.style == style]
    return ["".join(span.text for span in spans(block.text)) for block in chosen]


def headline(run):
    return paragraphs(run, "lead")


def alerts(run):
    return paragraphs(run, "warning")


def exact(name, rate, label="stock", **more):
    return C(name, rate, noise=0, label=label, **more)


FIELD = [
    exact("caffe2/raw", 8000, "tuned"),
    exact("torch/tuned", 4000, "tuned"),
    exact("torch/simple", 500),
    exact("tensorflow/tuned", 2000, "tuned"),
    exact("tensorflow/simple", 1500),
]


def test_the_headline_compares_frameworks_with_cursors_as_the_reference():
    best, _, stock, cursors = headline(one_case(*FIELD))
    assert best.endswith("torch/tuned is the fastest: 2.00× (2.00× to 2.00×) as fast as tensorflow/tuned.")
    assert stock.endswith("tensorflow is the fastest: 3.00× (3.00× to 3.00×) as fast as torch.")
    assert "raw cursors" in cursors and "reaches 0.50× (0.50× to 0.50×)" in cursors


def test_a_framework_leads_only_with_a_verdict():
    level = [C("torch/x", 1020, noise=0.2), C("tensorflow/y", noise=0.2)]
    assert "can't be told from" in headline(one_case(*level))[0]
    alone = [Contest(name, FIELD[1:2]) for name in ("stream", "image")]
    first = headline(make_run([Contest("csv", level), Contest("db", FIELD), *alone]))[0]
    assert "torch is the fastest on LMDB" in first and first.endswith("none is shown to be ahead on float CSV.")
    assert "fastest" not in " ".join(headline(one_case(*FIELD, rounds=2)))


@pytest.mark.parametrize("with_steps", [0, 1, 3])
def test_a_headline_has_four_sentences_at_most_and_each_ratio_its_interval(with_steps):
    fed = [C("torch/x", utilisation=0.95), C("tensorflow/y", utilisation=0.5)]
    steps = [Contest(f"db step_ms={n + 1}", fed, {"step_ms": n + 1}) for n in range(with_steps)]
    text = " ".join(headline(make_run(standard_contests() + steps)))
    assert len(re.findall(r"\.( |$)", text)) == 4
    assert ("simulated" in text) == bool(with_steps)
    assert "×" in text and "×" not in re.sub(r"[\d.]+× \([\d.]+× to [\d.]+×\)", "", text)


def test_a_short_run_opens_with_each_cases_answer():
    fed = [C("torch/x", utilisation=0.95), C("tensorflow/y", utilisation=0.5)]
    run = make_run([Contest("csv", FIELD[1:]), Contest("db", fed, {"step_ms": 5})])
    assert headline(run)[:2] == [f"{view.title}: {view.answer}" for view in views(run)]


def test_each_framework_is_told_what_gains_on_its_stock_pipeline():
    level = [exact("grain/tuned", 1010, "tuned"), exact("grain/simple", 1000)]
    found = advice.by_framework(views(one_case(*FIELD, *level)))
    assert list(found) == ["torch", "tensorflow", "grain"]
    (torch,) = found["torch"]
    assert torch.choice.name == "torch/tuned"
    assert torch.reason == "8.00× (8.00× to 8.00×) as fast as the stock torch/simple"
    assert found["grain"][0].choice.name == "grain/simple"


def test_a_caution_stands_beside_the_headline_only_if_it_bears_on_it():
    slow_start = {"pass_start_s": 80}
    for entry, bears in (("torch/best", True), ("torch/minor", False)):
        contestants = [exact("torch/best", 110, "tuned"), exact("torch/minor", 100, "tuned"), exact("grain/x", 50)]
        next(each for each in contestants if each.name == entry).timed = slow_start
        run = one_case(*contestants)
        assert bool(alerts(run)) == bears


def test_a_gain_without_a_verdict_is_worth_a_try_and_a_few_records_get_no_advice():
    ((tip,),) = advice.by_framework(views(one_case(*FIELD[1:3], rounds=2))).values()
    assert (tip.verb, tip.choice.name) == (advice.Verb.TRY, "torch/tuned")
    assert tip.reason.endswith("which is no verdict")
    assert not advice.by_framework(views(make_run([Contest("db", FIELD, records=1)])))


def test_a_grave_caution_comes_first_even_in_a_short_run():
    late = [exact("torch/x", 100, timed={"pass_start_s": 80}), exact("grain/x", 50)]
    later = [exact("torch/x", 100, timed={"pass_start_s": 90}), exact("grain/x", 50)]
    loaded = [exact("torch/x", 100, timed={"other_load": 1.5})]
    run = make_run([Contest("csv", late), Contest("db", later), Contest("stream", loaded)], rounds=2)
    (alert,) = alerts(run)
    assert "too few rounds in float CSV and LMDB" in alert and "start-up time in float CSV and LMDB" in alert
    assert alert.index("other programs in TFRecord") < alert.index("start-up")


def test_a_caution_that_every_case_has_is_given_once():
    run = make_run([Contest("csv", FIELD), Contest("db", FIELD)], rounds=2)
    (alert,) = alerts(run)
    assert run.cautions == [f"csv: {alert}", f"db: {alert}"]
    _, remaining = first_screen(run.manifest, views(run), USE.overview(run.manifest, views(run)))
    assert not any(view.cautions for view in remaining)


def test_the_opening_names_who_was_left_out():
    run = one_case(*FIELD, C("datasets/preloads", status="unsupported"), C("grain", status="unavailable"))
    run.manifest.backends[-1] = BackendInfo("grain", status="unavailable")
    missing, refused = alerts(run)
    assert missing.endswith("not compared: grain.") and refused.endswith("datasets/preloads.")


def test_a_refusal_names_only_the_cases_that_have_it():
    refusing = [*FIELD, C("datasets/preloads", status="unsupported")]
    (alert,) = alerts(make_run([Contest("csv", FIELD), Contest("db", refusing)]))
    assert alert == "Refused for LMDB, where each case says why: datasets/preloads."


def test_sentences_and_the_table_agree_on_a_named_baseline():
    field = [C("torch/x", 1250, noise=0.05), *(C(f"grain/y{n}", noise=0.05) for n in range(9))]
    for draw in range(5):
        run = one_case(*field, baseline="torch/x", draw=draw)
        is_shown = set(run.summary["verdict"]) == {"baseline", "slower"}
        assert ("torch/x is the fastest" in run.recommendation) == is_shown


def test_a_caveat_appears_only_where_it_applies():
    run = one_case(*FIELD, C("datasets/x", status="unsupported"))
    assert paragraphs(run, "note") == ["Caveat: A caveat on caffe2.", "Caveat: A caveat on torch."]
    run.manifest.datasets["csv"] = DatasetInfo("store", "lmdb", 10_000, "d1", 1, 1)
    assert "Caveat: A caveat on tensorflow." in paragraphs(run, "note")


def test_titles_are_plain_and_keep_what_tells_cases_apart():
    contests = [Contest("csv", FIELD), Contest("csv batch_size=32", FIELD, {"batch_size": 32})]
    contests += [Contest("csv dtype=string", FIELD), Contest("db data=table", FIELD, data=0)]
    titles = [view.title for view in views(make_run(contests))]
    assert titles == ["float CSV (batch_size=256)", "float CSV (batch_size=32)", "string CSV", "table"]


def test_datasets_of_one_name_keep_their_cases_names():
    run = make_run([Contest(f"db data=table ({number})", FIELD, data=number) for number in (1, 2)])
    assert [view.title for view in views(run)] == ["db data=table (1)", "db data=table (2)"]
