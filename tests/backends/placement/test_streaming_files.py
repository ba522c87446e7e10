"""StreamingFilesDataset is private to TensorFlow, so these pin each way of calling it, across real processes."""

import pytest


def records_of(batches):
    return sorted(record for batch in batches for record in batch)


def test_files_as_a_dataset_or_as_a_pattern_of_each_type(host, shards, tmp_path):
    work, lines = shards("text")
    _, records = shards("tfrecord")
    shards("fixed")
    seen = host("stream_each_way", str(tmp_path), work, len(lines))
    assert records_of(seen["dataset"]) == records_of(seen["text"]) == sorted(lines)
    assert records_of(seen["tfrecord"]) == records_of(seen["fixed"]) == sorted(records)


def test_a_reader_made_from_a_generator(host, shards):
    work, lines = shards()
    assert records_of(host("stream_from_generator", work)) == sorted(lines)


@pytest.mark.parametrize(
    ("files", "filetype", "message"),
    [
        ("*.text", "parquet", r"Unexpected filetype. Received: parquet. Expected one of \['tfrecord'"),
        ("*.text", 3, "`filetype` should be a string or a callable. Received: 3"),
        (123, "text", "`files` should be a string or a `tf.data.Dataset` instance. Received: 123"),
    ],
)
def test_wrong_arguments_are_clear_errors(host, shards, files, filetype, message):
    with pytest.raises(ValueError, match=message):
        host("stream_with", files, filetype, shards()[0])


def test_a_pass_leaves_no_iterator_on_the_coordinator(host, shards):
    # Each one left would hold about ten threads.
    threads = host("threads_after_passes", "streaming_files", shards()[0], 8)
    assert threads[-1] - threads[0] < 30
