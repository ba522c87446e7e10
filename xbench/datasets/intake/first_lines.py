"""What the first two lines of a text file show: whether it is JSON Lines, and whether it is like another."""

import json
import re
from dataclasses import dataclass
from typing import Any

from xbench.datasets.intake import compression
from xbench.datasets.intake.job import Source

_JSON_LINES_NAME = re.compile(r"\.(jsonl|ndjson)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
# A JSON document can be one line of gigabytes.
_MOST_LINE_BYTES = 2**24


@dataclass(frozen=True)
class FirstLines:
    is_json_lines: bool
    # Of the JSON object on the first line, even if no other follows.
    json_keys: frozenset[str]
    # The first line's hash, if another line follows. The shards of a table with a header all have the same.
    header: int | None


def first_lines(source: Source) -> FirstLines:
    lines: list[bytes] = []
    with compression.reading(source) as file:
        while len(lines) < 2 and (line := file.readline(_MOST_LINE_BYTES)):
            if line.strip():
                lines.append(line.strip())
    values = [_json_record(line) for line in lines]

    keys: frozenset[str] = frozenset()
    if values and isinstance(values[0], dict):
        keys = frozenset(values[0])
    is_json_lines = bool(_JSON_LINES_NAME.search(source.path))
    if len(lines) < 2:
        return FirstLines(is_json_lines, keys, header=None)
    return FirstLines(is_json_lines or None not in values, keys, header=hash(lines[0]))


def _json_record(line: bytes) -> Any:
    """The object or array that is all of the line, or None."""
    if not line.endswith((b"}", b"]")):
        return None
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
