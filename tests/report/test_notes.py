import pytest
from report.made_up import Contest, make_run, one_case
from report.made_up import Contestant as C

from xbench.report.findings import notes
from xbench.report.findings.standings import Standings


def said(note, run):
    return " ".join(note(Standings(run, run.manifest.plan[0])))


def test_idle_and_crowded_workers_are_named():
    run = one_case(C("a/one:1"), C("a/busy:2", cores=1.9), C("a/idle:2", cores=1, noise=0), C("a/many:4", cores=1))
    assert said(notes.use_of_workers, run) == (
        "The workers of a/many:4 outnumber the 2 CPUs. "
        "The workers of a/idle:2 mostly sit idle: at most 1.00 cores were in use."
    )


def test_workers_that_wait_for_a_step_are_not_idle():
    assert not said(notes.use_of_workers, one_case(C("a/x:2", cores=0.1), settings={"step_ms": 20}))


@pytest.mark.parametrize(
    ("ranks", "machine", "is_crowded"), [(2, "local", True), (2, "m + n", False), (3, "m + n", True)]
)
def test_ranks_on_one_machine_share_its_cpus(ranks, machine, is_crowded):
    run = make_run([Contest("db", [C("a/x:2", cores=2 * ranks)], {"ranks": ranks}, machine)])
    assert ("outnumber" in said(notes.use_of_workers, run)) == is_crowded


def test_the_leaders_mixing_stands_beside_the_range():
    entries = C("a/x", 2000, proof={"mixing": 0.1}), C("b/y", proof={"mixing": 0.9})
    text = said(notes.mixing, one_case(*entries, settings={"shuffle": 100}))
    assert text.endswith("from 0.10 (a/x) to 0.90 (b/y); a/x has 0.10.")
    assert not said(notes.mixing, one_case(*entries))
