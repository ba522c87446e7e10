"""The kinds of work. A new one is a module here, a line below, and its name in `plugin.SCENARIOS`."""

from typing import Any

from xbench.scenarios import csv, db, glob, stream
from xbench.scenarios.base import Scenario

SCENARIOS: dict[str, Scenario[Any]] = {
    "glob": glob.Glob(),
    "csv": csv.Csv(),
    "stream": stream.Stream(),
    "db": db.Db(),
}
