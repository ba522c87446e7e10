"""A run, as `xbench.run` and `xbench.load` give it."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path

import pandas as pd

from xbench.results.measured import rate
from xbench.results.model import Manifest, Trial
from xbench.results.summary import storable, summarise


@dataclass(frozen=True, repr=False)
class Run:
    """`path`, `summary` and `trials` are public."""

    path: Path
    manifest: Manifest
    lines: list[Trial]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each entry."""
        return summarise(self.manifest, self.lines)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each finished trial."""
        rows = [storable(asdict(trial)) | {"records_per_s": rate(trial)} for trial in self.lines]
        stored_columns = [field.name for field in fields(Trial)]
        return pd.DataFrame(rows, columns=[*stored_columns, "records_per_s"])

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"
