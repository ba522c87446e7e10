from support import measure

from xbench.proofs import epochs


def test_only_a_pipeline_that_rereads_is_repeated_but_all_are_ranked(tmp_path, monkeypatch):
    # Each ends its pass or notices, so none waits this long; but a busy machine must not cut one short.
    monkeypatch.setattr(epochs, "_PATIENCE_S", 60)
    run = measure(tmp_path, "subtle.py", pipelines="rereads,caches_first_epoch,ignores_epochs")
    repeatable = {line.entry: line.repeatable for line in run.lines if line.kind == "proof"}
    assert repeatable == {"subtle/rereads": True, "subtle/caches_first_epoch": False, "subtle/ignores_epochs": False}
    assert set(run.summary["status"]) == {"ok"} and run.summary["records_per_s"].gt(0).all()
