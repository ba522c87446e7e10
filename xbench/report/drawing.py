"""Bars and curves as small SVG files, narrow enough to read on a phone."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from xbench.report import words
from xbench.results.statistics import Estimate

# In points, which are also the unit of every position below.
WIDTH, EDGE, ROW = 340, 6, 25
INK, GREY, FAINT = "#1f2328", "#59636e", "#e6e9ed"


@dataclass(frozen=True)
class Bar:
    name: str
    label: str
    colour: str
    # One for each panel.
    values: Sequence[Estimate | None]


@dataclass(frozen=True)
class Panel:
    title: str
    spell: words.Spelling
    # A share of 1 to mark; the panel then runs from 0 to 1.
    goal: float | None = None


@dataclass(frozen=True)
class Curve:
    name: str
    colour: str
    # By position on the x axis.
    points: dict[int, Estimate]


def bars(title: str, subtitle: str, panels: Sequence[Panel], rows: Sequence[Bar]) -> str:
    """Each bar starts at zero and has its figure beside it, so the chart needs no axis."""
    top = 52
    height = top + ROW * len(rows) + 4
    width = (WIDTH - 2 * EDGE) / len(panels)
    length = width - 48
    with _canvas(title, subtitle, height) as figure:
        for index, row in enumerate(rows):
            name = words.clip(row.name, 46) + (f"  ·  {row.label}" if row.label else "")
            _place(figure, _text(EDGE, height - top - ROW * index - 7, name))
        for column, panel in enumerate(panels):
            left = EDGE + column * width
            known = [value for row in rows if (value := row.values[column])]
            longest = max((value.value for value in known), default=0)
            # One wild interval must not squash every bar; it ends in an arrow.
            reach = max([longest, *(min(value.high, 1.3 * longest) for value in known if value.high > 0)])
            scale = length / (1 if panel.goal else reach or 1)
            _place(figure, _text(left, height - top + 8, panel.title, GREY, weight="bold"))
            for index, row in enumerate(rows):
                if value := row.values[column]:
                    y = height - top - ROW * index - 15
                    end = _bar(figure, left, y, value, scale, length, row.colour)
                    if panel.goal:
                        x, end = left + panel.goal * length, length
                        _place(figure, Line2D([x, x], [y - 6, y + 6], color=GREY, linewidth=0.8, dashes=(2, 1)))
                    _place(figure, _text(left + end + 5, y - 3, panel.spell(value.value)))
        return _svg(figure)


def curves(title: str, subtitle: str, ticks: Sequence[str], lines: Sequence[Curve], panel: Panel, joined: bool) -> str:
    """`panel.title` names the setting along the x axis."""
    legend = 13 * len(lines) + 4
    height = 215 + legend
    values = [point.value for line in lines for point in line.points.values()]
    logarithmic = max(values) > 30 * min(values) and not panel.goal
    with _canvas(title + (" (log scale)" if logarithmic else ""), subtitle, height) as figure:
        axes = figure.add_axes((52 / WIDTH, (legend + 32) / height, (WIDTH - 62) / WIDTH, 145 / height))
        for index, (line, marker) in enumerate(zip(lines, cycle("os^Dv<>P"), strict=False)):
            xs = [x + 0.03 * (index - (len(lines) - 1) / 2) for x in line.points]
            points = list(line.points.values())
            shape = {"color": line.colour, "marker": marker, "markersize": 4.5, "markeredgewidth": 0}
            axes.add_line(Line2D(xs, [p.value for p in points], linewidth=1.3 if joined else 0, **shape))  # type: ignore[arg-type]
            whiskers = [end for point in points for end in (point.low, point.high, math.nan)]
            axes.add_line(Line2D([x for x in xs for _ in range(3)], whiskers, color=line.colour, linewidth=0.8))
            y = legend - 13 * index - 8
            _place(figure, Line2D([56], [y + 3], **shape))  # type: ignore[arg-type]
            _place(figure, _text(64, y, words.clip(line.name, 50)))
        if logarithmic:
            axes.set(yscale="log", ylim=(min(values) / 2, max(values) * 2))
            axes.yaxis.set_major_locator(LogLocator(numticks=6))
            axes.yaxis.set_minor_locator(NullLocator())
        else:
            axes.set_ylim(0, 1.04 if panel.goal else 1.2 * max(values))
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if panel.goal:
            axes.axhline(panel.goal, color=GREY, linewidth=0.8, dashes=(3, 2))
        axes.yaxis.set_major_formatter(
            FuncFormatter(lambda y, _: re.sub(r"\.0+(?!\d)", "", panel.spell(y)) if y else "0")
        )
        axes.set_xlim(-0.3, len(ticks) - 0.7)
        axes.set_xticks(range(len(ticks)), ticks)
        axes.tick_params(length=0, labelsize=9, labelcolor=GREY)
        axes.grid(axis="y", color=FAINT)
        axes.set(axisbelow=True, frame_on=False)
        axes.set_xlabel(panel.title + (" (evenly spaced)" if joined and len(ticks) > 2 else ""), color=GREY, size=9)
        return _svg(figure)


def _bar(figure: Figure, left: float, y: float, value: Estimate, scale: float, length: float, colour: str) -> float:
    """Returns how far it reaches, interval included."""
    end = max(value.value * scale, 0.8)
    _place(figure, Rectangle((left, y - 4), end, 8, facecolor=colour, linewidth=0))
    if math.isnan(value.low):
        return end
    low, high = left + value.low * scale, left + min(value.high * scale, length)
    back = 3 if value.high * scale > length + 0.01 else 0
    xs = [low, low, low, high, high - back, high, high - back]
    _place(figure, Line2D(xs, [y - 2, y + 2, y, y, y + 2, y, y - 2], color=INK, linewidth=0.7))
    return max(end, high - left)


@contextmanager
def _canvas(title: str, subtitle: str, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        # The user's own style must not reach a report.
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "xbench", "text.parse_math": False})
        # Text stays text, which the reader's browser draws in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=72)
        _place(figure, _text(EDGE, height - 14, words.clip(title, 56), size=10.5, weight="bold"))
        _place(figure, _text(EDGE, height - 27, words.clip(subtitle, 72), GREY, size=8.5))
        yield figure


def _text(x: float, y: float, text: str, colour: str = INK, size: float = 9, weight: str = "normal") -> Text:
    return Text(x, y, words.one_line(text), color=colour, fontsize=size, fontweight=weight)


def _place(figure: Figure, artist: Artist) -> None:
    # At 72 dots an inch, a dot is a point.
    artist.set_transform(matplotlib.transforms.IdentityTransform())
    figure.add_artist(artist)


def _svg(figure: Figure) -> str:
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = file.getvalue()
    svg = re.sub(r"<[^>]+>\s*", lambda tag: _shorten(tag[0]), svg[svg.index("<svg") :])
    return svg.replace("<svg ", '<svg font-family="Helvetica,Arial,sans-serif" ', 1) + "\n"


def _shorten(tag: str) -> str:
    """Halves the file: matplotlib names every group, repeats the font and gives six decimals."""
    tag = re.sub(
        r"""font-family: [^;"]+;? ?|; text-anchor: start| transform="rotate\(-0 [^"]+"|(?<=<g) id="[^"]+\"""", "", tag
    )
    return " ".join(re.sub(r"(\.\d\d)\d+", r"\1", tag).split())
