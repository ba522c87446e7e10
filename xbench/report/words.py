"""Figures and lists as a report spells them."""

import math
import re
from collections.abc import Callable, Iterable

from xbench.results.statistics import Estimate

NONE = "–"
Spelling = Callable[[float], str]


def number(value: float) -> str:
    """Three significant digits, which is as many as a benchmark can stand behind."""
    rounded = float(f"{value:.3g}")
    if not rounded:
        return "0"
    if not 1e-6 <= abs(rounded) < 1e12:
        return f"{rounded:.0e}"
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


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
    return f"{value:.2f}" if 0.1 <= value < 1 else f"{value:#.2g}" if value < 0.1 else number(value)


def times(value: float) -> str:
    return f"{ratio(value)}×"


def percent(share: float) -> str:
    """Rounded down, so that 89.96% is not shown as having reached 90%."""
    return f"{math.floor(share * 1000 + 1e-6) / 10:.1f}%"


def cores(value: float) -> str:
    return f"{value:.2f}"


def whole(value: float) -> str:
    return f"{round(value):,}"


def maybe(value: float | None, spell: Spelling) -> str:
    return NONE if value is None else spell(value)


def interval(estimate: Estimate, spell: Spelling) -> str:
    """Empty for a single round, which has none."""
    if math.isnan(estimate.low):
        return ""
    if estimate.high > 1000 * estimate.value:
        return "wide interval"
    return f"{spell(estimate.low)} to {spell(estimate.high)}"


def spread(estimate: Estimate, spell: Spelling, unit: str = "") -> str:
    """The figure, its interval in brackets, and then its unit."""
    bounds = interval(estimate, spell)
    return spell(estimate.value) + (f" ({bounds})" if bounds else "") + unit


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int | None = None) -> str:
    names = list(items)
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def clip(text: str, most: int) -> str:
    """Cut from the middle: the end of an entry's name is its worker count."""
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def printable(text: str) -> str:
    """With characters spelled out that XML forbids, UTF-8 can't hold, or that reverse the text around them."""
    unfit = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
    return re.sub(unfit, lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _scaled(value: float, units: list[tuple[float, str]]) -> str:
    rounded = float(f"{value:.3g}")
    scale, unit = next((each for each in units if rounded >= each[0]), units[-1])
    return number(rounded / scale) + unit
