"""What a chart shows. drawing.py draws it, so that laying out a case needs no matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

from xbench.report import words
from xbench.results.statistics import Estimate


@dataclass(frozen=True)
class Bar:
    name: str
    label: str
    colour: str
    value: Estimate


@dataclass(frozen=True)
class Panel:
    """One figure of a chart, and how its values are shown."""

    title: str
    format: words.Formatter
    # The goal is marked with dashes, and the panel then reaches at least 1.
    goal: float | None = None


@dataclass(frozen=True)
class Group:
    """Bars that share a scale."""

    title: str
    panel: Panel
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str
    # The keys are positions on the x axis.
    points: dict[int, Estimate]


@dataclass(frozen=True)
class XAxis:
    title: str
    ticks: Sequence[str]
    # Lines join the points only where the ticks are steps on a scale.
    is_scale: bool


@dataclass(frozen=True)
class _Titled:
    # The name is that of the chart's file, without the suffix.
    name: str
    title: str
    subtitle: str


@dataclass(frozen=True)
class BarChart(_Titled):
    panel: Panel
    bars: Sequence[Bar]


@dataclass(frozen=True)
class GroupChart(_Titled):
    groups: Sequence[Group]
    # Each note is one line, at the foot.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class CurveChart(_Titled):
    curves: Sequence[Curve]
    x_axis: XAxis
    panel: Panel


Chart = BarChart | GroupChart | CurveChart
