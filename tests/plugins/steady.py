"""Two sound pipelines that never wait, each with an idle worker process."""

import functools
import multiprocessing
import os
import time

from reading import batches, records

import xbench

backend = xbench.Backend("steady")


@functools.cache
def start_worker():
    multiprocessing.get_context("fork").Process(target=time.sleep, args=[600]).start()


@backend.pipeline("db", supports=["ranks"])
def one(work):
    start_worker()
    for batch in batches(records(work)[work.rank :: work.ranks], work):
        sum(range(50_000))
        yield batch


@backend.pipeline("db")
def other(work):
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and "XBENCH_MACHINE" in os.environ:
        raise RuntimeError("inherited Dask's allocator setting")
    yield from one(work)
