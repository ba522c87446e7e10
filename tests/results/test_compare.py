from dataclasses import replace

import pytest
import typer
from report.made_up import Contest, make_run, one_case
from report.made_up import Contestant as C

from xbench import XbenchError
from xbench.cli.compare import compare as command
from xbench.results import folder
from xbench.results.compare import compare


@pytest.fixture
def xbench_compare(tmp_path, capsys):
    """Runs the command on two stored runs; gives its exit status and all that it printed."""

    def call(old, new, percent=None):
        for name, run in (("old", old), ("new", new)):
            (tmp_path / name).mkdir(exist_ok=True)
            folder.write_manifest(tmp_path / name, run.manifest)
            folder.rewrite_trials(tmp_path / name, run.lines)
        status = 0
        try:
            command(tmp_path / "old", tmp_path / "new", percent)
        except typer.Exit as stop:
            status = stop.exit_code
        return status, "".join(capsys.readouterr())

    return call


def test_entries_are_matched_by_name_and_judged_new_over_old():
    old = one_case(C("a/x"), C("a/y"), C("a/z"), C("a/gone"))
    new = one_case(C("a/z", 2000), C("a/y", 500), C("a/x"), C("a/added"), rounds=8, draw=2)
    found = compare(old, new)
    assert {c.entry: c.verdict for c in found.changes} == {"a/x": "equivalent", "a/y": "slower", "a/z": "faster"}
    assert found.changes[1].ratio.low < 0.5 < found.changes[1].ratio.high
    assert {u.entry: u.reason for u in found.unmatched} == {
        "a/gone": "was ok, is absent",
        "a/added": "was absent, is ok",
    }
    assert not found.broken


def test_rounds_of_separate_runs_are_not_paired():
    # The same draws in both, which pairing would cancel to an interval of no width.
    ratio = compare(one_case(C("a/x", noise=0.2)), one_case(C("a/x", noise=0.2))).changes[0].ratio
    assert ratio.low < 0.9 and ratio.high > 1.1


def test_cases_with_other_data_or_settings_are_not_compared():
    old = make_run([Contest(name, [C("a/x")]) for name in ("csv", "db", "glob")])
    new = make_run([Contest("csv", [C("a/x")]), Contest("db", [C("a/x")], {"batch_size": 1})])
    new.manifest.datasets["csv"] = replace(new.manifest.datasets["csv"], digest="d2")
    found = compare(old, new)
    assert not found.changes
    assert [u.reason for u in found.unmatched] == [
        "its data differs",
        "batch_size was 256, is 1",
        "only in the old run",
    ]


def test_what_differs_is_shown_with_the_warning_on_drift(xbench_compare):
    old, new = one_case(C("a/x")), one_case(C("a/x", 500))
    old.manifest.backends[0].versions["numpy"], new.manifest.backends[0].versions["numpy"] = "1.26", "2.1"
    new.manifest.machines[0] = replace(new.manifest.machines[0], cpu="Other CPU")
    new = replace(new, lines=[replace(trial, method="solo") for trial in new.lines])
    status, text = xbench_compare(old, new)
    lines = [line.split() for line in text.splitlines()]
    assert ["a:", "numpy", "1.26", "2.1"] in lines and ["csv:", "method", "turns", "solo"] in lines
    assert "Other CPU" in text and "Separate runs drift" in text and "1 slower" in text
    assert status == 0


@pytest.mark.parametrize(
    ("now", "status", "said"),
    [
        (C("a/x", 800), 1, "Regression: csv, a/x measured"),
        (C("a/x", 930), 0, "No entry was shown to be more than 10% slower"),
        (C("a/x", 2000), 0, "No entry was shown"),
        (C("a/x", 700, noise=0.9), 0, "Not counted"),
        (C("a/x", status="wrong"), 1, "was ok, is wrong"),
    ],
)
def test_the_check_fails_on_a_shown_regression_only(xbench_compare, now, status, said):
    result = xbench_compare(one_case(C("a/x"), C("b/y")), one_case(now, C("b/y")), 10)
    assert result[0] == status and said in result[1]


def test_a_check_that_could_never_fail_is_an_error(xbench_compare):
    with pytest.raises(XbenchError, match="--rounds 5"):
        xbench_compare(one_case(C("a/x"), rounds=1), one_case(C("a/x", 10)), 10)
    with pytest.raises(XbenchError, match="no ranked entry in common"):
        xbench_compare(one_case(C("a/x")), one_case(C("b/y")), 10)
    with pytest.raises(XbenchError, match="percentage"):
        xbench_compare(one_case(C("a/x")), one_case(C("a/x")), 100)
