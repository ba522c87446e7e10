"""The process that py-spy watches: it builds a loader, and iterates it for a while."""

import os
import pickle
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from xbench.core import linux
from xbench.loaders.finishing import FinishingEpochs
from xbench.loaders.source import LoaderSource
from xbench.trial import accelerators
from xbench.trial.counters import SharedCounters
from xbench.trial.writes import Writes


@dataclass(frozen=True)
class Request:
    source: LoaderSource
    function: str
    arguments: dict[str, Any]
    seconds: float
    timeout: float
    scratch: str


def build_loader(request: Request) -> FinishingEpochs:
    writes = Writes("profile", request.scratch, os.getsid(0), linux.file_clock())
    writes.watch(request.source.directory)
    writes.audit(unfinished=[])
    make = partial(request.source.function(request.function, request.arguments), **request.arguments)
    return FinishingEpochs(make, writes, SharedCounters(linux.shared_page()), request.timeout)


def main(request: Request) -> None:
    linux.die_with_parent()
    accelerators.share_gpus()
    epochs = build_loader(request)
    deadline = None
    while True:
        for _ in epochs:
            if deadline is None:
                deadline = time.monotonic() + request.seconds
            if time.monotonic() > deadline:
                epochs.finish()
                os._exit(0)


if __name__ == "__main__":
    main(pickle.loads(Path(sys.argv[1]).read_bytes()))
