"""Loaders that write files in the working folder. Each takes 0.6 s over its first epoch."""

import ctypes
import glob
import itertools
import logging
import multiprocessing.shared_memory
import os
import time
from pathlib import Path

import numpy as np

BATCHES = 60
KEPT = []


def _batches(count=BATCHES):
    for index in itertools.islice(itertools.count(), count):
        time.sleep(0.01)
        yield np.arange(4 * index, 4 * index + 4)


def _append(index):
    time.sleep(0.01)
    with open("elsewhere/cache", "a") as file:
        print(index, file=file)
    return np.arange(4 * index, 4 * index + 4)


def holds_open():
    if os.path.exists("elsewhere/cache"):
        # A proof's clock starts after the first batch, so an epoch of one is never cut short.
        yield np.arange(4 * len(Path("elsewhere/cache").read_text().split()))
        return
    with open("elsewhere/cache", "w") as file:
        for batch in _batches():
            print(batch[0], file=file)
            yield batch


def rewrites():
    Path("elsewhere/cache").unlink(missing_ok=True)
    yield from map(_append, range(BATCHES))


def _in_a_worker(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        for index in range(BATCHES):
            yield pool.apply(_append, [index])


def forked():
    return _in_a_worker("fork")


def spawned():
    return _in_a_worker("spawn")


def shards_from_c():
    for index, batch in enumerate(_batches()):
        os.close(ctypes.CDLL(None).creat(f"shard-{index}".encode(), 0o600))
        yield batch


def never_closes():
    KEPT.append(open("elsewhere/cache", "w"))  # noqa: SIM115
    for batch in _batches():
        print(batch[0], file=KEPT[-1])
        yield batch


def endless():
    return map(_append, itertools.count())


def logs():
    logging.basicConfig(filename="progress.txt", level=logging.INFO, force=True)
    with open("loader.log", "w", buffering=1) as log, open("lock.mdb", "w"):
        for batch in _batches(None):
            logging.info("a batch")
            print("a batch", file=log)
            yield batch


def hangs():
    yield _append(0)
    time.sleep(600)


def shares_memory():
    import torch

    torch.multiprocessing.set_sharing_strategy("file_system")
    KEPT.append(torch.zeros(1000).share_memory_())
    KEPT.append(multiprocessing.shared_memory.SharedMemory(create=True, size=1000))
    shared = [*glob.glob(f"/dev/shm/torch_{os.getpid()}_*"), f"/dev/shm/{KEPT[-1].name}"]
    Path("shared.log").write_text("\n".join(shared))
    return _batches()


def steady():
    return np.arange(40).reshape(10, 4)


def split_at_random():
    return np.random.default_rng().permutation(4000)[:40].reshape(10, 4)
