"""Pipelines that break."""

import multiprocessing
import os
import resource
import signal
import subprocess
import time

from reading import batches, records

import xbench

print("chatter at import")
backend = xbench.Backend("faults")


@backend.pipeline("db")
def kills_host(work):
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(60)


@backend.pipeline("db")
def prints(work):
    print("chatter in a pass")
    yield from batches(records(work), work)


@backend.pipeline("db")
def raises(work):
    raise ValueError("the [red]wheels[/red] came off")


@backend.pipeline("db")
def exits(work):
    raise SystemExit(3)


@backend.pipeline("db")
def hangs(work):
    time.sleep(600)


@backend.pipeline("db")
def killed(work):
    # Its worker would keep the line to the runner open, if it could.
    multiprocessing.get_context("fork").Process(target=time.sleep, args=[600]).start()
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    os.kill(os.getpid(), signal.SIGKILL)


@backend.pipeline("db")
def out_of_memory(work):
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    yield bytearray(2**33)


@backend.pipeline("db")
def lacks_a_library(work):
    import no_such_library  # noqa: F401


@backend.pipeline("db")
def dies_when_timed(work):
    for batch in batches(records(work), work):
        if os.path.getsize(os.environ["TRIALS"]) and '"round": 1' in open(os.environ["TRIALS"]).read():  # noqa: SIM115
            os.abort()
        yield batch
