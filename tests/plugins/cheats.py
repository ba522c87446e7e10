"""Pipelines that deliver the wrong thing, or the right thing in the wrong way."""

import itertools
import mmap
import random

import lmdb
import numpy as np
from reading import Again, batches, records

import xbench

backend = xbench.Backend("cheats")
pipeline = backend.pipeline("db", supports=["shuffle", "deterministic", "epochs", "ranks"])


@pipeline
def honest(work):
    pairs = records(work)[work.rank :: work.ranks] * work.epochs
    if work.shuffle:
        random.Random(work.seed).shuffle(pairs)
    yield from batches(pairs, work)


@pipeline
def plain(work):
    yield from batches(records(work), work)


@pipeline
def unseeded(work):
    pairs = records(work)
    yield from batches([pairs[index] for index in np.random.permutation(len(pairs))], work)


@pipeline
def shuffles_batches(work):
    yield from reversed(list(batches(records(work), work)))


@pipeline
def drops(work):
    pairs = records(work)
    yield from batches(pairs[:6] + pairs[7:], work)


@pipeline
def repeats(work):
    pairs = records(work)
    yield from batches([*pairs, pairs[2]], work)


@pipeline
def alters(work):
    pairs = records(work)
    pairs[4] = pairs[4][0], pairs[4][1] + b"\0"
    yield from batches(pairs, work)


@pipeline
def swaps_values(work):
    pairs = records(work)
    pairs[:2] = (pairs[0][0], pairs[1][1]), (pairs[1][0], pairs[0][1])
    yield from batches(pairs, work)


@pipeline
def strips_nuls(work):
    for keys, values in batches(records(work), work):
        yield keys, np.array(values)


@pipeline
def drops_last(work):
    yield from (batch for batch in batches(records(work), work) if len(batch[0]) == work.batch_size)


@backend.pipeline("db", supports=["workers"])
def unsharded(work):
    yield from batches(records(work) * work.workers, work)


@pipeline
def endless(work):
    yield from batches(itertools.cycle(records(work)), work)


@pipeline
def one_big_batch(work):
    yield tuple(zip(*records(work), strict=True))


@pipeline
def small_batches(work):
    yield from (([key], [value]) for key, value in records(work))


@pipeline
def handles(work):
    with lmdb.open(work.path, readonly=True, lock=False) as env, env.begin(buffers=True) as txn:
        yield from batches(txn.cursor(), work)


@backend.pipeline("stream")
def views(work):
    for path in work.files:
        with open(path, "rb") as file:
            table = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
        table = table.reshape(-1, work.record_bytes)
        yield from (table[start : start + work.batch_size] for start in range(0, len(table), work.batch_size))


@pipeline
def preloads(work):
    return list(batches(records(work), work))


kept = {}


@pipeline
def caches(work):
    if work.path not in kept:
        kept[work.path] = records(work)
    yield from batches(kept[work.path], work)


@pipeline
def tires(work):
    passes = itertools.count()
    return Again(lambda: batches(records(work)[next(passes) > 1 :], work))


@pipeline
def one_shot(work):
    return batches(records(work), work)


class Rewinding:
    def __init__(self, work):
        self.work = work

    def __iter__(self):
        self.batches = batches(records(self.work), self.work)
        return self

    def __next__(self):
        return next(self.batches)


class Spent(Rewinding):
    def __iter__(self):
        return self if hasattr(self, "batches") else super().__iter__()


@pipeline
def rewinds(work):
    return Rewinding(work)


@pipeline
def never_rewinds(work):
    return Spent(work)


@pipeline
def writes(work):
    with lmdb.open(work.path, writemap=True, map_size=2**26) as env, env.begin() as txn:
        yield from batches(txn.cursor(), work)


@pipeline
def declines(work):
    raise xbench.Unsupported("not today")
