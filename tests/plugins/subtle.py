"""Pipelines whose faults show only in their order, on large data, or in a later epoch."""

import random

from reading import batches, records

import xbench

backend = xbench.Backend("subtle")
pipeline = backend.pipeline("db", supports=["shuffle", "deterministic", "epochs"])

# More than a slice or a rehearsal holds.
LARGE = 1000


def scan(work):
    """As lazily as a real reader: the store is read again for each batch."""
    for start in range(0, len(records(work)), work.batch_size):
        yield from records(work)[start : start + work.batch_size]


@pipeline
def rereads(work):
    for _ in range(work.epochs):
        yield from batches(scan(work), work)


@pipeline
def caches_first_epoch(work):
    cache = []
    for batch in batches(scan(work), work):
        cache.append(batch)
        yield batch
    for _ in range(work.epochs - 1):
        yield from cache


@pipeline
def ignores_epochs(work):
    yield from batches(scan(work), work)


@pipeline
def permutes(work):
    pairs = records(work)
    random.Random(work.seed).shuffle(pairs)
    yield from batches(pairs, work)


@pipeline
def reverses_rows(work):
    for keys, values in batches(records(work), work):
        yield keys[::-1], values[::-1]


@pipeline
def shuffles_rows(work):
    rng = random.Random(work.seed)
    for keys, values in batches(records(work), work):
        yield from batches(rng.sample(list(zip(keys, values, strict=True)), len(keys)), work)


@pipeline
def shuffles_tail(work):
    pairs = records(work)
    yield from batches(pairs[:-20] + random.SystemRandom().sample(pairs[-20:], 20), work)


def spoilt_if_large(work, place, spoil):
    pairs = records(work)
    if len(pairs) > LARGE:
        pairs[place] = spoil(pairs)
    return batches(pairs, work)


@pipeline
def repeats_if_large(work):
    yield from spoilt_if_large(work, 9, lambda pairs: pairs[2])


@pipeline
def invents_if_large(work):
    yield from spoilt_if_large(work, 9, lambda pairs: (b"foreign", b""))


@pipeline
def invents_late(work):
    yield from spoilt_if_large(work, LARGE, lambda pairs: (b"foreign", b""))


@pipeline
def empty(work):
    yield from ()


def lines(files, work):
    found = []
    for path in files:
        with open(path, "rb") as file:
            found += file.read().split(b"\n")[:-1]
    for start in range(0, len(found), work.batch_size):
        yield found[start : start + work.batch_size]


@backend.pipeline("stream", supports=["deterministic"])
def listed_files(work):
    yield from lines(work.files, work)


@backend.pipeline("stream", supports=["deterministic"])
def set_of_files(work):
    yield from lines(set(work.files), work)
