"""Finds out whether a pipeline reads its source again in each epoch of a pass.

It rules no entry out. But only one that does may stand for a long epoch by repeating a small dataset.
"""

import math
import time
from contextlib import closing

import numpy as np

from xbench.core.dataset import Dataset
from xbench.core.records import read_hashes
from xbench.datasets import generate
from xbench.proofs.rehearsal import miniature, overwrite
from xbench.proofs.stage import DataStage
from xbench.results.model import Entry
from xbench.site.process import TrialProcess
from xbench.trial.failures import Failure
from xbench.trial.pipeline import PipelineServer

# This is more than a pipeline keeps ready, besides its shuffle buffers and its `prefetch`.
_READ_AHEAD = 2**15
# A slow pipeline needs this long to deliver what it had read ahead, such as Grain's 500 images.
_PATIENCE_S = 8


def rereads(stage: DataStage, entry: Entry) -> bool:
    """Change a small dataset in the middle of a pass of many epochs, and tell whether the pipeline notices."""
    settings = stage.case.settings
    workers = entry.workers or 1
    kept = int(settings.get("shuffle", 0)) * workers
    kept += (int(settings.get("prefetch", 0)) + 64) * stage.case.batch_size
    with miniature(stage, entry, versions=2) as (small, (old, new)):
        # A cache fills during the first epoch, so each worker must be past its own before the data changes.
        lead_in = (workers + 1) * small.dataset.records
        repeats = math.ceil((lead_in + 2 * (_READ_AHEAD + kept)) / small.records)
        try:
            with closing(small.start(entry, repeats=repeats)) as trial:
                trial.call(PipelineServer.build)
                return _notices(trial, lead_in, old, new)
        except Failure as failure:
            if failure.ends_run:
                raise
            return False


def _notices(trial: TrialProcess[PipelineServer], lead_in: int, old: Dataset, new: Dataset) -> bool:
    old_hashes = read_hashes(old.hashes)
    first = trial.call(PipelineServer.next_hashes, lead_in)
    if first is None or len(first) < lead_in:
        return False
    if not np.isin(first, old_hashes).all():
        return False
    trial.freeze()
    overwrite(generate.folder_of(old), generate.folder_of(new))
    trial.thaw()

    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        later = trial.call(PipelineServer.next_hashes, old.records)
        # A record that is half old and half new may break its reader, which has then noticed too.
        if later is None or not np.isin(later, old_hashes).all():
            return True
        if not len(later):
            break
    return False
