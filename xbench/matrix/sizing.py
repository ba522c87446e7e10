"""Sizes generated data for its readers, so that none of them idles for want of a part to read."""

from collections.abc import Container
from typing import Any

from xbench.core.settings import Settings
from xbench.scenarios.base import Scenario

# A scenario's usual number of records is enough for this many readers.
_USUAL_READERS = 8
# Data of large records grows no further than this.
_MOST_GROWN_BYTES = 2**31


def for_readers(
    scenario: Scenario[Any], settings: Settings, given: Container[str], scale: float, readers: int
) -> Settings:
    """Return the settings with a file for each reader, and records to fill them. Those that were `given` stay."""
    # A listing has no records to divide, and its tree is the very thing measured.
    if "epochs" not in settings:
        return settings
    sized = dict(settings)
    usual = scenario.recipe(settings, scale)
    records = usual.records
    growth = min(readers / _USUAL_READERS, _MOST_GROWN_BYTES / max(1, usual.size_bytes()))
    if growth > 1 and "records" not in given:
        records = int(records * growth)
        sized["records"] = records
    if "files" in settings and "files" not in given:
        sized["files"] = max(int(settings["files"]), min(readers, records))
    return sized
