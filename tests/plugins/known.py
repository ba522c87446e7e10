"""Pipelines whose use of memory, CPU and time is known."""

import mmap
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

from reading import Again, batches, records

import xbench

backend = xbench.Backend("known")
fork = multiprocessing.get_context("fork")


@backend.pipeline("db")
def light(work):
    yield from batches(records(work), work)


def hold(ready):
    ballast = b"x" * 300 * 2**20
    ready.set()
    time.sleep(600)
    return ballast


@backend.pipeline("db")
def heavy_worker(work):
    ready = fork.Event()
    fork.Process(target=hold, args=[ready]).start()
    ready.wait()
    return Again(lambda: light(work))


def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


@backend.pipeline("db")
def busy_workers(work):
    """Two workers each use 0.2 s of CPU in a pass."""
    pool = fork.Pool(2)

    def one_pass():
        pool.map(burn, [0.2, 0.2], chunksize=1)
        yield from light(work)

    return Again(one_pass)


def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as fresh:
        fresh.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(pages):
            fresh[page * mmap.PAGESIZE] = 1


@backend.pipeline("db")
def faulting(work):
    """It touches 2,000 fresh pages in a pass, and its worker 3,000."""
    pool = fork.Pool(1)

    def one_pass():
        touch(2000)
        pool.apply(touch, [3000])
        yield from light(work)

    return Again(one_pass)


@backend.pipeline("db")
def loads_slowly(work):
    """10 ms for each batch."""
    for batch in light(work):
        time.sleep(0.01)
        yield batch


@backend.pipeline("db")
def prefetches(work):
    with ThreadPoolExecutor(1) as thread:
        source = loads_slowly(work)
        ahead = thread.submit(next, source, None)
        while batch := ahead.result():
            ahead = thread.submit(next, source, None)
            yield batch


@backend.pipeline("db")
def crawls(work):
    for batch in light(work):
        time.sleep(0.3)
        yield batch


@backend.pipeline("db", solo=True)
def unfreezable(work):
    yield from light(work)
