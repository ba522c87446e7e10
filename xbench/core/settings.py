"""Settings: what `--set` can change, and the ones that scenarios share."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from xbench.core import limits
from xbench.core.errors import XbenchError, unknown
from xbench.core.words import size

Value = bool | int | float | str
Settings = dict[str, Value]

_UNITS = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Role(Enum):
    """What a setting changes, and so what it asks of a pipeline."""

    # The setting shapes generated data, and means nothing for a user's.
    DATA = auto()
    # The setting holds for every pipeline.
    CONDITION = auto()
    # The setting changes the work. Away from its default, only pipelines that name it in `supports` can run.
    DEMAND = auto()
    # The setting tunes the pipelines that name it in `supports`. The others run as usual.
    KNOB = auto()


@dataclass(frozen=True)
class Setting:
    """A setting's values have the type of its default. A default of None is a whole number that depends on others."""

    name: str
    default: Value | None
    about: str
    role: Role = Role.CONDITION
    choices: tuple[str, ...] = ()
    least: int = 1
    most: int = 10**12
    # Its values are bytes, and may have a unit.
    is_size: bool = False

    def parse(self, given: object) -> Value:
        text = str(given).strip().lower()
        if self.choices:
            if text not in self.choices:
                raise unknown(self.name, str(given), self.choices)
            return text
        if isinstance(self.default, bool):
            if text not in _BOOLEANS:
                raise XbenchError(f"{self.name} must be true or false, not '{given}'.")
            return _BOOLEANS[text]

        number = self._number(text)
        if number > self.most:
            raise XbenchError(f"{self.name}={given} is past the limit of {self.most:,}.")
        if isinstance(self.default, float):
            if number >= self.least:
                return number
            raise XbenchError(f"{self.name} must be a number of {self.least} or more, not '{given}'.")
        if number == self.default or (number >= self.least and number.is_integer()):
            return int(number)
        if self.is_size:
            raise XbenchError(f"{self.name} must be a size of {size(self.least)} or more, as in 4MB, not '{given}'.")
        raise XbenchError(f"{self.name} must be a whole number of {self.least} or more, not '{given}'.")

    def _number(self, text: str) -> float:
        """Read a number, with its unit if it is a size. Return NaN for any other text."""
        unit = 1
        with_unit = re.fullmatch(r"([\d.]+) ?([kmg]i?b|b)(/s)?", text)
        if with_unit and self.is_size:
            text = with_unit[1]
            unit = _UNITS[with_unit[2]]
        try:
            # In floats, 8.2 times a million is no whole number.
            return float(Decimal(text) * unit)
        except ArithmeticError:
            return math.nan


def spell(value: Value) -> str:
    """Write a value as `--set` takes it."""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower()


def record_bytes(default: int, about: str) -> Setting:
    return Setting("record_bytes", default, about, Role.DATA, most=limits.RECORD_BYTES // 2, is_size=True)


def files(default: int, about: str) -> Setting:
    return Setting("files", default, about, Role.DATA, most=limits.GENERATED_FILES)


# Either of these, away from 0, puts the data on slow storage.
SLOW_STORAGE = (
    Setting("latency_ms", 0.0, "the wait for each request to the data's storage", least=0, most=10_000),
    Setting("bandwidth", 0, "the storage's bytes a second, as in 100MB; 0 for no limit", least=10**4, is_size=True),
)


def common(batch_size: int = 256) -> tuple[Setting, ...]:
    """Return the settings that every scenario has."""
    return (
        Setting("batch_size", batch_size, "records in a batch", most=10**8),
        Setting("workers", None, "threads or processes, where a pipeline has them; one a CPU", Role.KNOB, most=1024),
        Setting("cache", "warm", "cold evicts the data from the page cache before each pass", choices=("warm", "cold")),
        *SLOW_STORAGE,
        Setting("allocator", "retain", "retain has glibc keep freed memory for reuse", choices=("retain", "system")),
        Setting("step_ms", 0.0, "a simulated training step after each batch", least=0, most=3_600_000),
    )


# A scenario has these settings if its workload is a `RecordWorkload`.
OF_RECORDS = (
    Setting("records", None, "records to generate; it depends on their size", Role.DATA),
    Setting("epochs", 1, "times that a pass delivers each record", Role.DEMAND, most=100_000),
    Setting("shuffle", 0, "records in the shuffle buffer; 0 for none", Role.DEMAND, least=0),
    Setting(
        "deterministic",
        False,
        "true demands the same order in every trial; false allows sloppy interleaving",
        Role.DEMAND,
    ),
    Setting(
        "prefetch",
        0,
        "batches that a pipeline may keep ready; 0 leaves that to each pipeline",
        Role.KNOB,
        least=0,
        most=100_000,
    ),
    Setting("ranks", 1, "processes that read at once, each its own shard", Role.DEMAND, most=1024),
)

SHARED = (*common(), *OF_RECORDS)
