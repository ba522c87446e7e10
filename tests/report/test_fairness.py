"""Each entry is called what it is, and a ratio between unequal kinds of work says so."""

from dataclasses import replace

import numpy as np
import pytest
from report.made_up import Contest, make_run, one_case, standard_contests, views
from report.test_opening import exact, headline

from xbench.core.batches import Batches
from xbench.export.choosing import choose
from xbench.matrix.findings import advice
from xbench.report.layout.charts import overview_chart
from xbench.report.render.drawing import svg

STRINGS = {"containers": "tensorflow tensors, string tensors"}
ARROW = {"containers": "torch tensors, Arrow arrays"}


def test_a_plain_pipeline_is_a_baseline_and_is_never_called_stock():
    run = one_case(exact("torch/a", 4000, "tuned"), exact("torch/b", 2000, "plain"), exact("grain/c", 1000))
    (tip,) = advice.by_framework(views(run))["torch"]
    assert tip.reason == "2.00× (2.00× to 2.00×) as fast as the plain torch/b (no guide)"
    assert "or plain ones where there is no guide (torch), torch is the fastest: 2.00×" in headline(run)[1]


def test_a_raw_cursor_is_the_advice_for_the_frameworks_that_it_is_shown_to_beat():
    entries = exact("caffe2/raw:2", 2000, "tuned"), exact("torch/a", 1990), exact("grain/b", 1000)
    (said,) = views(one_case(*entries))[0].advice
    assert said.startswith("In place of grain, you can use caffe2/raw:2, xbench's own reader in 2 threads, with no fr")
    assert not views(one_case(*entries, rounds=2))[0].advice


@pytest.mark.parametrize(("utilisation", "is_advised"), [(0.5, True), (0.91, False)])
def test_a_raw_cursor_is_advised_for_a_step_only_if_the_framework_starves_it(utilisation, is_advised):
    entries = exact("caffe2/raw", 2000, utilisation=1), exact("torch/a", 1000, utilisation=utilisation)
    assert bool(views(one_case(*entries, settings={"step_ms": 5}))[0].advice) == is_advised


def test_unlike_forms_are_named_beside_the_ratio_and_tensors_of_numbers_are_alike():
    (view,) = views(one_case(exact("torch/a", 2000, proof=ARROW), exact("tensorflow/b", 1000, proof=STRINGS)))
    assert view.answer.endswith("ends as Arrow arrays with torch, but as string tensors with tensorflow.")
    assert view.marked_title == "float CSV†"
    numbers = [exact(f"{name}/a", 1000, proof={"containers": f"{name} tensors"}) for name in ("torch", "tensorflow")]
    assert "equal" not in views(one_case(*numbers))[0].answer


def test_a_gain_within_a_framework_names_unlike_forms_too():
    run = one_case(exact("torch/a", 2000, "tuned", proof=ARROW), exact("torch/b", 1000))
    (tip,) = advice.by_framework(views(run))["torch"]
    assert tip.reason.endswith("(unequal work: Arrow arrays against Python lists)")


def test_a_format_that_tensorflow_reads_through_python_is_named_beside_the_ratio():
    run = one_case(exact("torch/a", 2000), exact("tensorflow/b", 1000), name="image")
    run.manifest.datasets["image"] = replace(run.manifest.datasets["image"], format="array_record")
    assert "reads this format through Python" in run.recommendation


def test_the_proof_tells_an_array_of_text_from_one_of_numbers():
    form = Batches(None)
    form.array(np.zeros(2))
    form.array(np.array([b"a"], object))
    assert list(form.containers) == ["NumPy arrays", "NumPy arrays of text or objects"]


def test_only_a_case_on_slow_storage_has_a_latency_in_its_title():
    entries = [exact("torch/a", 1000)]
    run = make_run([Contest("image format=tar", entries), Contest("image format=tar latency_ms=20", entries)])
    assert [view.title for view in views(run)] == ["images in tar", "images in tar at 20 ms latency"]
    assert [choose(run.manifest, "torch/a", words)[0].latency_ms for words in ("image tar", "tar 20")] == [0, 20]


def test_the_overview_of_a_whole_run_names_every_bar():
    every_view = views(make_run(standard_contests()))
    (chart,) = overview_chart(every_view)
    assert svg(chart).count(">tensorflow<") == len(every_view)


def test_the_headline_of_a_mixed_run_keeps_the_advice_on_slow_storage_without_that_on_raw_cursors():
    contests = [Contest(name, [exact("torch/a", 1000)]) for name in ("csv", "db", "image format=folder latency_ms=20")]
    contests.append(Contest("image format=tar latency_ms=20", [exact("torch/a", 3000), exact("caffe2/b", 9000)]))
    text = " ".join(headline(make_run(contests)))
    assert "format=tar gains 3.00×" in text and "In place of" not in text
