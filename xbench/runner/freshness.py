"""The check that a pipeline reads its source in every pass: a small dataset changes in place under it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from xbench.datasets import generate
from xbench.datasets.model import Dataset
from xbench.results.model import Entry
from xbench.runner import judge
from xbench.runner.stage import Stage
from xbench.scenarios import SCENARIOS
from xbench.trial.messages import Failure

STALE = "holds the data in memory"
WRITES = "writes to the data that it reads"
_RECORDS = 600
_WHERE = "on a small generated dataset"


def check(stage: Stage, entry: Entry) -> None:
    """Raises a `Failure` for a pipeline that delivers values which the files no longer hold."""
    scenario, settings = SCENARIOS[stage.case.scenario], stage.case.settings
    records = max(8, min(stage.dataset.records, _RECORDS, 32 * int(settings["batch_size"])))
    recipe = scenario.miniature(stage.dataset.workload, records)
    with tempfile.TemporaryDirectory(dir=stage.hosts[entry.host].revive(), ignore_cleanup_errors=True) as folder:
        versions = [generate.write(stage.case.scenario, recipe, Path(folder, str(seed)), seed) for seed in range(3)]
        small = replace(stage, dataset=versions[0], case=replace(stage.case, settings=settings | {"ranks": 1}))
        with closing(small.start(entry)) as trial:
            try:
                with _unwritten(versions[0].files):
                    trial.call("build")
                for number in (1, 2):
                    _overwrite(Path(folder, "0", "data"), Path(folder, str(number), "data"))
                    with _unwritten(versions[0].files):
                        trial.call("prove", small.records, (), False)
                    if problem := _problem(Path(trial.spec.scratch, "hashes"), versions[: number + 1], small, entry):
                        break
            except Failure as failure:
                reason = failure.reason if failure.ends_run else f"{_WHERE}: {failure.reason}"
                raise Failure(failure.status, reason, failure.ends_run) from None
    if problem:
        raise problem


@contextmanager
def _unwritten(files: list[str]) -> Iterator[None]:
    def state() -> list[tuple[int, int]]:
        return [((stat := os.stat(file)).st_size, stat.st_mtime_ns) for file in files if os.path.exists(file)]

    before = state()
    try:
        yield
    finally:
        if state() != before:
            raise Failure("failed", f"it {WRITES}; open the data read-only")


def _problem(hashes: Path, versions: list[Dataset], stage: Stage, entry: Entry) -> Failure | None:
    delivered = np.fromfile(hashes, np.uint64)
    *older, present = (np.fromfile(version.hashes, np.uint64) for version in versions)
    epochs = stage.records // len(present)
    if np.array_equal(np.sort(delivered), np.sort(np.tile(present, epochs))):
        return None
    if (np.isin(delivered, np.concatenate(older)) & ~np.isin(delivered, present)).any():
        since = "it was built" if len(older) == 1 else "its first pass"
        return Failure(
            "unsupported",
            f"{STALE}: it delivered stale values from a file that had changed since {since}. "
            "A pipeline must read its source in every pass, with no preloading or cache",
        )
    return Failure("wrong", f"{_WHERE}: {judge.explain(present, delivered, epochs, entry.workers or 1, 1)}")


def _overwrite(live: Path, new: Path) -> None:
    """In place, so that open files and mappings see it, and with the old times, so that no cache is tipped off."""
    names = {path.relative_to(new) for path in new.rglob("*") if path.is_file()}
    for path in list(live.rglob("*")):
        if path.is_file() and path.relative_to(live) not in names:
            path.unlink()
    for name in names:
        (live / name).open("ab").close()
        before = (live / name).stat()
        with (live / name).open("r+b") as file:
            file.truncate(file.write((new / name).read_bytes()))
        os.utime(live / name, ns=(before.st_atime_ns, before.st_mtime_ns))
