import socket
from dataclasses import replace
from pathlib import Path

import pytest

from xbench import Feature, Unsupported

pytestmark = pytest.mark.parametrize("pipeline", ["streaming_files", "data_service"])


def records_of(seen):
    return [record for batch in seen["batches"] for record in batch]


@pytest.mark.parametrize(("format", "compression"), [("text", "gzip"), ("tfrecord", None), ("fixed", "gzip")])
def test_every_record_arrives_once_in_full_batches(host, shards, pipeline, format, compression):
    work, records = shards(format, compression)
    seen = host("one_pass", pipeline, work)
    assert sorted(records_of(seen)) == sorted(records)
    assert [len(batch) for batch in seen["batches"]] == [8] * 18 + [4]


def test_examples_are_parsed_for_each_epoch(host, shards, pipeline):
    features = (Feature("index", "int64"), Feature("name", "bytes"))
    work, _ = shards("example", counts=(11, 2), size=0, features=features, epochs=2)
    batches = host("one_pass", pipeline, work)["batches"]
    rows = [(name, row[0]) for numbers, (names,) in batches for row, name in zip(numbers, names, strict=True)]
    once = [(b"a %d %d" % (shard, index), index) for shard, count in enumerate((11, 2)) for index in range(count)]
    assert sorted(rows) == sorted(once * 2)


def test_each_pass_reads_anew_on_the_coordinator_in_the_same_order(host, shards, pipeline):
    work, old = shards("fixed", size=10_000)
    changed, new = shards("fixed", size=10_000, tag=b"b")
    contents = [Path(file).read_bytes() for file in changed.files]
    first, second, printed = host("changing_passes", pipeline, work, contents)
    assert sorted(records_of(first)) == sorted(old)
    assert sorted(records_of(second)) == sorted(new)
    assert [record[1:] for record in records_of(first)] == [record[1:] for record in records_of(second)]

    size = sum(map(len, contents))
    assert len(set(second["pids"].values())) == 3
    assert second["read"]["coordinator"] >= size
    assert second["read"]["worker"] < size / 10
    assert second["read"]["client"] < size / 10
    assert second["device"].startswith("/job:worker/")
    assert "Traceback" not in printed


def test_empty_lines_are_not_taken_for_the_end_and_a_web_proxy_is_not_used(host, shards, pipeline):
    work, _ = shards(counts=(0,), batch_size=1)
    Path(work.files[0]).write_bytes(b"\n" * 5 + b"last\n")
    seen = host("one_pass", pipeline, work, {"grpc_proxy": "http://127.0.0.1:1", "no_proxy": ""})
    assert records_of(seen) == [b""] * 5 + [b"last"]


def test_a_damaged_shard_is_an_error_and_not_an_early_end(host, shards, pipeline):
    work, _ = shards("tfrecord")
    damaged = Path(work.files[-1])
    damaged.write_bytes(damaged.read_bytes()[:-1] + b"?")
    with pytest.raises(RuntimeError, match=r"(?s)DataLossError.*corrupted record"):
        host("one_pass", pipeline, work)


def test_an_unknown_file_type_is_refused(host, shards, pipeline):
    work, _ = shards()
    with pytest.raises(Unsupported, match="no reader for the file type 'parquet'; it streams text, tfrecord"):
        host("one_pass", pipeline, replace(work, format="parquet"))


def test_the_servers_are_unreachable_from_outside_their_network(host, shards, pipeline):
    host.start("hold_open", pipeline, shards()[0])
    ports = host.receive()
    try:
        assert len(ports) >= 2
        for port in ports:
            # Holding the port here shows that no server has it, and keeps the call away from any other program.
            with socket.socket() as outside:
                outside.bind(("127.0.0.1", port))
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection(("127.0.0.1", port))
    finally:
        host.send("done")
        host.receive()
