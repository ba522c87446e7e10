"""Evidence that the coordinator read the bytes, and that the iterator lived on the worker."""

import re

from xbench import linux
from xbench.results.model import Placement
from xbench.runner.process import TrialProcess
from xbench.trial.messages import Failure, Goal

# Libraries read a little for themselves: /proc, time zones, modules loaded late.
_INCIDENTAL_BYTES = 2**14


def observe(trial: TrialProcess, records: int) -> Placement:
    """Over one more pass, when start-up's own reading is over."""
    jobs = {**trial.call("evidence")[0], "client": trial.pid}
    try:
        before = {job: linux.bytes_read(pid) for job, pid in jobs.items()}
        trial.call("time", Goal(records))
        read = {job: linux.bytes_read(pid) - before[job] for job, pid in jobs.items()}
    except OSError as error:
        raise Failure("failed", f"can't see what the cluster's processes read: {error.strerror}") from None
    return Placement(trial.call("evidence")[1], read)


def misplaced(evidence: Placement, size_bytes: int, tpu: str | None) -> str | None:
    for job, read in evidence.bytes_read.items():
        if job != "coordinator" and read > size_bytes / 2 + _INCIDENTAL_BYTES:
            return f"wrong placement: the {job} read {read:,} bytes itself, of a dataset of {size_bytes:,}"
    if (read := evidence.bytes_read.get("coordinator", 0)) < 0.9 * size_bytes:
        return f"wrong placement: the coordinator read only {read:,} of the dataset's {size_bytes:,} bytes"
    # With --tpu local this machine is the TPU's host, and TensorFlow calls its job localhost.
    if not re.search(r"/job:localhost" if tpu == "local" else r"/job:\w*worker", evidence.iterator_device):
        return f"wrong placement: the iterator lived on '{evidence.iterator_device}', not on the worker job"
    return None
