import pytest
from report.made_up import Contest, make_run, one_case, views
from report.made_up import Contestant as C


def remarks(run):
    return " ".join(views(run)[0].remarks)


def cautions(run):
    return " ".join(run.cautions)


def test_idle_and_crowded_workers_are_named():
    idle = C("a/idle:2", cores=1, noise=0, timed={"other_load": 0.0})
    run = one_case(C("a/one:1"), C("a/busy:2", cores=1.9, timed={"other_load": 0.0}), idle, C("a/many:4", cores=1))
    assert remarks(run) == (
        "The workers of a/many:4 outnumber the 2 CPUs. "
        "The workers of a/idle:2 mostly sit idle: at most 1.00 cores were in use."
    )


def test_workers_that_other_programs_starve_are_not_idle():
    assert not remarks(one_case(C("a/x:2", cores=0.6, timed={"other_load": 1.4})))
    assert not remarks(one_case(C("a/x:2", cores=0.6, timed={"other_load": None})))


@pytest.mark.parametrize(("epochs", "cautioned"), [(1, False), (3, True)])
def test_epochs_that_come_from_memory_get_a_caution(epochs, cautioned):
    entries = C("a/list", 9000, proof={"repeatable": False}), C("a/reads", proof={"repeatable": True})
    text = cautions(one_case(*entries, settings={"epochs": epochs}))
    assert ("later epochs of a/list seem to come from memory" in text) == cautioned


def test_workers_that_wait_for_a_step_are_not_idle():
    waiting = C("a/x:2", cores=0.1, timed={"other_load": 0.0})
    assert not remarks(one_case(waiting, settings={"step_ms": 20}))


@pytest.mark.parametrize(
    ("ranks", "machine", "is_crowded"), [(2, "local", True), (2, "m + n", False), (3, "m + n", True)]
)
def test_ranks_on_one_machine_share_its_cpus(ranks, machine, is_crowded):
    run = make_run([Contest("db", [C("a/x:2", cores=2 * ranks)], {"ranks": ranks}, machine)])
    assert ("outnumber" in remarks(run)) == is_crowded


@pytest.mark.parametrize(("mixing", "cautioned"), [(0.2, True), (0.7, False)])
def test_a_leader_that_shuffles_far_less_gets_a_caution(mixing, cautioned):
    entries = C("a/x", 2000, proof={"mixing": mixing}), C("b/y", proof={"mixing": 0.9})
    assert ("a/x shuffles far less" in cautions(one_case(*entries, settings={"shuffle": 100}))) == cautioned
