"""A case's table, for the terminal and for the reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from xbench.report import words
from xbench.report.findings import loaders
from xbench.report.findings.standings import CPU, RATE, UTILISATION, WAIT, Metric, Row, Standings, best_first

TERMINAL_WIDTH = 100
_COLUMN_GAP = 2
_LONGEST_NAME = 42
_CLOCKS = {
    "import": "import_s",
    "start": "start_s",
    "build": "build_s",
    "pass": "pass_s",
    "its start-up": "pass_start_s",
    "end": "end_of_pass_s",
}


@dataclass(frozen=True)
class Column:
    header: str
    cell: Callable[[Row], str]
    is_figure: bool = True


@dataclass(frozen=True)
class TerminalTable:
    headers: list[str]
    rows: list[list[str]]
    figure_headers: list[str]


def terminal_table(standings: Standings, columns: Sequence[Column] = (), width: int = TERMINAL_WIDTH) -> TerminalTable:
    """The main table, or one of these columns for the ranked alone. Columns are dropped to fit."""
    unranked = [] if columns else standings.unranked
    columns = columns or main_columns(standings, brief=True)
    headers = ["entry"] + [column.header for column in columns]
    rows = []
    for row in ranked_rows(standings):
        cells = [column.cell(row) for column in columns]
        rows.append([_short_name(row), *cells])
    for row in unranked:
        rows.append([_short_name(row), *_unranked_cells(standings, row, columns)])
    kept = _columns_that_fit(headers, rows, min(width, TERMINAL_WIDTH))
    return TerminalTable(
        headers=[headers[index] for index in kept],
        rows=[[cells[index] for index in kept] for cells in rows],
        figure_headers=[column.header for column in columns if column.is_figure],
    )


def ranked_rows(standings: Standings) -> list[Row]:
    """Best first, and then those that lack the deciding figure."""
    rows = best_first(standings.ranked, standings.metric)
    return rows + [row for row in standings.ranked if row not in rows]


def main_columns(standings: Standings, brief: bool = False) -> list[Column]:
    """Those after the entry's name, the most telling first."""
    label = Column("label", standings.label, is_figure=False)
    if standings.is_of_loaders:
        label = _text("data", "agreement")
    rate = _figure("records/s", RATE.column, words.rate)
    costs = [_figure("cores", "cores", words.cores), _figure("MiB", "peak_memory_mb", words.whole)]
    if standings.metric is WAIT:
        return [label, *_wait_columns(standings, brief), rate, *costs]
    first_batch = _figure("first" if brief else "first batch", WAIT.column, words.duration)
    if standings.metric is UTILISATION:
        utilisation = _with_interval("utilisation", UTILISATION)
        cpu = _figure("CPU s/M", CPU.column, words.number)
        return [label, utilisation, cpu, *costs, rate, first_batch]
    ratio = Column("ratio", partial(_ratio, brief=brief))
    if standings.case.settings.get("shuffle"):
        costs.insert(0, _figure("mixing", "mixing", "{:.2f}".format))
    if standings.is_of_loaders:
        return [label, rate, ratio, _text("verdict", "verdict"), _figure("build", "build_s", words.duration), costs[-1]]
    if standings.case.step:
        costs.insert(0, _figure("headroom", "headroom", words.times))
    return [label, rate, ratio, _text("verdict", "verdict"), first_batch, *costs]


def cause_columns(standings: Standings) -> list[Column]:
    """Why each of the user's loaders is no faster."""
    columns = [
        Column("limited by", partial(loaders.limit, standings), is_figure=False),
        _figure("cores", "cores", words.cores),
        _figure("median wait", "wait_median_s", words.duration),
        _figure("p99 wait", "wait_p99_s", words.duration),
        _figure("cores to feed", "cores_to_feed", words.cores),
        _figure("headroom", "headroom", words.times),
    ]
    return [column for column in columns if _has_values(column, standings.ranked)]


def detail_columns(standings: Standings) -> list[Column]:
    """What the main table leaves out, where any entry has it."""
    columns = []
    if standings.metric is WAIT:
        columns += [Column("rate ratio", _ratio), _text("rate verdict", "verdict")]
    for header, column in _CLOCKS.items():
        columns.append(_figure(header, column, words.duration))
    if standings.metric is not UTILISATION:
        columns.append(_figure("CPU s/M", CPU.column, words.number))
    columns += [
        _figure("mapped MiB", "mapped_memory_mb", words.whole),
        _figure("import MiB", "import_memory_mb", words.whole),
        _figure("slowest rank", "slowest_rank", words.whole),
        _figure("its records/s", "slowest_rank_records_per_s", words.rate),
        _text("workers start by", "start_method", missing=words.NONE),
        _text("timed by", "measured"),
        _text("delivers", "containers", missing=words.NONE),
    ]
    return [column for column in columns if _has_values(column, standings.ranked)]


def _wait_columns(standings: Standings, brief: bool) -> list[Column]:
    header = f"first {standings.batch_noun}"
    first = _figure(header, WAIT.column, words.duration) if brief else _with_interval(header, WAIT)
    return [
        first,
        _text("verdict", "first_batch_verdict"),
        _figure("second", "second_batch_s", words.duration),
        _figure("further", "further_batch_s", words.duration),
    ]


def _figure(header: str, column: str, formatter: words.Formatter) -> Column:
    def cell(row: Row) -> str:
        return words.optional(row.get(column), formatter)

    return Column(header, cell)


def _with_interval(header: str, metric: Metric) -> Column:
    def cell(row: Row) -> str:
        if row.get(metric.column) is None:
            return words.NONE
        return words.with_interval(row.estimate(metric.column), metric.format)

    return Column(header, cell)


def _text(header: str, column: str, missing: str = "") -> Column:
    def cell(row: Row) -> str:
        return row.text(column) or missing

    return Column(header, cell, is_figure=False)


def _ratio(row: Row, brief: bool = False) -> str:
    if row.verdict == "baseline":
        return "1"
    if row.get("ratio") is None:
        return words.NONE
    return words.with_interval(row.estimate("ratio"), words.ratio, brief)


def _has_values(column: Column, rows: Sequence[Row]) -> bool:
    return any(column.cell(row) != words.NONE for row in rows)


def _short_name(row: Row) -> str:
    return words.clip(words.one_line(row.name), _LONGEST_NAME)


def _unranked_cells(standings: Standings, row: Row, columns: Sequence[Column]) -> list[str]:
    """Its label, and its status in the verdict's column, or in the first figure's where there is none."""
    label, *results = columns
    verdicts = [column for column in results if not column.is_figure]
    status_column = (verdicts or results)[0]
    cells = [""] * len(columns)
    if row.entry.pipeline:
        cells[0] = label.cell(row)
    cells[columns.index(status_column)] = row.status
    return cells


def _columns_that_fit(headers: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> list[int]:
    """They go from the right, but the label goes before the three figures or verdicts that follow it."""
    widths = [max(map(len, column)) + _COLUMN_GAP for column in zip(headers, *rows, strict=True)]
    kept = list(range(len(headers)))
    if headers[1] in ("label", "data"):
        kept.insert(4, kept.pop(1))
    while len(kept) > 1 and sum(widths[index] for index in kept) - _COLUMN_GAP > width:
        kept.pop()
    return sorted(kept)
