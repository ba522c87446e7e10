"""Pipelines that deliver the right records from the wrong place, and one that differs only in doing it right."""

import tensorflow as tf

import xbench
from xbench_tensorflow.placement import data_service
from xbench_tensorflow.placement.cluster import start_cluster
from xbench_tensorflow.placement.feed import feed_from
from xbench_tensorflow.placement.jobs import data_server, graph_server
from xbench_tensorflow.placement.wire import to_batches, to_blocks

backend = xbench.Backend("misplaced")


class LocalFeed:
    def __init__(self, cluster, dataset):
        self.cluster, self.dataset, self.jobs = cluster, dataset, cluster.pids

    def __iter__(self):
        for batch in self.dataset:
            self.iterator_device = batch.backing_device
            yield batch


@backend.pipeline("stream", supports=["placement"])
def right(work):
    return data_service(work)


@backend.pipeline("stream", supports=["placement"])
def worker_reads(work):
    cluster = start_cluster(graph_server, None)
    return feed_from(cluster, lambda: tf.data.TextLineDataset(work.files).batch(work.batch_size), work)


@backend.pipeline("stream", supports=["placement"])
def consumer_reads(work):
    cluster = start_cluster(graph_server, None)
    return LocalFeed(cluster, tf.data.TextLineDataset(work.files).batch(work.batch_size))


@backend.pipeline("stream", supports=["placement"])
def local_iterator(work):
    cluster = start_cluster(data_server, None)
    files = tf.data.Dataset.from_tensor_slices(work.files)
    blocks = files.flat_map(lambda file: to_blocks(tf.data.TextLineDataset(file), work))
    served = tf.data.experimental.service.distribute("parallel_epochs", cluster.jobs["coordinator"].address)
    return LocalFeed(cluster, to_batches(blocks.apply(served), work))
