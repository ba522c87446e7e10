"""A trial that imports its source anew, where a fork would inherit the wrong allocator or an unusable accelerator.

With `--tpu local`, it is the one process whose import may load libtpu.
"""

import multiprocessing
import os
import pickle
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from xbench.trial.accelerators import LOAD_LIBTPU
from xbench.trial.allocator import ARROWS_VARIABLE
from xbench.trial.counters import SharedCounters
from xbench.trial.server import Spec, serve
from xbench.trial.source import Source


def replace_process(source: Source, spec: Spec, channel: int, page: int) -> NoReturn:
    """Turn a host's fork into a fresh interpreter, which keeps its id, session and CPUs."""
    request = Path(spec.scratch, "request")
    request.write_bytes(pickle.dumps((source, spec)))
    if spec.job.needs_fresh_import:
        os.environ.pop(LOAD_LIBTPU, None)
    if source.retains_memory and not spec.retains_memory:
        os.environ.pop(ARROWS_VARIABLE, None)
    for descriptor in (channel, page):
        os.set_inheritable(descriptor, True)
    os.execv(sys.executable, [sys.executable, "-P", "-m", __name__, str(request), str(channel), str(page)])


def main(request: str, channel: str, page: str) -> None:
    os.set_inheritable(int(channel), False)
    source, spec = pickle.loads(Path(request).read_bytes())
    if source.is_built_in():
        multiprocessing.set_start_method("fork")
    loaded, _ = source.load()
    serve(loaded, spec, Connection(int(channel)), SharedCounters(int(page)))


if __name__ == "__main__":
    main(*sys.argv[1:])
