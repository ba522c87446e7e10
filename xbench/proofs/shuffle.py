"""Proof that a pipeline which was asked to shuffle does so."""

import numpy as np

from xbench.proofs.candidate import Candidate
from xbench.proofs.finding import Fault, Finding
from xbench.records import read_in_chunks
from xbench.site.stage import Stage

_SAMPLE = 2**16


def prove(candidate: Candidate) -> Finding | None:
    shuffle = int(candidate.case.settings.get("shuffle", 0))
    if shuffle <= 1:
        return None
    for site, one_pass in zip(candidate.sites, candidate.passes(), strict=True):
        if site.run(_in_file_order, candidate.case, one_pass.hashes):
            return Finding(Fault.NOT_SHUFFLED, f"the records came in file order, though shuffle={shuffle}")
    return None


def _in_file_order(stage: Stage, delivered_path: str) -> bool:
    """Whether nearly all of a pass's first records directly follow the one before them in the dataset.

    A shuffle buffer of any size breaks at least half of those links, where interleaving whole batches breaks few.
    """
    delivered = np.fromfile(delivered_path, np.uint64, _SAMPLE)
    if not len(delivered):
        return False
    known, slots = np.unique(delivered, return_inverse=True)
    places = np.zeros(len(known), np.int64)
    copies = np.zeros(len(known), np.int64)
    for start, chunk in read_in_chunks(stage.dataset.hashes):
        found = np.minimum(np.searchsorted(known, chunk), len(known) - 1)
        hits = np.flatnonzero(known[found] == chunk)
        places[found[hits]] = start + hits
        np.add.at(copies, found[hits], 1)
    # A record that the dataset holds twice has no one place.
    sure = copies[slots] == 1
    steps = np.diff(places[slots])[sure[1:] & sure[:-1]]
    # Fewer could stay in order by chance. A rank may take every n-th record.
    return len(steps) >= 30 and bool(np.isin(steps, (1, stage.case.ranks)).mean() > 0.85)
