"""The loader must share no record with the one that --apart-from names, in any epoch."""

import numpy as np

from xbench.audit import identity, versions
from xbench.audit.epoch import Epoch, joined
from xbench.audit.outcome import Check, failed, passed, unknown
from xbench.audit.server import AuditServer
from xbench.audit.subject import Subject
from xbench.loaders.source import LoaderSource

_FIXES = {
    "tensorflow": "Split before `shuffle`, or give it a seed and `reshuffle_each_iteration=False`.",
    "": "Split the data once, with a fixed seed, before any shuffle.",
}


def check(subject: Subject) -> Check:
    other = subject.request.apart_from
    if other is None:
        return unknown("To check it, name the held-out loader with --apart-from.")
    # Two picks from one call, or two methods of one object, must get the same random split.
    is_one_call = _call_of(other) == _call_of(subject.request.loader)
    with subject.job(is_seeded=is_one_call or subject.is_seeded) as job:
        ours = [job.epoch(number, subject.limit)[0] for number in range(2)]
        job.call(AuditServer.switch_to, other)
        theirs = joined([job.epoch(number, subject.first_limit)[0] for number in range(2)])
    leaves = _naming_leaves(subject, theirs)
    if not leaves:
        return unknown("They have no steady leaf in common that tells records apart.")

    # A record that the data holds many times, such as an empty one, is no leak.
    own_ids = ours[0].ids(leaves)
    held_out = telling = np.unique(theirs.ids(leaves))
    if not subject.is_sampled and not subject.laps:
        telling = np.setdiff1d(held_out, own_ids[identity.is_repeat(own_ids)])
    together = joined(ours)
    is_shared = np.isin(together.ids(leaves), telling)
    if is_shared.any():
        if is_one_call and not _splits_alike(subject, ours[0], leaves):
            return unknown("Each call splits the data anew, whatever the seeds, and xbench makes a call for each.")
        shared = len(np.unique(together.ids(leaves)[is_shared]))
        finding = f"Over two epochs it delivers {shared:,} of the {len(held_out):,} held-out records"
        return failed(f"{finding}, from {together.place(int(is_shared.argmax()))} on. {subject.fix(_FIXES)}")
    if not together.is_whole or not theirs.is_whole:
        return unknown("They share no record in what was read, which was not all.")
    for leaf in leaves:
        if not versions.are_like_new_records(ours[0], theirs, leaf):
            doubt = f"No record is equal, but the two may transform {subject.named(leaf)} differently"
            return unknown(f"{doubt}, which would hide a shared one. Check them with one transform, or none.")
    return passed(f"Over two epochs it delivers none of the {len(held_out):,} held-out records.")


def _call_of(source: LoaderSource) -> tuple[str, str]:
    return source.place, source.functions[0].partition("[")[0].partition(".")[0]


def _splits_alike(subject: Subject, epoch: Epoch, leaves: list[str]) -> bool:
    (again,) = subject.read([0], is_seeded=True)
    return identity.novel(epoch, again.epochs[0], leaves) <= epoch.remainder or not epoch.is_whole


def _naming_leaves(subject: Subject, theirs: Epoch) -> list[str]:
    """Prefer contents and paths to a number, which may be each loader's own index."""
    leaves = [name for name in subject.key if name in theirs.leaves] if subject.has_ids else []
    contents = [name for name in leaves if theirs.leaves[name].values.shape[1] != 1]
    if identity.are_distinct(subject.rounds[0].ids(contents)):
        return contents
    if len(subject.leaves) > 1 and any(_is_index(theirs, name) for name in leaves):
        return []
    return leaves if identity.are_distinct(subject.rounds[0].ids(leaves)) else []


def _is_index(epoch: Epoch, leaf: str) -> bool:
    """Tell whether a leaf numbers the loader's own records from 0."""
    numbers = np.unique(epoch.leaves[leaf].values)
    counts_from_zero = len(numbers) > 1 and np.array_equal(numbers, np.arange(len(numbers)))
    return counts_from_zero and identity.are_distinct(epoch.ids([leaf]))
