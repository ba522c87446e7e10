"""Loaders that do the same work for each record, at different times."""

import time
from itertools import islice

import xbench
from xbench.calibration.pipelines import read

backend = xbench.Backend("uneven")
BATCHES_IN_A_BURST = 16


def work_on(batches):
    until = time.process_time() + 0.5 * len(batches) / BATCHES_IN_A_BURST
    while time.process_time() < until:
        pass


def in_groups(work, size):
    source = read(work)
    while batches := list(islice(source, size)):
        work_on(batches)
        yield from batches


@backend.pipeline("stream", supports=["epochs"])
def even(work):
    yield from in_groups(work, 1)


@backend.pipeline("stream", supports=["epochs"])
def bursts(work):
    yield from in_groups(work, BATCHES_IN_A_BURST)


@backend.pipeline("stream")
def bursts_without_epochs(work):
    yield from in_groups(work, BATCHES_IN_A_BURST)


@backend.pipeline("stream")
def all_first(work):
    yield from in_groups(work, None)
