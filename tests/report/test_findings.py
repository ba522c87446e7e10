import pytest
from report.made_up import Contest, make_run, one_case, views
from report.made_up import Contestant as C

from xbench.cli.watching import print_case
from xbench.matrix.findings.headline import lead
from xbench.report.layout import tables
from xbench.results.model import Pilot, Trial

STEP = {"step_ms": 20}


def findings(run):
    """Return a case's answer, and then its remarks."""
    (view,) = views(run)
    return [view.answer, *view.remarks]


def cautions(run):
    return " ".join(run.cautions)


def doubted(run, topic):
    """Return the entries that have a caution on this topic."""
    (view,) = views(run)
    return [result.name for caution in view.cautions if caution.topic == topic for result in caution.about]


def column(run, header):
    """Return a column of the case's table, by entry."""
    (view,) = views(run)
    table = tables.table(view.standings, [*view.columns, tables.detail_columns])
    return {row[0].text: row[table.headers.index(header)] for row in table.rows}


def printed(run, width, capsys, monkeypatch):
    monkeypatch.setattr("xbench.cli.terminal.width", lambda: width)
    print_case(run, run.manifest.plan[0])
    return capsys.readouterr().out.splitlines()


def exact(name, rate=1000, **more):
    return C(name, rate, noise=0, **more)


def test_a_clear_winner_is_named_with_its_margin_over_another_backend():
    first = findings(one_case(exact("a/fast", 4000), exact("a/next", 2000), exact("b/slow", 1000)))[0]
    assert first == "a/fast is the fastest: 4.00× (4.00× to 4.00×) as fast as b/slow."


def test_no_entry_is_fastest_while_any_rival_lacks_a_verdict():
    # The doubtful one is not the runner-up.
    first = findings(one_case(C("a/x", 2000), C("b/y", 1500), C("c/z", 900, noise=0.8), draw=2))[0]
    assert "fastest" not in first
    assert "c/z can't be told from it" in first
    assert "as fast as b/y" in first


def test_equivalent_entries_are_told_from_inconclusive_ones():
    first = findings(one_case(exact("a/x", 1000), exact("b/y", 990)))[0]
    assert first == "a/x had the highest rate, but b/y is within 5% of it."


@pytest.mark.parametrize("rounds", [1, 2, 4])
def test_too_few_rounds_give_no_verdict_however_large_the_gap(rounds):
    run = one_case(C("a/x", 1e6), C("b/y", 10), C("c/z", 1), rounds=rounds)
    text = " ".join(findings(run))
    assert f"no verdict from {rounds} round" in text
    assert "fastest" not in text and "as fast" not in text and "nan" not in text
    assert "--rounds 5" in cautions(run)


def test_identical_entries_seldom_get_a_winner():
    runs = (one_case(*(C(f"{name}/x", noise=0.1) for name in "abc"), draw=draw) for draw in range(40))
    assert sum("as fast" in findings(run)[0] for run in runs) <= 4


def test_the_winner_does_not_depend_on_the_baseline():
    run = one_case(C("a/x", 3000), C("b/y", 2990), C("c/z", 1000), baseline="c/z")
    assert "is within 5% of it" in findings(run)[0]
    assert column(run, "verdict") == {"a/x": "faster", "b/y": "faster", "c/z": "baseline"}


@pytest.mark.parametrize(("baseline", "state"), [("c/z", "was not ranked"), ("d/w", "is not")])
def test_a_missing_baseline_is_owned_up_to(baseline, state):
    run = one_case(C("a/x", 3000), C("b/y"), C("c/z", status="failed"), baseline=baseline)
    assert findings(run)[-1].startswith(f"The baseline {baseline} {state} in this case, so ratios are to a/x")


def test_cases_without_a_contest():
    assert findings(one_case(C("a/x", status="wrong"), C("b", status="unavailable"))) == [
        "No entry was ranked: 1 wrong and 1 unavailable."
    ]
    assert findings(one_case(exact("a/x")))[0] == "a/x delivers 1.00k (1.00k to 1.00k) records/s; no rival was ranked."


def test_the_shortest_step_is_a_batch_at_one_ranks_share_of_the_rate():
    entries = exact("a/x", 25_600), exact("a/y", 100), exact("b/y", 12_800)
    in_turns = {"a/x": "8.50 ms–10.0 ms", "b/y": "17.0 ms–20.0 ms", "a/y": "2.18 s–2.56 s"}
    assert column(one_case(*entries), "shortest step") == in_turns
    assert column(one_case(*entries, settings={"ranks": 2}), "shortest step")["a/x"] == in_turns["b/y"]


def test_the_recommendation_is_the_cheapest_entry_that_is_fed():
    entries = [C("a/starved", utilisation=0.5, cores=0.1), C("a/dear", utilisation=0.99, cores=2)]
    first, *rest = findings(one_case(*entries, C("b/cheap", utilisation=0.93, cores=0.5), settings=STEP))
    assert first.startswith("Recommended for a simulated 20 ms step: b/cheap, which reached 93")
    assert "the least CPU of the 2 pipelines" in first
    assert "can't be told" not in first and "interval" not in first
    assert len(rest) == 1 and "frees the GIL" in rest[0]


def test_a_doubtful_recommendation_says_so():
    entries = C("a/x", noise=0.03, utilisation=0.91, cores=0.5), C("b/y", utilisation=0.99, cores=0.52)
    first, safer, tied, _ = findings(one_case(*entries, settings=STEP, draw=3))
    assert "step: a/x" in first and "its interval reaches below 90%" in first
    assert safer.startswith("b/y is the cheapest whose whole interval")
    assert "can't be told from that of b/y" in tied
    assert "provisional" in findings(one_case(*entries, settings=STEP, rounds=2))[0]


def test_a_rival_whose_interval_spans_the_target_is_named():
    entries = C("a/x", utilisation=0.95), C("b/near", noise=0.04, utilisation=0.88), C("c/far", utilisation=0.5)
    first = findings(one_case(*entries, settings=STEP))[0]
    assert first.endswith("; b/near may reach 90% too.") and "only" not in first


def test_a_raw_cursor_wins_nothing():
    cursor = C("caffe2/reader", 4000, utilisation=0.99, cores=0.1)
    framework = C("torch/x", utilisation=0.95)
    assert "step: torch/x" in findings(one_case(cursor, framework, settings=STEP))[0]
    run = one_case(cursor, framework, C("tensorflow/y", 500))
    assert "torch/x is the fastest" in findings(run)[0] and "caffe2" not in findings(run)[0]
    assert column(run, "ratio")["torch/x"].startswith("0.25")
    assert "step: caffe2/reader" in findings(one_case(cursor, settings=STEP))[0]


def test_a_shortfall_is_measured_and_never_rounded_away():
    first = findings(one_case(exact("a/x", utilisation=0.8996), exact("b/y", utilisation=0.5), settings=STEP))[0]
    assert first.startswith("No entry reached 90%")
    assert "a/x came nearest, at 89.9%" in first and "0.1 points short" in first


def test_a_step_without_utilisation_recommends_nothing():
    assert findings(one_case(C("a/x"), C("b/y"), settings=STEP))[0].startswith("Utilisation could not be measured")


def test_a_listing_leads_with_the_wait_not_the_rate():
    entries = exact("a/eager", 9000, wait=1), exact("b/lazy", 1000, wait=0.01)
    run = one_case(*entries, name="glob", settings={"batch_size": 1})
    assert findings(run)[0].startswith("b/lazy gives its first batch soonest")
    assert "100× (100× to 100×) as quick" in findings(run)[0]
    assert list(column(run, "verdict").items()) == [("b/lazy", "baseline"), ("a/eager", "slower")]
    assert column(run, "rate verdict") == {"b/lazy": "slower", "a/eager": "baseline"}


def test_a_local_reference_never_wins_a_cluster_case():
    entries = exact("a/local", 4000), exact("a/streamed", supports=("placement",))
    run = one_case(*entries, name="stream", settings={"placement": "cluster"})
    first = run.recommendation
    assert "CPU stand-in" in first and "a/streamed" in first and "a/local" not in first
    assert column(run, "label")["a/local"] == "local" and column(run, "ratio")["a/streamed"].startswith("0.25")
    on_tpu = one_case(*entries, name="stream", settings={"placement": "cluster"}, study={"tpu": "local"})
    assert "stand-in" not in findings(on_tpu)[0]


def test_a_local_reference_needs_no_verdict():
    close = C("a/x", 1200, noise=0.2), C("b/y", 1000, noise=0.2)
    entries = *close, exact("a/streamed", 100, supports=("placement",))
    assert "too wide" in cautions(one_case(*entries, name="stream", draw=4))
    assert not cautions(one_case(*entries, name="stream", settings={"placement": "cluster"}, draw=4))


def test_ranks_report_the_slowest_and_the_proof():
    entry = C("a/x", timed={"rank_records": [6000, 4000], "rank_seconds": [1, 8]})
    run = one_case(entry, settings={"ranks": 2})
    assert "exactly once" in findings(run)[-1]
    assert column(run, "slowest rank") == {"a/x": "1, at 1.00k records/s"}


def test_a_control_wins_nothing_and_a_false_verdict_is_a_caution():
    sound = one_case(C("a/x"), C("a/x (control)", control_of="a/x"), C("b/y", 500))
    assert findings(sound)[0].startswith("a/x is the fastest")
    assert findings(sound)[-1].endswith("equivalent.") and not cautions(sound)
    false = one_case(C("a/x"), C("a/x (control)", 1300, control_of="a/x"), C("b/y", 500))
    assert "control was called faster" in cautions(false)


def test_cautions_say_what_to_do():
    assert "Raise --set records" in cautions(one_case(C("a/x", timed={"pass_start_s": 8})))
    own = make_run([Contest("csv", [C("a/x", timed={"pass_start_s": 8})], data=0)])
    assert "more data" in cautions(own)
    assert "used 0.6 cores" in cautions(one_case(C("a/x", timed={"other_load": 0.6})))
    assert not cautions(one_case(C("a/x", timed={"other_load": 0.1})))
    assert "Only 2 of 5 rounds" in cautions(one_case(C("a/x"), finished=2))


def test_a_lesser_start_up_matters_only_in_a_backends_best():
    slow_start = {"pass_start_s": 3}
    assert doubted(one_case(C("a/x", timed=slow_start), C("b/y", 2000)), "start-up time") == ["a/x"]
    assert not cautions(one_case(C("a/x", timed=slow_start), C("a/z", 1500), C("b/y", 2000)))


@pytest.mark.parametrize(
    ("timed", "repeats", "is_doubted"),
    [
        pytest.param({"pass_start_s": 1.5}, 1, True, id="whole passes"),
        pytest.param({"pass_start_s": 1.5, "pass_s": 10, "measured": "window"}, 1, True, id="a window"),
        pytest.param({"pass_start_s": 0.5}, 1, False, id="too little to change a verdict"),
        pytest.param({"pass_start_s": 1.5}, 100, False, id="repeated through epochs"),
        pytest.param({"pass_start_s": 1.5, "pass_s": 10, "measured": "passes"}, 1, False, id="measured apart"),
    ],
)
def test_a_start_up_that_counts_in_the_rate_of_a_long_epoch_is_a_caution(timed, repeats, is_doubted):
    run = one_case(C("a/x", timed=timed), C("a/y", 2000), settings={"epochs": 1}, format_version=2)
    run.lines.append(Trial("csv", "a/x", "probe", pilot=Pilot(1, 1000, most_repeats=repeats)))
    assert doubted(run, "start-up time") == (["a/x"] if is_doubted else [])


def test_many_page_faults_are_a_caution_until_the_heap_is_kept():
    run = one_case(C("a/x", timed={"page_faults": 3_000_000}), C("b/y", 2000, timed={"page_faults": 1000}))
    assert "Fresh memory may slow a/x:" in cautions(run) and "--set allocator=retain" in cautions(run)
    assert not cautions(one_case(C("a/x", timed={"page_faults": 3_000_000}), settings={"allocator": "retain"}))
    run.manifest.machines[0].variables["MALLOC_TRIM_THRESHOLD_"] = "1000000000"
    assert not doubted(run, "page faults")


def test_wide_intervals_come_with_the_rounds_that_would_do():
    run = one_case(C("a/x", 1200, noise=0.2), C("b/y", 1000, noise=0.2), draw=4)
    needed = run.summary.rounds_needed.max()
    assert needed > 5 and f"--rounds {needed} would settle" in cautions(run)


@pytest.mark.parametrize(("name", "settings"), [("csv", {}), ("glob", {}), ("csv", STEP)])
@pytest.mark.parametrize("rounds", [1, 2, 5])
def test_the_terminal_table_fits(name, settings, rounds, capsys, monkeypatch):
    entries = [C("tensorflow/" + "long" * 20 + f":{n}", 10.0**n, noise=0.5, utilisation=0.5) for n in (1, 7)]
    run = one_case(*entries, C("b", status="unavailable"), name=name, settings=settings, rounds=rounds)
    lines = printed(run, 100, capsys, monkeypatch)
    (top,) = [number for number, line in enumerate(lines) if line.startswith("entry ")]
    headers, rule, *rows = lines[top : top + 4]
    assert len(rule) <= 100
    assert {row.split()[0][-2:] for row in rows} == {":1", ":7"}
    assert {"verdict", "utilisation"} & set(headers.split())
    assert any("b: unavailable" in line for line in lines)
    assert lines[-1] == run.recommendation


def test_a_narrow_terminal_keeps_the_rate_and_the_ratio(capsys, monkeypatch):
    run = one_case(C("tensorflow/batch_then_map", 2000), C("torch/pandas_workers:2"))
    assert ["entry", "records/s", "ratio"] in [line.split() for line in printed(run, 60, capsys, monkeypatch)]


def test_the_terminal_has_every_entry_and_keeps_names_and_errors_inert(capsys, monkeypatch):
    entries = [C(f"a/p{number}", 1000 + number) for number in range(30)]
    run = one_case(*entries, C("b/\x1b[2J", 9000), C("c/z", status="failed", reason="[bold]\x1b[2J"))
    text = "\n".join(printed(run, 100, capsys, monkeypatch))
    assert all(f"{entry.name} " in text for entry in entries)
    assert "\x1b" not in text and "c/z: failed: [bold]\\x1b[2J" in text


def test_the_caution_and_the_summary_ask_for_the_same_rounds():
    also_rans = [C(f"c/slow{number}", 10) for number in range(8)]
    run = one_case(C("a/x", 1200, noise=0.2), C("b/y", 1000, noise=0.2), *also_rans, draw=4)
    assert f"--rounds {run.summary.rounds_needed.max()} would settle" in cautions(run)


def test_a_few_records_give_no_verdict_however_large_the_gap():
    run = make_run([Contest("db", [C("a/x", 1e6), C("b/y", 10), C("c/z", 1)], records=1)])
    assert list(run.summary["verdict"]) == ["baseline", "inconclusive", "inconclusive"]
    assert "no verdict from 1 record" in findings(run)[0] and "at least 100 records" in cautions(run)
    assert not lead(views(run)[0].standings).is_clear
