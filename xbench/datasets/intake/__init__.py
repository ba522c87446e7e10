"""Taking in a user's data: find out what it is, check all of it once, and clean a copy if need be."""

from dataclasses import asdict
from pathlib import Path

from xbench.datasets import cache
from xbench.datasets.intake import databases, detect, listing, options, sources, streams, tables
from xbench.datasets.intake.job import Job, Meter
from xbench.datasets.model import Dataset, DataSpec, Progress, no_progress
from xbench.errors import XbenchError

__all__ = ["take_in"]

_READERS = {"csv": tables.take_in, "stream": streams.take_in, "db": databases.take_in}


def take_in(spec: DataSpec, progress: Progress = no_progress) -> Dataset:
    """The dataset that `spec` describes, cached until its files or options change. Bad input raises XbenchError."""
    spec = options.checked(spec)
    if spec.scenario == "glob":
        return listing.take_in(spec)
    found = sources.find(spec.path)
    state = found.fingerprint()

    def build(folder: Path) -> Dataset:
        data = detect.identify(found, spec)
        options.check_fit(spec, data.format, found.name)
        meter = Meter(progress, sum(source.size for source in data.sources))
        job = Job(spec, found.name, data.format, data.sources, folder, meter, data.notes)
        dataset = _READERS[options.SCENARIOS[data.format]](job)
        if found.fingerprint() != state:
            raise XbenchError(f"{found.name} changed while it was being read. Try again once nothing writes to it.")
        return dataset

    return cache.fetch(["intake", asdict(spec) | {"path": found.name}, state], build)
