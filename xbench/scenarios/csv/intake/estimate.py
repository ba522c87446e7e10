"""Counting a table's rows roughly, from its first few MB and without knowing its dialect."""

import re

from xbench.datasets.intake import compression
from xbench.datasets.intake.base import Estimate
from xbench.datasets.intake.job import Job

# A quote opens a cell only at the cell's start. Elsewhere it may stand for inches.
_QUOTED_CELL = re.compile(rb'"(?<![^,;\t|\n]")(?:[^"]++|"")*+"')


def estimate(job: Job, sample_bytes: int) -> Estimate:
    rows = 0
    bytes_left = sample_bytes
    for source in job.sources:
        with compression.reading(source, job.meter) as file:
            text = file.read(bytes_left)
        rows += _count_rows(text)
        bytes_left -= len(text)
        if not bytes_left:
            break
    return Estimate.from_start(rows, job.meter.done, job.meter.total)


def _count_rows(text: bytes) -> int:
    unquoted = _QUOTED_CELL.sub(b"", text)
    return unquoted.count(b"\n") or unquoted.count(b"\r")
