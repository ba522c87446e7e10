import sys

import pytest

from xbench import XbenchError
from xbench.datasets import generate
from xbench.launch import assemble
from xbench.matrix import cases, entries
from xbench.results.model import BackendInfo, PipelineInfo
from xbench.scenarios.image import packing


def pipeline(scenario, name, label="stock", supports=(), standard=True):
    return PipelineInfo(scenario, name, label, list(supports), False, "", "", [], standard)


BACKENDS = [
    BackendInfo(
        "a",
        pipelines=[
            pipeline("db", "plain"),
            pipeline("db", "parallel", "tuned", ["workers", "shuffle"]),
            pipeline("db", "old", "classic"),
            pipeline("stream", "local"),
            pipeline("stream", "fast", "tuned"),
            pipeline("stream", "remote", supports=["placement"]),
        ],
    ),
    BackendInfo("b", status="unavailable", problem="pip install b"),
]


def drafts(own=(), cpus=4, **choices):
    found = cases.draft(assemble(choices), own, cpus)
    generate.check_limits([each.recipe for each in found if each.recipe])
    return found


def names(**choices):
    return [each.case.name for each in drafts(**choices)]


def plan(**choices):
    return entries.enter(drafts(**choices), BACKENDS, assemble(choices))


def entered(case):
    return {entry.name: entry.status for entry in case.entries}


def test_the_standard_cases():
    assert names(scenarios="csv,db") == [
        "csv dtype=float columns=64",
        "csv dtype=string columns=4",
        "db format=lmdb record_bytes=4096",
    ]


def test_images_and_parquet_are_shuffled_unless_that_is_turned_off():
    formats = packing.writable_formats()
    assert formats[:4] == ["folder", "tar", "tfrecord", "parquet"]
    assert names(scenarios="image") == [f"image format={name} shuffle=256" for name in formats]
    assert names(scenarios="parquet", preset="quick") == ["parquet table=clicks shuffle=4096"]
    assert names(own=[cases.Own("image", "mine")]) == ["image data=mine shuffle=256"]
    assert names(scenarios="image", set=["shuffle=0", "format=tar"]) == ["image format=tar"]


def test_array_record_needs_its_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "array_record", None)
    assert "array_record" not in packing.writable_formats()
    with pytest.raises(XbenchError, match="pip install array-record"):
        drafts(scenarios="image", set=["format=array_record"])


@pytest.mark.parametrize("cpus", [2, 16, 64])
@pytest.mark.parametrize("choices", [{}, {"preset": "publish"}, {"set": ["latency_ms=20"]}, {"set": ["ranks=3"]}])
def test_workers_may_use_every_cpu_and_each_has_a_file(cpus, choices):
    found = drafts(cpus=cpus, scenarios="csv,stream,image,parquet", **choices)
    for each in found:
        readers = max(each.workers) * each.case.ranks
        assert max(each.workers) >= cpus
        assert each.recipe.files >= readers
        assert each.recipe.records >= readers * each.case.batch_size
    assert [each.case.name for each in found] == names(scenarios="csv,stream,image,parquet", **choices)


def test_data_grows_only_past_eight_readers_and_never_against_a_setting():
    def shape(cpus, *settings):
        (one,) = drafts(cpus=cpus, scenarios="parquet", set=["table=clicks", *settings])
        assert one.case.settings["files"] == one.recipe.files
        return one.recipe.records, one.recipe.files

    assert [shape(2), shape(8), shape(64)] == [(2**15, 4), (2**15, 8), (2**18, 64)]
    assert [shape(64, "files=4"), shape(64, "records=10")] == [(2**18, 4), (10, 10)]
    (large,) = drafts(cpus=64, scenarios="db", set=["record_bytes=4MB"])
    assert large.recipe.records == 2048


def test_the_cases_of_a_sweep_read_the_same_data():
    warm, slow = drafts(scenarios="image", set=["format=tar", "latency_ms=0,20"])
    assert (warm.workers, slow.workers) == ([4], [4, 16])
    assert warm.recipe == slow.recipe


def test_a_kind_picks_among_the_cases_and_other_settings_multiply_them():
    assert names(scenarios="csv", set=["dtype=float", "columns=4,256"]) == [
        "csv dtype=float columns=4",
        "csv dtype=float columns=256",
    ]
    assert len(names(scenarios="csv", set=["columns=4,256"])) == 4


def test_a_bare_key_goes_to_the_scenarios_that_take_its_value():
    assert names(scenarios="stream,db", set=["format=text,minidb", "record_bytes=100", "db.record_bytes=100KiB"]) == [
        "stream format=text record_bytes=100",
        "db format=minidb record_bytes=102400",
    ]


def test_workers_are_swept_and_settings_demanded_only_of_those_that_name_them():
    (case,) = plan(scenarios="db", set=["workers=1,3", "shuffle=9"])
    assert entered(case) == {"a/plain": "unsupported", "a/parallel:1": "ok", "a/parallel:3": "ok", "b": "unavailable"}


def test_a_classic_pipeline_runs_when_it_is_named():
    assert list(entered(plan(scenarios="db", pipelines="a/*")[0])) == ["a/plain", "a/parallel:4"]
    assert list(entered(plan(scenarios="db", pipelines="a/old")[0])) == ["a/old"]


def test_the_cluster_case_has_the_tuned_local_pipelines_beside_it():
    local, _, cluster = plan(scenarios="stream")
    assert (list(entered(local)), list(entered(cluster))) == (["a/local", "a/fast", "b"], ["a/fast", "a/remote", "b"])


def test_there_is_no_cluster_case_without_a_pipeline_for_it():
    assert len(plan(scenarios="stream", pipelines="a/fast")) == 2
    (case,) = plan(scenarios="stream", pipelines="a/fast", set=["placement=cluster"])
    assert entered(case) == {"a/fast": "unsupported"}


def test_a_tpu_run_never_goes_on_with_local_pipelines_alone():
    with pytest.raises(XbenchError, match="--tpu needs"):
        plan(scenarios="stream", pipelines="a/fast", tpu="local")


def test_a_repeated_key_adds_values():
    assert len(names(scenarios="db", set=["batch_size=1", "batch_size=2"])) == 2


def test_publish_sweeps_and_has_a_control():
    found = plan(scenarios="db", preset="publish")
    assert [case.settings["batch_size"] for case in found] == [256, 64]
    assert [entry.workers for entry in found[0].entries if entry.pipeline == "parallel"] == [1, 2, 4, 1]
    assert found[0].entries[-1].control_of == "a/parallel:1"


def test_the_storage_preset_is_slow_on_any_data_and_adds_to_the_others():
    found = drafts(preset="storage")
    assert [each.case.scenario for each in found] == ["glob", "stream", "image", "image"]
    found += drafts(preset="storage", own=[cases.Own("image", "mine")])
    assert [each.case.latency_ms for each in found] == [50] * 5
    assert set(names(preset="standard,storage")) == {*names(), *names(preset="storage")}
    assert assemble({"preset": "standard,storage"}).asks_for_slow_storage
    with pytest.raises(XbenchError, match="--set latency_ms"):
        assemble({"preset": "storage", "loaders": "module:make"})


@pytest.mark.parametrize(("choices", "counts"), [({}, [2, 1]), ({"baseline": "grain/one"}, [2, 2])])
def test_a_grid_leaves_a_pipeline_out_unless_it_is_named(choices, counts):
    offered = [BackendInfo(name, pipelines=[pipeline("image", "one")]) for name in ("a", "grain")]
    choices = choices | {"preset": "storage"}
    assert [len(case.entries) for case in entries.enter(drafts(**choices), offered, assemble(choices))] == counts


def test_classic_asks_all_five_questions():
    assert {each.case.question for each in drafts(preset="classic")} == {1, 2, 3, 4, 5}


def test_classic_times_each_shape_of_table_in_batches_and_one_by_the_record():
    cases = [each.case.settings for each in drafts(preset="classic") if each.case.question == 2]
    assert [(each["dtype"], each["columns"], each["batch_size"]) for each in cases] == [
        *((kind, columns, 256) for kind in ("float", "string") for columns in (4, 64, 256)),
        ("float", 4, 1),
    ]


def test_datasets_with_one_name_get_a_case_each():
    assert names(own=[cases.Own("csv", "a.csv")] * 2) == ["csv data=a.csv (1)", "csv data=a.csv (2)"]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"set": ["bach_size=1"]}, "Did you mean 'batch_size'"),
        ({"set": ["format=lmbd"]}, "Did you mean 'lmdb'"),
        ({"set": ["batch_size=0"]}, "whole number of 1 or more"),
        ({"set": ["batch_size=1.5"]}, "whole number"),
        ({"set": ["step_ms=nan"]}, "number of 0 or more"),
        ({"set": ["deterministic=perhaps"]}, "true or false"),
        ({"set": ["columns=4"]}, "setting of csv"),
        ({"set": ["records=1e11"]}, "past the limit"),
        ({"set": ["record_bytes=1e10"]}, "past the limit"),
        ({"set": {"batch_size": range(1, 500), "shuffle": range(500)}}, "limit of 10,000 entries"),
        ({"pipelines": "a/plane"}, "Did you mean 'a/plain'"),
        ({"baseline": "a/plane"}, "Did you mean 'a/plain'"),
        ({"pipelines": "a/local"}, "None of the chosen pipelines"),
        ({"tpu": "local"}, "placement=cluster"),
    ],
)
def test_a_bad_plan_names_its_fault(choices, cause):
    with pytest.raises(XbenchError, match=cause):
        plan(scenarios="db", **choices)


def test_generated_datas_settings_do_not_go_with_a_users():
    with pytest.raises(XbenchError, match="--max-records"):
        drafts(own=[cases.Own("csv", "a.csv")], set=["records=5"])


@pytest.mark.parametrize(
    ("choices", "is_entered"),
    [
        ({}, False),
        ({"preset": "quick"}, False),
        ({"baseline": "a/plain"}, False),
        ({"preset": "publish"}, True),
        ({"preset": "classic"}, True),
        ({"pipelines": "a/*"}, True),
        ({"baseline": "a/beaten"}, True),
        ({"baseline": "a/beaten:4"}, True),
        ({"set": ["step_ms=5"]}, True),
    ],
)
def test_a_pipeline_that_is_not_standard_runs_only_when_asked_for(choices, is_entered):
    offered = [pipeline("db", "plain"), pipeline("db", "beaten", supports=["workers"], standard=False)]
    choices = choices | {"scenarios": "db"}
    case, *_ = entries.enter(drafts(**choices), [BackendInfo("a", pipelines=offered)], assemble(choices))
    assert any(entry.pipeline == "beaten" for entry in case.entries) == is_entered
