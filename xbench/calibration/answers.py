"""Running the known pipelines, and holding the readings against the truth."""

import math
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from xbench import launch
from xbench.calibration import pipelines
from xbench.errors import XbenchError
from xbench.plan.study import assemble
from xbench.results import measured, statistics
from xbench.results.run import Run
from xbench.results.statistics import Estimate
from xbench.runner.observer import Observer
from xbench.scenarios.stream.workload import StreamWorkload

_RECORDS, _RECORD_BYTES = 16 * 256, 16


@dataclass(frozen=True)
class Pair:
    """A pipeline that does `truth` times the work of `steady`, once its passes' greater length is divided out."""

    title: str
    pipeline: str
    truth: float
    length: int = 1


@dataclass(frozen=True)
class Waiter:
    title: str
    pipeline: str
    tolerance: float


PAIRS = (
    Pair("two identical pipelines", "twin", 1.0),
    Pair("1.10× the work", "heavier", 1.1),
    Pair("1.10× the work, passes 5× apart", "longer", 1.1, length=5),
)
WAITERS = (
    Waiter("sleeps for each batch", "sleeper", 0.05),
    Waiter("two threads, each asleep half the time", "half_asleep", 0.05),
    Waiter("one burst after a long pause", "burst", 0.10),
)


@dataclass(frozen=True)
class Readings:
    """Of one run. `method` is the one that it came to use."""

    method: str
    ratios: dict[Pair, Estimate]


def read_pairs(method: str, **choices: Any) -> Readings:
    """Each interval is that of a case with two entries, the one most ready to give a verdict."""
    run = _measure(["steady", *(pair.pipeline for pair in PAIRS)], method=method, **choices)
    found = {each.entry.pipeline: each for each in measured.measured(run.manifest.plan[0], run.lines)}
    ratios = {}
    for pair in PAIRS:
        raw = measured.ratio(found["steady"], found[pair.pipeline])
        assert raw
        ratios[pair] = replace(
            raw, value=raw.value / pair.length, low=raw.low / pair.length, high=raw.high / pair.length
        )
    return Readings(run.summary["method"].iloc[0], ratios)


def read_waiter(waiter: Waiter, **choices: Any) -> tuple[bool, float]:
    """Whether it was found to wait, and its rate over that of an uninterrupted loop."""
    row = _measure(["steady", waiter.pipeline], **choices).summary.set_index("pipeline").loc[waiter.pipeline].to_dict()
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(_RECORDS * _RECORD_BYTES)
        work = StreamWorkload(files=[file.name], format="fixed", record_bytes=_RECORD_BYTES)
        began = time.monotonic()
        records = sum(len(batch) for _ in range(3) for batch in getattr(pipelines, waiter.pipeline)(work))
        plain = records / (time.monotonic() - began)
    return row["method_reason"].startswith(f"known/{waiter.pipeline} waits"), row["records_per_s"] / plain


def resolution(readings: Sequence[Readings]) -> float:
    """The smallest difference whose interval would leave out 1: the intervals' typical half-width."""
    widths = [math.log(ratio.high / ratio.value) for each in readings for ratio in each.ratios.values()]
    return math.expm1(math.sqrt(fmean(width**2 for width in widths)))


def is_right(pair: Pair, ratio: Estimate) -> bool:
    if pair.truth == 1:
        return statistics.verdict(ratio) not in ("faster", "slower")
    return abs(ratio.value / pair.truth - 1) <= 0.04


def _measure(names: list[str], **choices: Any) -> Run:
    settings = {"format": "fixed", "files": 1, "records": _RECORDS, "record_bytes": _RECORD_BYTES}
    with tempfile.TemporaryDirectory(prefix="xbench-calibrate-") as out:
        plan = {"scenarios": "stream", "backends": [str(Path(pipelines.__file__))], "pipelines": names, "set": settings}
        run = launch.measure(assemble({**plan, **choices, "out": out}), "xbench calibrate", Observer())
    for line in run.lines:
        if line.status != "ok":
            raise XbenchError(f"Calibration broke off, since {line.entry} was {line.status}: {line.reason}.")
    return run
