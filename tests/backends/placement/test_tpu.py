"""All of the TPU's route that can run without one."""

import pytest

from xbench import XbenchError

both = pytest.mark.parametrize("pipeline", ["streaming_files", "data_service"])


def assert_refused(answer, cause):
    message, left_running, urls_opened = answer
    assert message.startswith("--tpu ")
    assert cause in message
    assert not left_running
    assert not urls_opened


@pytest.mark.parametrize(
    "address",
    [
        "",
        "my-tpu",
        "127.0.0.1:8470",
        "grpc://127.0.0.1",
        "grpc://127.0.0.1:0",
        "grpc://127.0.0.1:70000",
        "grpc://127.0.0.1:8470\n",
        "grpc://127.0.0.1:1,grpc://127.0.0.1:2",
        "grpc://[::1]:8470",
    ],
)
def test_anything_but_an_address_is_refused(host, shards, address):
    assert_refused(host("refusal", "data_service", shards(tpu=address)[0]), "Pass grpc://HOST:PORT, or 'local'")


@both
def test_local_without_a_tpu(host, shards, pipeline):
    assert_refused(host("refusal", pipeline, shards(tpu="local")[0]), "finds no TPU there, only CPU")


@both
def test_a_tensorflow_server_without_a_tpu(host, shards, pipeline):
    assert_refused(host("refusal", pipeline, shards()[0], "cpu"), "finds no TPU there, only CPU")


@pytest.mark.parametrize(
    ("listener", "cause"), [("nothing", "nothing answers there"), ("silence", "no TensorFlow server answers there")]
)
def test_an_address_without_tensorflow(host, shards, listener, cause):
    assert_refused(host("refusal", "streaming_files", shards()[0], listener), cause)


def test_a_failed_initialisation(host):
    with pytest.raises(XbenchError, match="--tpu local: the TPU didn't initialise"):
        host("initialise_without_hardware")


@both
@pytest.mark.parametrize(("remote", "job"), [(True, "worker"), (False, "localhost")])
def test_a_strategy_deals_each_record_to_one_core(host, shards, pipeline, remote, job):
    # 19 batches leave two of the three cores without one in the last step.
    work, records = shards("tfrecord", size=10_000)
    first, second, calls, cores_in_a_step = host("on_logical_cpus", pipeline, work, remote)
    assert calls[:2] == ["initialise", "strategy"]
    if pipeline == "streaming_files":
        assert ("spawned with TPU_LOAD_LIBRARY=0" in calls) == (not remote)
    assert cores_in_a_step == {3}
    for seen in first, second:
        assert sorted(record for batch in seen["batches"] for record in batch) == sorted(records)
        assert seen["device"].startswith(f"/job:{job}/")
    assert set(second["read"]) == {"coordinator", "client"}
    assert second["read"]["coordinator"] >= sum(map(len, records)) > 10 * second["read"]["client"]
