"""Takes a lock at import, as TensorFlow's TPU build does, and notes each import and each build. It opens no port."""

import fcntl
import json
import os

import xbench
from xbench.formats import shards

backend = xbench.Backend("stand_in")
holder = None
if os.environ.get("TPU_LOAD_LIBRARY") != "0":
    tpu = os.open(os.environ["NOTES"], os.O_RDONLY)
    fcntl.flock(tpu, fcntl.LOCK_EX | fcntl.LOCK_NB)
    holder = os.getpid()


def note(event):
    facts = {"event": event, "pid": os.getpid(), "holder": holder, "network": os.readlink("/proc/self/ns/net")}
    with open(os.environ["NOTES"], "a") as file:
        print(json.dumps(facts), file=file)


class Feed:
    """Its data is too small for the proof of placement to mind that it is its own coordinator."""

    iterator_device = "/job:localhost/device:CPU:0"

    def __init__(self, work):
        self.work = work
        self.jobs = {"coordinator": os.getpid()}

    def __iter__(self):
        return shards.batches(self.work)


@backend.pipeline("stream", supports=["placement"])
def on_tpu(work):
    note("on_tpu")
    return Feed(work)


@backend.pipeline("stream")
def local(work):
    note("local")
    return Feed(work)


note("import")
