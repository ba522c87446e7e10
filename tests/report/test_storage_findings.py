"""What reports say of slow storage."""

import pytest
from report.made_up import Contest, Contestant, make_run, one_case, views

from xbench.launch import assemble
from xbench.matrix import cases
from xbench.report.layout import charts

TRAFFIC = {"requests_per_record": 1.0, "read_bytes_per_record": 1e5, "build_read_bytes": 0, "emulator_cores": 0.1}


def entry(name, rate, **timed):
    return Contestant(name, rate, timed=TRAFFIC | timed)


def sweep(tar_rates, **timed):
    folder = [entry("torch/a:4", 100), entry("torch/a:16", 400), entry("grain/b", 50)]
    tar = [entry(name, rate, **timed) for name, rate in tar_rates.items()]
    contests = [Contest("image format=folder latency_ms=20", folder), Contest("image format=tar latency_ms=20", tar)]
    return [" ".join(view.advice) for view in views(make_run(contests))]


def test_a_sweep_advises_a_format_and_a_number_of_workers():
    for_folder, for_tar = sweep({"torch/a:4": 1200, "torch/a:16": 1210, "grain/b": 1000})
    assert "use 16 workers for torch/a" in for_folder and "workers=16,32" in for_folder and "gains" not in for_folder
    assert "At 20 ms, format=tar gains 3.0" in for_tar and "most to grain/b" in for_tar and "use 4 workers" in for_tar


def test_no_gain_is_claimed_from_a_tie_or_from_the_emulators_limit():
    assert "has no verdict" in sweep({"torch/a:4": 408})[1]
    held_back = sweep({"torch/a:4": 1200, "torch/a:16": 1210}, emulator_cores=0.9)[1]
    assert "has no verdict" in held_back and "workers" not in held_back


def test_the_emulator_is_the_limit_only_if_the_bandwidth_is_not():
    def run_with(name, **timed):
        return one_case(entry("a/a", 1000), entry("b/b", 500, emulator_cores=0.8, **timed), name=name)

    for name in ("csv latency_ms=1", "glob latency_ms=1"):
        run = run_with(name)
        assert list(run.summary["verdict"]) == ["baseline", "inconclusive"]
        assert "the storage emulator itself was the limit for b/b" in run.recommendation
        assert "Raise latency_ms" in run.cautions[0]
    assert list(run_with("csv bandwidth=1GB", bandwidth_used=0.97).summary["verdict"]) == ["baseline", "slower"]


def test_an_entry_that_read_everything_in_its_build_gets_no_verdict_and_a_remedy_of_its_own():
    eager = entry("b/eager", 10**6, read_bytes_per_record=0, build_read_bytes=10**8)
    run = one_case(entry("a/a", 1000), eager, entry("c/c", 2000, emulator_cores=0.8), name="csv latency_ms=20")
    assert "no verdict, since b/eager read no bytes" in run.recommendation
    of_storage = [caution for caution in run.cautions if "stated storage" in caution]
    (about_eager,) = [caution for caution in of_storage if "b/eager" in caution]
    assert len(of_storage) == 2 and "while it is built" in about_eager


@pytest.mark.parametrize(
    ("in_pass", "in_build", "is_doubted"), [(5e4, 1e12, True), (5e4, 0, False), (1e5, 1e12, False)]
)
def test_a_loader_that_preloads_part_of_its_data_gets_no_verdict(in_pass, in_build, is_doubted):
    timed = TRAFFIC | {"read_bytes_per_record": in_pass, "build_read_bytes": in_build}
    early = Contestant("b/early", 2000, timed=timed, proof={"agreement": "records"})
    run = one_case(entry("a/a", 1000), early, name="csv latency_ms=20")
    assert ("only 50% of a rival's bytes" in run.recommendation) == is_doubted
    assert ("inconclusive" in list(run.summary["verdict"])) == is_doubted


def test_the_charts_over_the_latency_come_first():
    names = [f"image format={stored} latency_ms={latency}" for stored in ("folder", "tar") for latency in (5, 20)]
    run = make_run([Contest(name, [entry("torch/a", 100)]) for name in names])
    curves = charts.setting_curves([view.standings for view in views(run)])
    assert ["latency" in curve.name for curve in curves] == [True, True, False, False]


def test_with_a_latency_the_workers_are_swept_past_the_cpus_unless_they_were_chosen():
    def workers(**settings):
        return [draft.workers for draft in cases.draft(assemble({"scenarios": "db", "set": settings}), [], cpus=2)]

    assert workers(latency_ms=[0, 20], bandwidth="8.2MB") == [[2], [4, 16]]
    assert workers(latency_ms=20, workers=3) == [[3]]
