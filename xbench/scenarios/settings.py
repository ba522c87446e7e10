"""Settings: what `--set` can change, and the ones that scenarios share."""

import math
import re
from dataclasses import dataclass

from xbench import limits
from xbench.errors import XbenchError, unknown
from xbench.results.model import Value

Settings = dict[str, Value]

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "kib": 2**10, "mib": 2**20}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Setting:
    """Its values have the type of its default. With None they are whole numbers, and the default depends on others."""

    name: str
    default: Value | None
    about: str
    choices: tuple[str, ...] = ()
    least: int = 1
    most: int = 10**12
    # It describes generated data, and so means nothing for a user's.
    shapes_data: bool = False

    def parse(self, given: object) -> Value:
        text = str(given).strip().lower()
        if self.choices:
            if text not in self.choices:
                raise unknown(self.name, str(given), self.choices)
            return text
        if isinstance(self.default, bool):
            if text not in _TRUTHS:
                raise XbenchError(f"{self.name} must be true or false, not '{given}'.")
            return _TRUTHS[text]
        number, whole = self._number(text), not isinstance(self.default, float)
        if number > self.most:
            raise XbenchError(f"{self.name}={given} is past the limit of {self.most:,}.")
        if not number >= self.least or (whole and not number.is_integer()):
            raise XbenchError(f"{self.name} must be a {'whole ' * whole}number of {self.least} or more, not '{given}'.")
        return int(number) if whole else number

    def _number(self, text: str) -> float:
        sized = re.fullmatch(r"([\d.]+) ?([km]i?b|b)", text) if self.name.endswith("_bytes") else None
        try:
            return float(sized[1]) * _UNITS[sized[2]] if sized else float(text)
        except ValueError:
            return math.nan


def spell(value: Value) -> str:
    """As `--set` takes it."""
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def record_bytes(default: int, about: str) -> Setting:
    return Setting("record_bytes", default, about, most=limits.RECORD_BYTES // 2, shapes_data=True)


def files(default: int, about: str) -> Setting:
    return Setting("files", default, about, most=limits.GENERATED_FILES, shapes_data=True)


def common(batch_size: int = 256) -> tuple[Setting, ...]:
    return (
        Setting("batch_size", batch_size, "records in a batch", most=10**8),
        Setting("workers", None, "threads or processes, where a pipeline has them; the CPUs, up to 8", most=1024),
        Setting("cache", "warm", "cold evicts the data from the page cache before each pass", ("warm", "cold")),
        Setting("step_ms", 0.0, "a simulated training step after each batch", least=0, most=3_600_000),
    )


OF_RECORDS = (
    Setting("records", None, "records to generate; it depends on their size", shapes_data=True),
    Setting("epochs", 1, "times that a pass delivers each record", most=100_000),
    Setting("shuffle", 0, "records in the shuffle buffer; 0 for none", least=0),
    Setting("deterministic", False, "true demands the same order in every trial; false allows sloppy interleaving"),
    Setting("ranks", 1, "processes that read at once, each its own shard", most=1024),
)
