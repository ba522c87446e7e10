"""Loaders that need no framework."""

import itertools
import time

import numpy as np
from numbers_of import rows


def batches(size=20, records=200):
    return [rows(start, min(start + size, records)) for start in range(0, records, size)]


def generator(size=25):
    yield from batches(size)


def one_shot():
    held = np.ones(25_000_000, np.float32)
    return (batch for batch in batches() if held[0])


def endless():
    return itertools.cycle(batches())


def short():
    return batches(records=150)


def broken():
    for batch in batches():
        yield batch[7]


def sleepy(workers=1):
    for batch in batches():
        time.sleep(0.01 / min(workers, 2))
        yield batch


def hot():
    for batch in batches():
        sum(range(300_000))
        yield batch


def noisy():
    return [[features + np.random.normal(0, 0.01, features.shape), labels] for features, labels in batches()]


def sleepy_lists():
    return map(list, sleepy())


def make_step():
    def step(batch):
        batch.pop(1)
        time.sleep(0.01)

    return step


def make_broken_step():
    return lambda batch: batch.backward()
