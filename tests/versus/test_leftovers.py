"""What a loader's trials leave behind when they are cut short."""

from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from support import wait_until

from xbench.core import linux
from xbench.loaders import reader
from xbench.loaders import stage as stages
from xbench.loaders.naming import sources_of
from xbench.loaders.server import LoaderServer
from xbench.loaders.sketch import Tolerance
from xbench.results.model import Case, Entry
from xbench.site.hosts import Host
from xbench.site.options import Options
from xbench.site.process import TrialProcess
from xbench.site.stage import Resources
from xbench.trial.counters import RECORDS
from xbench.versus import proof

WRITERS = Path(__file__).with_name("loaders") / "writers.py"
TOLERANCE = Tolerance(1e-4, 1e-5)
TERMS = proof.Terms(TOLERANCE, [], [])
BATCHES = 60


@pytest.fixture
def cache(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "elsewhere" / "cache"


@contextmanager
def stage_in(folder, timeout=60, proof_records=160):
    """Yield a stage whose proofs read for a tenth of a second, or to the end if `proof_records` is None."""
    [source] = sources_of([f"={WRITERS}:holds_open"], str(folder))
    options = Options(None, timeout, 0)
    with open(folder / "host.log", "ab", buffering=0) as log:
        host = Host(source, linux.usable_cpus(), log, options)
        with closing(host):
            assert host.ready().status == "ok"
            case = Case(name="own", scenario="own", settings={}, entries=[], proof_records=proof_records)
            yield stages.LoaderStage(case, Resources({"writers": host}, host.cpus, options))


def entry(function, batch_size=None):
    return Entry(
        name=function, backend="writers", pipeline=function, label=function, workers=None, batch_size=batch_size
    )


def prove(stage, function):
    return proof.prove(stage, entry(function), None, TERMS)


def cut_short(stage, function, batch_size=None):
    """Start a trial, and leave it in the middle of a call that has taken a batch."""
    trial = stage.start(entry(function, batch_size))
    trial.call(LoaderServer.build)
    trial.ask(LoaderServer.read, reader.Request(Path(trial.spec.scratch, "reading"), TOLERANCE, 100, epochs=1))
    wait_until(lambda: trial.counters.cells[RECORDS])
    return trial


def lines(path):
    return len(path.read_text().split())


def test_a_proof_lets_a_cache_be_finished_and_then_reads_it(tmp_path, cache):
    with stage_in(tmp_path) as stage:
        found = prove(stage, "holds_open")
    assert lines(cache) == BATCHES
    assert (found.status, found.records, found.is_endless) == ("ok", 4 * BATCHES, False)


@pytest.mark.parametrize("function", ["holds_open", "rewrites", "forked", "spawned", "never_closes", "shards_from_c"])
def test_a_frozen_trial_finishes_its_files_when_it_is_closed(tmp_path, cache, function, caplog):
    with stage_in(tmp_path) as stage:
        trial = cut_short(stage, function)
        trial.freeze()
        trial.close()
    if function == "shards_from_c":
        assert len(list(tmp_path.glob("shard-*"))) == BATCHES
    else:
        assert lines(cache) == BATCHES
    assert not caplog.text


def test_a_timed_trial_finishes_the_files_that_its_proof_wrote(tmp_path, cache):
    with stage_in(tmp_path) as stage:
        cut_short(stage, "rewrites").close()
        cut_short(stage, "rewrites", batch_size=4).close()
    assert lines(cache) == BATCHES


def test_an_endless_writer_is_refused_and_nobody_reads_what_it_left(tmp_path, cache, caplog):
    with stage_in(tmp_path, timeout=3) as stage:
        writer = prove(stage, "endless")
        reader = prove(stage, "holds_open")
    assert (writer.status, reader.status) == ("failed", "failed")
    assert str(cache) in writer.reason and str(cache) in caplog.text
    assert "still writing cache." in writer.public_reason and str(tmp_path) not in writer.public_reason
    assert "elsewhere/cache was left unfinished" in reader.reason
    assert lines(cache)


def test_logs_and_locks_are_not_waited_for(tmp_path, caplog):
    with stage_in(tmp_path) as stage:
        assert prove(stage, "logs").status == "ok"
    assert not caplog.text


def test_ctrl_c_names_the_file_without_waiting(tmp_path, cache, caplog, monkeypatch):
    monkeypatch.setattr(TrialProcess, "_let_it_finish", lambda _: pytest.fail("it waited"))
    with stage_in(tmp_path) as stage, pytest.raises(KeyboardInterrupt), closing(cut_short(stage, "hangs")):
        raise KeyboardInterrupt
    assert str(cache) in caplog.text


def test_a_writer_that_hangs_has_its_file_named(tmp_path, cache, caplog):
    with stage_in(tmp_path, timeout=3) as stage:
        assert prove(stage, "hangs").status == "timeout"
    assert str(cache) in caplog.text


def test_a_frozen_trial_leaves_nothing_in_shared_memory(tmp_path):
    with stage_in(tmp_path) as stage:
        trial = cut_short(stage, "shares_memory")
        shared = [Path(line) for line in (tmp_path / "shared.log").read_text().split()]
        assert [path.exists() for path in shared] == [True, True]
        trial.freeze()
        trial.close()
    assert not any(path.exists() for path in shared)


def test_a_proof_has_a_digest_only_if_a_new_process_gives_the_same(tmp_path):
    with stage_in(tmp_path, proof_records=None) as stage:
        assert prove(stage, "steady").digest
        assert prove(stage, "split_at_random").digest is None
