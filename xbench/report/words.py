"""Figures and lists as a report writes them."""

import math
import re
from collections.abc import Callable, Iterable

from xbench.results.statistics import Estimate

NONE = "–"
Formatter = Callable[[float], str]

# XML forbids these, or UTF-8 can't hold them, or they reverse the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def number(value: float) -> str:
    """Three significant digits, which is as many as a benchmark can stand behind."""
    rounded = float(f"{value:.3g}")
    if not rounded:
        return "0"
    if not 1e-6 <= abs(rounded) < 1e12:
        return f"{rounded:.0e}"
    magnitude = math.floor(math.log10(abs(rounded)))
    decimals = max(0, 2 - magnitude)
    return f"{rounded:,.{decimals}f}"


def rate(value: float) -> str:
    return _scaled(value, [(1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")])


def duration(seconds: float) -> str:
    return _scaled(seconds, [(1, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")])


def size(count: float) -> str:
    for scale, unit in ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")):
        if count >= scale:
            return f"{number(count / scale)} {unit}"
    return f"{count:.0f} B"


def ratio(value: float) -> str:
    if value < 0.1:
        return f"{value:#.2g}"
    if value < 1:
        return f"{value:.2f}"
    return number(value)


def times(value: float) -> str:
    return f"{ratio(value)}×"


def floor_percent(share: float) -> float:
    """Rounded down to a tenth, so that 89.96% is not shown as having reached 90%."""
    return math.floor(share * 1000 + 1e-6) / 10


def percent(share: float) -> str:
    return f"{floor_percent(share):.1f}%"


def cores(value: float) -> str:
    return f"{value:.2f}"


def whole(value: float) -> str:
    return f"{round(value):,}"


def optional(value: float | None, formatter: Formatter) -> str:
    return NONE if value is None else formatter(value)


def with_interval(estimate: Estimate, formatter: Formatter, brief: bool = False) -> str:
    """The figure, and its interval in brackets. A single round has no interval."""
    figure = formatter(estimate.value)
    if math.isnan(estimate.low):
        return figure
    if estimate.high > 1000 * estimate.value:
        interval = "wide" if brief else "wide interval"
    else:
        separator = "–" if brief else " to "
        interval = formatter(estimate.low) + separator + formatter(estimate.high)
    return f"{figure} ({interval})"


def count(amount: int, noun: str, plural: str = "") -> str:
    if amount != 1:
        noun = plural or f"{noun}s"
    return f"{amount:,} {noun}"


def join(items: Iterable[str], most: int | None = None) -> str:
    """As in "a, b and c". Past `most`, two or more items are counted rather than named."""
    names = list(items)
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def tally(counts: Iterable[tuple[str, int]]) -> str:
    """As in "2 faster and 1 slower"."""
    return join(f"{amount} {kind}" for kind, amount in counts)


def clip(text: str, most: int) -> str:
    """Cut from the middle: the end of an entry's name is its worker count."""
    if len(text) <= most:
        return text
    tail = most // 3
    head = most - tail - 1
    return f"{text[:head]}…{text[-tail:]}"


def printable(text: str) -> str:
    """With unprintable characters written as escapes."""
    return _UNPRINTABLE.sub(_escape, text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _escape(character: re.Match[str]) -> str:
    return character[0].encode("unicode_escape").decode()


def _scaled(value: float, units: list[tuple[float, str]]) -> str:
    """In the largest unit that it reaches, or else the smallest."""
    rounded = float(f"{value:.3g}")
    for scale, unit in units:
        if rounded >= scale:
            return number(rounded / scale) + unit
    scale, unit = units[-1]
    return number(rounded / scale) + unit
