"""Bars and curves as small SVG files, narrow enough to read on a phone."""

import io
import math
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from xbench.report import words
from xbench.report.render.chart import Bar, BarChart, Chart, Curve, CurveChart, Group, GroupChart, Panel, XAxis
from xbench.results.statistics import Estimate

# Every size and position is in points.
WIDTH = 340
MARGIN = 6
HEADER_HEIGHT = 52
ROW_HEIGHT = 25
LEGEND_ROW_HEIGHT = 13
LINE_HEIGHT = 10
GROUP_GAP = 6
# With more bars, groups stand in two columns.
MOST_IN_ONE_COLUMN = 24
# A bar has this much room after it for its figure.
FIGURE_WIDTH = 48
# A character of a group's text is about this wide.
CHARACTER_WIDTH = 4.6

INK = "#1f2328"
GREY = "#59636e"
FAINT = "#e6e9ed"
MARKERS = "os^Dv<>P"

_REDUNDANT = re.compile(
    r"""font-family: [^;"]+;? ?"""
    r"|; text-anchor: start"
    r'| transform="rotate\(-0 [^"]+"'
    r'|(?<=<g) id="[^"]+"'
)


@dataclass(frozen=True)
class _Track:
    """The strip along which a panel's bars are drawn, and its scale."""

    left: float
    length: float
    points_per_unit: float
    thickness: float = 8


@dataclass(frozen=True)
class _Column:
    """The measures that the columns of a chart of groups share."""

    width: float
    # The room for a bar's name, and the distance from one bar to the next.
    name_width: float
    pitch: float
    # The chart's title names this unit, so a group names only another.
    unit: str

    def headings(self, group: Group) -> tuple[list[str], list[str]]:
        """Return the lines of a group's title, and those of its unit."""
        most = int(self.width / CHARACTER_WIDTH)
        title = textwrap.wrap(words.clip(words.one_line(group.title), 3 * most), most)
        if group.panel.title == self.unit:
            return title, []
        return title, textwrap.wrap(group.panel.title, most)

    def height(self, group: Group) -> float:
        title, unit = self.headings(group)
        return GROUP_GAP + LINE_HEIGHT * len(title + unit) + self.pitch * len(group.bars)


def svg(chart: Chart) -> str:
    if isinstance(chart, BarChart):
        return _bars(chart)
    if isinstance(chart, GroupChart):
        return _groups(chart)
    return _curves(chart)


def _bars(chart: BarChart) -> str:
    """Draw bars that start at zero and have their figures beside them, so that the chart needs no axis."""
    height = HEADER_HEIGHT + ROW_HEIGHT * len(chart.bars) + 4
    top = height - HEADER_HEIGHT
    length = WIDTH - 2 * MARGIN - FIGURE_WIDTH
    track = _Track(MARGIN, length, length / _full_scale(chart.panel, chart.bars))
    with _canvas(chart.title, chart.subtitle, height) as figure:
        _place(figure, _text(MARGIN, top + 8, chart.panel.title, GREY, weight="bold"))
        for index, bar in enumerate(chart.bars):
            y = top - ROW_HEIGHT * index - 15
            end = _draw_bar(figure, track, y, bar, chart.panel.goal)
            _place(figure, _text(MARGIN, y + 8, _caption(bar)))
            _place(figure, _text(MARGIN + end + 5, y - 3, chart.panel.format(bar.value.value)))
        return _saved(figure)


def _groups(chart: GroupChart) -> str:
    """Draw groups of bars, each bar with its name and figure."""
    bars = [bar for group in chart.groups for bar in group.bars]
    ((unit, _),) = Counter(group.panel.title for group in chart.groups).most_common(1)
    name_width = 4 + 0.9 * CHARACTER_WIDTH * max(len(_short_name(bar)) for bar in bars)
    if len(bars) > MOST_IN_ONE_COLUMN:
        column = _Column((WIDTH - 3 * MARGIN) / 2, name_width, LINE_HEIGHT, unit)
        stacks = _halves(chart.groups, column)
    else:
        column = _Column(WIDTH - 2 * MARGIN, name_width + 10, 15, unit)
        stacks = [chart.groups]

    tallest = max(sum(map(column.height, stack)) for stack in stacks)
    height = 38 + tallest + LINE_HEIGHT * len(chart.notes) + GROUP_GAP
    with _canvas(f"{chart.title}: {unit}", chart.subtitle, height) as figure:
        for index, stack in enumerate(stacks):
            top = height - 32
            for group in stack:
                _draw_group(figure, group, column, MARGIN + index * (column.width + MARGIN), top)
                top -= column.height(group)
        for index, note in enumerate(reversed(chart.notes)):
            _place(figure, _text(MARGIN, 5 + LINE_HEIGHT * index, note, GREY, size=8.5))
        return _saved(figure)


def _halves(groups: Sequence[Group], column: _Column) -> list[Sequence[Group]]:
    """Cut the groups in two, in their order, where the heights come out most alike."""
    bottoms = list(accumulate(map(column.height, groups)))
    middle = min(bottoms, key=lambda bottom: abs(bottom - bottoms[-1] / 2))
    cut = bottoms.index(middle) + 1
    return [groups[:cut], groups[cut:]]


def _draw_group(figure: Figure, group: Group, column: _Column, left: float, top: float) -> None:
    title, unit = column.headings(group)
    top -= GROUP_GAP
    for line in title:
        top -= LINE_HEIGHT
        _place(figure, _text(left, top + 2, line, size=8.5, weight="bold"))
    for line in unit:
        top -= LINE_HEIGHT
        _place(figure, _text(left, top + 2, line, GREY, size=8.5))

    length = column.width - column.name_width - 0.8 * FIGURE_WIDTH
    scale = length / _full_scale(group.panel, group.bars)
    track = _Track(left + column.name_width, length, scale, thickness=min(8, column.pitch - 3))
    for index, bar in enumerate(group.bars):
        y = top - column.pitch * (index + 0.5)
        end = _draw_bar(figure, track, y, bar, group.panel.goal)
        _place(figure, _text(left, y - 3, _short_name(bar), size=8.5))
        _place(figure, _text(track.left + end + 3, y - 3, group.panel.format(bar.value.value), size=8.5))


def _short_name(bar: Bar) -> str:
    name = words.clip(bar.name, 14)
    return f"{name} ({bar.label})" if bar.label else name


def _curves(chart: CurveChart) -> str:
    lines = chart.curves
    legend_height = LEGEND_ROW_HEIGHT * len(lines) + 4
    height = 215 + legend_height
    values = []
    for line in lines:
        values += [point.value for point in line.points.values()]
    logarithmic = max(values) > 30 * min(values) and not chart.panel.goal
    title = f"{chart.title} (log scale)" if logarithmic else chart.title
    with _canvas(title, chart.subtitle, height) as figure:
        axes = figure.add_axes((52 / WIDTH, (legend_height + 32) / height, (WIDTH - 62) / WIDTH, 145 / height))
        for index, line in enumerate(lines):
            marker = MARKERS[index % len(MARKERS)]
            style: dict[str, Any] = {"color": line.colour, "marker": marker, "markersize": 4.5, "markeredgewidth": 0}
            # The curves stand side by side, so that intervals don't hide each other.
            offset = 0.03 * (index - (len(lines) - 1) / 2)
            _draw_curve(axes, line, offset, style, joined=chart.x_axis.is_scale)
            legend_y = legend_height - LEGEND_ROW_HEIGHT * index - 8
            _place(figure, Line2D([56], [legend_y + 3], **style))
            _place(figure, _text(64, legend_y, words.clip(line.name, 50)))
        _set_y_axis(axes, chart.panel, values, logarithmic)
        _set_x_axis(axes, chart.x_axis)
        axes.tick_params(length=0, labelsize=9, labelcolor=GREY)
        axes.grid(axis="y", color=FAINT)
        axes.set(axisbelow=True, frame_on=False)
        return _saved(figure)


def _caption(bar: Bar) -> str:
    name = words.clip(bar.name, 50)
    return f"{name}  ·  {bar.label}" if bar.label else name


def _full_scale(panel: Panel, bars: Sequence[Bar]) -> float:
    """Return the value at which a bar fills its track."""
    values = [bar.value for bar in bars]
    longest = max((value.value for value in values), default=0)
    reach = longest
    for value in values:
        # One wild interval must not squash every bar; it ends in an arrow.
        if value.high > 0:
            reach = max(reach, min(value.high, 1.3 * longest))
    if panel.goal:
        return max(reach, 1)
    return reach or 1


def _draw_bar(figure: Figure, track: _Track, y: float, bar: Bar, goal: float | None) -> float:
    """Draw a bar, its interval and its goal, and return where its figure can start."""
    end = _draw_estimate(figure, track, y, bar.value, bar.colour)
    if goal is None:
        return end
    x = track.left + goal * track.points_per_unit
    _place(figure, Line2D([x, x], [y - 6, y + 6], color=GREY, linewidth=0.8, dashes=(2, 1)))
    return track.length


def _draw_estimate(figure: Figure, track: _Track, y: float, value: Estimate, colour: str) -> float:
    width = max(value.value * track.points_per_unit, 0.8)
    _place(
        figure, Rectangle((track.left, y - track.thickness / 2), width, track.thickness, facecolor=colour, linewidth=0)
    )
    if math.isnan(value.low):
        return width
    reach = value.high * track.points_per_unit
    low = track.left + value.low * track.points_per_unit
    high = track.left + min(reach, track.length)
    arrow = 3 if reach > track.length + 0.01 else 0
    xs = [low, low, low, high, high - arrow, high, high - arrow]
    cap = track.thickness / 4
    ys = [y - cap, y + cap, y, y, y + cap, y, y - cap]
    _place(figure, Line2D(xs, ys, color=INK, linewidth=0.7))
    return max(width, high - track.left)


def _draw_curve(axes: Axes, line: Curve, offset: float, style: dict[str, Any], joined: bool) -> None:
    xs = [x + offset for x in line.points]
    ys = [point.value for point in line.points.values()]
    axes.add_line(Line2D(xs, ys, linewidth=1.3 if joined else 0, **style))
    # One line draws all the intervals, since a NaN lifts the pen.
    interval_xs = []
    interval_ys = []
    for x, point in line.points.items():
        interval_xs += [x + offset] * 3
        interval_ys += [point.low, point.high, math.nan]
    axes.add_line(Line2D(interval_xs, interval_ys, color=line.colour, linewidth=0.8))


def _set_y_axis(axes: Axes, panel: Panel, values: Sequence[float], logarithmic: bool) -> None:
    def tick_label(y: float, _position: int) -> str:
        if not y:
            return "0"
        return re.sub(r"\.0+(?!\d)", "", panel.format(y))

    if logarithmic:
        axes.set(yscale="log", ylim=(min(values) / 2, max(values) * 2))
        axes.yaxis.set_major_locator(LogLocator(numticks=6))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(0, 1.04 if panel.goal else 1.2 * max(values))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if panel.goal:
        axes.axhline(panel.goal, color=GREY, linewidth=0.8, dashes=(3, 2))
    axes.yaxis.set_major_formatter(FuncFormatter(tick_label))


def _set_x_axis(axes: Axes, x_axis: XAxis) -> None:
    count = len(x_axis.ticks)
    axes.set_xlim(-0.4, count - 0.6)
    axes.set_xticks(range(count), x_axis.ticks)
    title = x_axis.title
    if x_axis.is_scale and count > 2:
        title += " (evenly spaced)"
    axes.set_xlabel(title, color=GREY, size=9)


@contextmanager
def _canvas(title: str, subtitle: str, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The user's own style must not reach a report.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "xbench", "text.parse_math": False})
        # Text stays text, which the reader's browser draws in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=72)
        _place(figure, _text(MARGIN, height - 14, words.clip(title, 56), size=10.5, weight="bold"))
        _place(figure, _text(MARGIN, height - 27, words.clip(subtitle, 72), GREY, size=8.5))
        yield figure


def _text(x: float, y: float, text: str, colour: str = INK, **font: Any) -> Text:
    font.setdefault("size", 9)
    return Text(x, y, words.one_line(text), color=colour, **font)


def _place(figure: Figure, artist: Artist) -> None:
    # At 72 dots an inch, a dot is a point.
    artist.set_transform(matplotlib.transforms.IdentityTransform())
    figure.add_artist(artist)


def _saved(figure: Figure) -> str:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = file.getvalue()
    text = text[text.index("<svg") :]
    text = re.sub(r"<[^>]+>\s*", _shorten, text)
    return text.replace("<svg ", '<svg font-family="Helvetica,Arial,sans-serif" ', 1) + "\n"


def _shorten(match: re.Match[str]) -> str:
    """Shorten a tag, which halves the file: matplotlib names every group, repeats the font and gives six decimals."""
    tag = _REDUNDANT.sub("", match[0])
    tag = re.sub(r"(\.\d\d)\d+", r"\1", tag)
    return " ".join(tag.split())
