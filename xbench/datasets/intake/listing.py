"""A folder or pattern whose file names are the records."""

import glob
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from xxhash import xxh3_128

from xbench.datasets import cache
from xbench.datasets.intake import options, sources
from xbench.datasets.model import Dataset, DataSpec
from xbench.errors import XbenchError
from xbench.formats import tree
from xbench.formats.batching import batched
from xbench.records import Hashes, Ledger, hash_blobs
from xbench.scenarios.glob.workload import GlobWorkload


def take_in(spec: DataSpec) -> Dataset:
    if spec.max_records is not None:
        raise XbenchError("--max-records can't shorten a listing. Give a narrower pattern.")
    name = sources.base_name(spec.path)
    options.check_fit(spec, spec.format or "glob", name)
    root, pattern = _split(spec.path)

    workload = GlobWorkload(root=root, pattern=pattern, matches_folders=tree.matches_folders(root, pattern))

    def listed() -> Iterator[Hashes]:
        for names in batched(map(os.fsencode, tree.matches(root, pattern)), 2**14):
            yield hash_blobs(names)

    def build(folder: Path) -> Dataset:
        with Ledger(folder / "hashes") as ledger:
            for hashes in listed():
                ledger.add(hashes)
        if not ledger.records:
            raise sources.no_match(os.path.join(spec.path, pattern) if os.path.isdir(spec.path) else spec.path)
        return Dataset("glob", "tree", name, workload, [], 0, ledger.records, ledger.digest, str(ledger.path))

    # Only listing a tree tells whether it has changed.
    state = xxh3_128()
    for hashes in listed():
        state.update(hashes.tobytes())
    return cache.fetch(["listing", asdict(workload), name, state.hexdigest()], build)


def _split(path: str) -> tuple[str, str]:
    if os.path.isdir(path):
        return sources.absolute(path), "**/*"
    root, pattern = sources.split_pattern(path)
    return root, glob.escape(pattern) if os.path.lexists(path) else pattern
