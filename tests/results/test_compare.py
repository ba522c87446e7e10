import json
import math
import random
import statistics
from dataclasses import replace

import pytest
import typer
from report.made_up import Contest, make_run, one_case
from report.made_up import Contestant as C
from support import ROOT

from xbench import XbenchError
from xbench.api import study_of
from xbench.cli.compare import compare as command
from xbench.results import folder
from xbench.results.compare import compare
from xbench.results.comparison import EntryOutcome
from xbench.results.model import StepInfo
from xbench.results.power import detectable_fall
from xbench.results.statistics import unpaired_ratio
from xbench.versus import planning

STORED = ROOT / "tests/results/stored"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def outcomes(comparison):
    return {row.entry: row.outcome.value for row in comparison.rows}


@pytest.fixture
def xbench_compare(tmp_path, capsys):
    """Runs the command in each form; gives their one exit status, and the text, the JSON and the Markdown."""

    def store(name, run):
        if run.path:
            return run.path
        (tmp_path / name).mkdir(exist_ok=True)
        folder.write_manifest(tmp_path / name, run.manifest)
        folder.rewrite_trials(tmp_path / name, run.lines)
        return tmp_path / name

    def call(old, new, percent=None):
        paths = store("old", old), store("new", new)
        statuses = set()
        printed = []
        for form in ({}, {"json": True}, {"markdown": True}):
            try:
                command(*paths, percent, **form)
                statuses.add(0)
            except typer.Exit as stop:
                statuses.add(stop.exit_code)
            except XbenchError:
                statuses.add(2)
            printed.append(capsys.readouterr().out)
        text, document, markdown = printed
        document = strict_json(document)
        assert statuses == {document["exit_status"]}
        return document["exit_status"], text, document, markdown

    return call


def test_entries_are_matched_by_name_and_judged_new_over_old():
    old = one_case(C("a/x"), C("a/y"), C("a/z"), C("b/never", status="unsupported"))
    new = one_case(C("a/z", 2000), C("a/y", 500), C("a/x"), C("a/added"), C("b/never", status="unsupported"), draw=2)
    found = compare(old, new)
    assert outcomes(found) == {"a/x": "equivalent", "a/y": "slower", "a/z": "faster", "a/added": "not compared"}
    ratio = found.rows[1].rates.ratio
    assert ratio.low < 0.5 < ratio.high


def edited(run, name):
    for number, backend in enumerate(run.manifest.backends):
        if backend.name == name:
            run.manifest.backends[number] = replace(backend, helpers={"mine.read": "def read(work): ..."})
    return run


@pytest.mark.parametrize(
    ("rate", "control", "outcome", "status"),
    [
        pytest.param(800, 800, "inconclusive", 2, id="the machine slowed"),
        pytest.param(1250, 1250, "inconclusive", 0, id="the machine sped up"),
        pytest.param(1000, 1250, "inconclusive", 2, id="a faster machine hid a fall"),
        pytest.param(640, 800, "slower", 1, id="the entry slowed as well"),
        pytest.param(800, 1000, "slower", 1, id="the entry alone slowed"),
        pytest.param(300, 300, "slower", 1, id="more than a machine drifts"),
    ],
)
def test_a_change_counts_only_beyond_that_of_unchanged_code(rate, control, outcome, status):
    old = one_case(C("a/x"), C("b/y"))
    new = edited(one_case(C("a/x", rate), C("b/y", control)), "a")
    assert outcomes(compare(old, new))["a/x"] == outcome
    assert compare(old, new, 10).exit_status == status


def test_unchanged_code_on_a_slower_machine_gives_no_answer_and_says_why(xbench_compare):
    old, new = one_case(C("a/x"), C("b/y")), one_case(C("a/x", 800), C("b/y", 800))
    status, text, document, _ = xbench_compare(old, new, 10)
    assert status == 2 and "may be drift" in text
    assert document["entries"][0]["drift"] == pytest.approx(0.8, abs=0.01)


def test_a_fall_that_no_unchanged_code_can_tell_from_drift_gives_no_answer():
    old = one_case(C("a/x"), C("a/y"))
    new = edited(one_case(C("a/x", 800), C("a/y")), "a")
    assert outcomes(compare(old, new)) == {"a/x": "inconclusive", "a/y": "equivalent"}
    gated = compare(old, new, 10)
    assert gated.exit_status == 2 and "drift" in gated.problem
    assert gated.detectable_falls[0] == pytest.approx(0.4, abs=0.01)


def test_rounds_of_separate_runs_are_not_paired():
    # The same draws in both, which pairing would cancel to an interval of no width.
    ratio = compare(one_case(C("a/x", noise=0.2)), one_case(C("a/x", noise=0.2))).rates[0].ratio
    assert ratio.low < 0.9 and ratio.high > 1.1


def test_cases_with_other_data_or_settings_are_not_compared():
    old = make_run([Contest(name, [C("a/x")]) for name in ("csv", "db", "glob")])
    new = make_run([Contest("csv", [C("a/x")]), Contest("db", [C("a/x")], {"batch_size": 1})])
    new.manifest.datasets["csv"] = replace(new.manifest.datasets["csv"], digest="d2")
    found = compare(old, new, 10)
    reasons = [row.reason for row in found.having(EntryOutcome.NOT_COMPARED)]
    assert reasons == ["the case's data differs", "batch_size was 256, is 1", "the case is only in the old run"]
    assert found.exit_status == 2


def test_a_case_of_loaders_is_matched_by_its_allocator_whatever_the_default_was():
    def run(*cases):
        contests = [Contest(case.name, [C("mine/f")], case.settings) for case in cases]
        return make_run(contests, datasets={})

    def planned(**settings):
        return planning.cases(study_of({"loaders": ["mine:f"], "set": settings}))

    (default,) = planned()
    assert default.settings["allocator"] == "system"
    released = run(replace(default, settings=default.settings | {"allocator": "retain"}))
    assert compare(released, run(default)).rows[0].reason == "allocator was retain, is system"
    assert outcomes(compare(released, run(*planned(allocator="retain")))) == {"mine/f": "equivalent"}


def test_what_differs_is_shown_with_the_pointer_to_a_paired_test(xbench_compare):
    old, new = one_case(C("a/x")), one_case(C("a/x", 500))
    old.manifest.backends[0].versions["numpy"], new.manifest.backends[0].versions["numpy"] = "1.26", "2.1"
    new.manifest.machines[0] = replace(new.manifest.machines[0], cpu="Other CPU")
    new = replace(new, lines=[replace(trial, method="solo") for trial in new.lines])
    status, text, document, markdown = xbench_compare(old, new)
    assert "a: numpy was 1.26, is 2.1" in text and "csv: method was turns, is solo" in text
    assert {"what": "a: numpy", "old": "1.26", "new": "2.1"} in document["differences"]
    for said in ("Other CPU", "xbench versus", "1 slower", "could catch a fall of"):
        assert said in text and said in markdown
    assert status == 0


@pytest.mark.parametrize(
    ("now", "status", "outcome"),
    [
        (C("a/x", 800), 1, EntryOutcome.TOO_SLOW),
        (C("a/x", 930), 0, EntryOutcome.SLOWER_ALLOWED),
        (C("a/x", 2000), 0, EntryOutcome.FASTER),
        (C("a/x", 700, noise=0.9), 0, EntryOutcome.MAYBE_TOO_SLOW),
        (C("a/x", 1500, noise=0.9), 0, EntryOutcome.INCONCLUSIVE),
        (C("a/x", status="wrong"), 1, EntryOutcome.BROKEN),
    ],
)
def test_the_row_the_footer_and_the_exit_status_agree(xbench_compare, now, status, outcome):
    found, text, document, markdown = xbench_compare(one_case(C("a/x"), C("b/y")), one_case(now, C("b/y")), 10)
    assert found == status
    assert f"a/x {outcome.value}" in " ".join(text.split())
    for page in (text, markdown):
        assert f"1 {outcome.value}" in page
        assert ("Passed:", "Failed:")[status] in page
    assert document["entries"][0]["outcome"] == outcome.name.lower()
    assert document["counts"][outcome.name.lower()] == 1


@pytest.mark.parametrize(("rate", "rounds", "percent"), [(970, 5, 2), (500, 3, 10)])
def test_a_row_that_fails_the_gate_says_so_whatever_its_verdict_without_one(rate, rounds, percent):
    old, new = one_case(C("a/x"), C("b/y"), rounds=rounds), one_case(C("a/x", rate), C("b/y"), rounds=rounds)
    assert outcomes(compare(old, new))["a/x"] in ("equivalent", "inconclusive")
    assert outcomes(compare(old, new, percent))["a/x"] == "too slow"


@pytest.mark.parametrize("status", ["unsupported", "unavailable", "wrong", "failed", "timeout"])
def test_an_entry_that_is_no_longer_ranked_fails_the_gate(xbench_compare, status):
    old, new = (
        one_case(C("a/x"), C("b/y")),
        one_case(C("a/x", status=status, reason="the trial was killed by SIGSEGV"), C("b/y")),
    )
    found, text, document, markdown = xbench_compare(old, new, 50)
    reason = f"was ok, is {status}: the trial was killed by SIGSEGV"
    assert found == 1
    assert reason in text and reason in markdown and document["entries"][0]["reason"] == reason
    assert compare(old, new).exit_status == 0
    assert compare(new, old, 50).exit_status == 0


@pytest.mark.parametrize(("unloaded", "status"), [("a", 1), ("plugin", 1), ("torch", 0)])
def test_a_backend_that_no_longer_loads_breaks_its_entries(unloaded, status):
    old = one_case(C("a/x:2"), C("b/y"))
    stand_in = C(unloaded, status="unavailable", reason="lmdb is not installed")
    new = one_case(stand_in, C("b/y"), study={"backends": ["b", "torch", "src/plugin.py"]})
    found = compare(old, new, 10)
    assert found.exit_status == status
    assert ("lmdb is not installed" in found.rows[0].reason) == bool(status)


def test_a_pipeline_that_was_removed_fails_the_gate_and_one_left_out_is_counted(xbench_compare):
    old = one_case(C("a/x"), C("a/y"), C("b/z"))
    new = one_case(C("a/x"))
    assert outcomes(compare(old, new, 10)) == {"a/x": "equivalent", "a/y": "broken", "b/z": "not compared"}
    new.manifest.backends[0] = old.manifest.backends[0]
    status, text, _, markdown = xbench_compare(old, new, 10)
    assert status == 0
    for page in (text, markdown):
        assert "2 entries that the old run ranked could not be checked" in page


def test_a_pass_says_that_an_entry_may_be_too_slow_or_was_too_noisy_to_check(xbench_compare):
    old = one_case(C("a/x"), C("a/noisy", noise=1), rounds=2)
    new = one_case(C("a/x"), C("a/noisy", 100, noise=1), rounds=2, draw=2)
    status, text, _, _ = xbench_compare(old, new, 10)
    assert status == 0 and "but 1 entry may be, and 1 entry that the old run ranked could not be checked" in text


def test_an_unfinished_new_run_never_passes():
    whole = one_case(C("a/x"))
    assert compare(whole, one_case(C("a/x"), finished=0), 10).exit_status == 1
    assert compare(whole, one_case(C("a/x", 100), finished=3), 10).exit_status == 1
    part = one_case(C("a/x"), finished=3)
    assert "--resume" in compare(whole, part, 10).problem
    assert compare(whole, part).exit_status == 0
    assert compare(part, whole, 10).exit_status == 0


def test_a_gate_that_could_never_fail_gives_no_answer(xbench_compare):
    for old, said in ((one_case(C("a/x"), rounds=1), "--rounds 5"), (one_case(C("b/y")), "no ranked entry in common")):
        status, text, document, markdown = xbench_compare(old, one_case(C("a/x", 10)), 10)
        assert status == 2 and said in document["problem"]
        assert markdown.startswith("**No answer.") and "Passed" not in text
        assert document["entries"][0]["ratio_high"] is None


def test_bad_flags_are_errors():
    for percent in (100, -1, math.nan):
        with pytest.raises(XbenchError, match="percentage"):
            command(STORED, STORED, percent)
    with pytest.raises(XbenchError, match="not both"):
        command(STORED, STORED, json=True, markdown=True)


@pytest.mark.parametrize(
    ("rounds", "noise", "comparisons", "limit"),
    [(5, 0.05, 146, 0.9), (12, 0.09, 146, 0.9), (12, 0.05, 1, 0.8), (5, 0.1, 3, 1)],
)
def test_the_detectable_fall_is_flagged_four_times_in_five(rounds, noise, comparisons, limit):
    rng = random.Random(1)

    def measure(fall):
        old = [rng.lognormvariate(0, noise) for _ in range(rounds)]
        new = [rng.lognormvariate(math.log(1 - fall), noise) for _ in range(rounds)]
        return unpaired_ratio(new, old, comparisons)

    ratios = [measure(detectable_fall(measure(0), limit)) for _ in range(500)]
    flagged = statistics.mean(ratio.value < limit and ratio.high < 1 for ratio in ratios)
    assert flagged == pytest.approx(0.8, abs=0.06)


def test_the_detectable_fall_grows_with_the_scatter_the_entries_and_the_percentage(xbench_compare):
    def fall(others, percent):
        run = one_case(C("a/x", noise=0.1), *(C(f"a/y{number}") for number in range(others)))
        return compare(run, run, percent).detectable_falls[0]

    assert fall(1, 10) < fall(20, 10) < 0.5 < fall(1, 50)
    run = one_case(C("a/x", noise=0), C("a/y", noise=0), C("a/z", noise=0.2))
    _, text, document, _ = xbench_compare(run, run, 10)
    worst = document["entries"][2]["detectable_fall_percent"]
    assert document["detectable_fall_percent"] == {"typical": pytest.approx(10), "worst": worst}
    assert f"a fall of 10%, 4 times in 5, in a typical entry; in the noisiest, a fall of {math.ceil(worst)}%" in text


def test_an_edit_to_a_pipeline_or_a_helper_that_it_uses_is_named(xbench_compare):
    old, new = one_case(C("a/x"), C("a/y"), C("b/z")), one_case(C("a/x"), C("a/y"), C("b/z"))
    a, b = new.manifest.backends
    a.pipelines[0] = replace(a.pipelines[0], source="def x(work): ...")
    new.manifest.backends[0] = replace(a, helpers=a.helpers | {"mine.unused": "def unused(): ..."})
    new.manifest.backends[1] = replace(b, helpers={"mine.read": "def read(work): ..."})
    _, text, document, markdown = xbench_compare(old, new)
    assert [entry["changed_source"] for entry in document["entries"]] == [["x"], [], ["mine.read"]]
    assert "b/z: in mine.read" in text and "b/z: in mine.read" in markdown


def test_an_edit_outside_any_function_shows_in_the_hash():
    old, new = one_case(C("a/x")), one_case(C("a/x"))
    new.manifest.backends[0] = replace(new.manifest.backends[0], source_digest="2")
    assert not compare(old, new).differences
    old.manifest.backends[0] = replace(old.manifest.backends[0], source_digest="1")
    assert [each.what for each in compare(old, new).differences] == ["a: hash of its source files"]


def with_step(digest, name="train.py:step"):
    run = one_case(C("a/x"), step=digest and StepInfo(name, digest))
    run.manifest.plan[0] = replace(run.manifest.plan[0], step=name)
    return run


def test_an_edit_to_the_step_is_listed_or_said_to_be_unknown(xbench_compare):
    _, text, document, markdown = xbench_compare(with_step("s1"), with_step("s2"))
    assert document["entries"][0]["changed_source"] == ["the step train.py:step"]
    assert "a/x: in the step train.py" in text and "a/x: in the step train.py" in markdown
    assert compare(with_step("s1"), with_step("s1", "train.py:other")).rows[0].changed_source
    assert "the step" not in xbench_compare(with_step("s1"), with_step("s1"))[1]
    assert "can't be told whether the step was edited" in xbench_compare(with_step(None), with_step("s1"))[1]
    assert compare(one_case(C("a/x")), with_step("s1")).rows[0].reason == "the step was none, is train.py:step"


@pytest.mark.parametrize(
    ("change", "data"),
    [
        ({}, "same"),
        ({"digest": "d2"}, "different"),
        ({"digest": None}, "unknown"),
        ({"digest": None, "records": 999, "checked_records": 999}, "different"),
        ({"digest": None, "records": 1008, "checked_records": 320}, "unknown"),
        ({"digest": None, "records": 2000, "checked_records": 320}, "different"),
        ({"digest": None, "records": 320, "checked_records": 320, "is_endless": True}, "unknown"),
    ],
)
def test_a_loader_that_delivered_other_data_is_named(xbench_compare, change, data):
    def run(**proof):
        made = one_case(C("mine/f"), datasets={})
        whole = {"agreement": "reference", "records": 1000, "checked_records": 1000, "batch_size": 16}
        made.lines[0] = replace(made.lines[0], **whole | proof)
        return made

    status, text, document, markdown = xbench_compare(run(), run(**change), 10)
    assert status == 0 and document["entries"][0]["data"] == data
    for printed in (text, markdown):
        assert ("mine/f delivered other data" in printed) == (data == "different")
        assert ("but 1 entry delivered other data" in printed) == (data == "different")
        assert ("can't be told whether mine/f" in printed) == (data == "unknown")


def test_markdown_has_the_answer_first_and_folds_what_did_not_change(xbench_compare):
    old, new = one_case(C("a/same"), C("a/<b>|x")), one_case(C("a/same"), C("a/<b>|x", 500))
    markdown = xbench_compare(old, new, 10)[3]
    in_view, folded = markdown.split("<details>")
    assert in_view.startswith("**Failed: 1 entry is more than 10% slower.**")
    assert r"| a/&lt;b&gt;\|x | too slow |" in in_view and "<b>" not in markdown
    assert "a/same" in folded and "a/same" not in in_view


def test_no_form_holds_anything_private(xbench_compare):
    broken = C("a/y", status="failed", reason="ValueError: can't parse 'Jane Doe' (at t.py, line 4: parse(row))")
    old, new = one_case(C("a/x"), C("a/y")), one_case(C("a/x"), broken)
    new.manifest.machines[0].variables["LD_PRELOAD"] = "/home/alice/secret/malloc.so"
    _, text, document, markdown = xbench_compare(old, new, 10)
    for page in (text, json.dumps(document), markdown):
        assert "alice" not in page and "Jane" not in page and "parse" not in page
        assert "malloc.so" in page and "ValueError" in page and "t.py" not in page


def test_entries_are_paired_by_their_hidden_arguments(xbench_compare):
    def run(rates):
        made = one_case(*(C(f"a/x root={root}", rate) for root, rate in rates.items()))
        entries = made.manifest.plan[0].entries
        for number, root in enumerate(rates):
            entries[number] = replace(entries[number], pipeline="x", arguments={"root": root})
        return made

    old = run({"/secret/a": 1000, "/secret/b": 2000})
    new = run({"/secret/c": 300, "/secret/b": 4000, "/secret/a": 1000})
    _, text, document, markdown = xbench_compare(old, new)
    found = {entry["entry"]: entry["outcome"] for entry in document["entries"]}
    assert found == {"a/x root=…1": "equivalent", "a/x root=…2": "faster", "a/x root=…3": "not_compared"}
    assert "secret" not in text + json.dumps(document) + markdown


@pytest.mark.parametrize(("digest", "changed"), [("1", []), ("2", ["a"])])
def test_an_edit_to_source_that_was_not_stored_shows_by_its_digest(digest, changed):
    old, new = one_case(C("a/x")), one_case(C("a/x"))
    old.manifest.backends[0] = replace(old.manifest.backends[0], source_digest="1")
    backend = new.manifest.backends[0]
    pipelines = [replace(backend.pipelines[0], source="", helpers=[])]
    new.manifest.backends[0] = replace(backend, pipelines=pipelines, helpers={}, source_digest=digest)
    assert compare(old, new).rows[0].changed_source == changed


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_stored_runs_compare(xbench_compare, name):
    run = folder.load(STORED / name)
    status, _, document, _ = xbench_compare(run, run, 10)
    assert status == 0
    assert {entry["ratio"] for entry in document["entries"]} == {1}
    xbench_compare(folder.load(STORED / "format-1"), run, 10)
