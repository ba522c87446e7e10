"""A case's table, for the terminal and for the reports."""

from collections.abc import Callable
from dataclasses import dataclass

from xbench.report import words
from xbench.report.standings import CPU, RATE, UTILISATION, WAIT, Row, Standings, order
from xbench.results.model import Case
from xbench.results.run import Run

TERMINAL_WIDTH = 100


@dataclass(frozen=True)
class Column:
    header: str
    cell: Callable[[Row], str]
    is_figure: bool = True


def terminal_table(run: Run, case: Case) -> tuple[list[str], list[list[str]]]:
    """Headers and rows. Columns are dropped from the right until the rest fit."""
    standings = Standings(run, case)
    shown = columns(standings, brief=True)
    headers = ["entry", *(column.header for column in shown)]
    rows = [[row.name, *(column.cell(row) for column in shown)] for row in ranked_rows(standings)]
    outcome = "verdict" if "verdict" in headers else shown[1].header
    for row in standings.unranked:
        known = {"label": standings.label(row) if row.entry.pipeline else "", outcome: row.text("status")}
        rows.append([row.name, *(known.get(header, "") for header in headers[1:])])
    for cells in rows:
        cells[0] = words.clip(words.one_line(cells[0]), 42)
    widths = [max(map(len, column)) + 2 for column in zip(headers, *rows, strict=True)]
    while sum(widths) - 2 > TERMINAL_WIDTH:
        widths.pop()
    return headers[: len(widths)], [cells[: len(widths)] for cells in rows]


def ranked_rows(case: Standings) -> list[Row]:
    best_first = order(case.ranked, case.measure)
    return best_first + [row for row in case.ranked if row not in best_first]


def columns(case: Standings, brief: bool = False) -> list[Column]:
    """Those after the entry's name, the most telling first."""
    label = Column("label", case.label, False)
    rate = figure("records/s", RATE.column, words.rate)
    against = [Column("ratio", lambda row: _ratio(row, brief)), Column("verdict", lambda r: r.text("verdict"), False)]
    first = figure("first" if brief else "first batch", WAIT.column, words.duration)
    costs = [figure("cores", "cores", words.cores), figure("MiB", "peak_memory_mb", words.whole)]
    if case.measure is UTILISATION:
        busy = Column("utilisation", lambda row: _spread(row, UTILISATION.column, words.percent))
        return [label, busy, figure("CPU s/M", CPU.column, words.number), *costs, rate, first]
    if case.measure is WAIT:
        unit = "name" if case.batch_size == 1 else "batch"
        wait = Column(f"first {unit}", lambda row: _spread(row, WAIT.column, words.duration))
        later = [
            figure("second", "second_batch_s", words.duration),
            figure("further", "further_batch_s", words.duration),
        ]
        verdict = Column("verdict", lambda row: row.text("first_batch_verdict"), False)
        return [
            label,
            figure(wait.header, WAIT.column, words.duration) if brief else wait,
            verdict,
            *later,
            rate,
            *costs,
        ]
    return [label, rate, *against, first, *costs]


def detail_columns(case: Standings) -> list[Column]:
    """What the main table leaves out, where any entry has it."""
    clocks = {"import": "import_s", "start": "start_s", "build": "build_s", "pass": "pass_s"}
    clocks |= {"its start-up": "pass_start_s", "end": "end_of_pass_s"}
    on_rate = [
        Column("rate ratio", lambda row: _ratio(row, False)),
        Column("rate verdict", lambda row: row.text("verdict"), False),
    ]
    every = [
        *(on_rate if case.measure is WAIT else []),
        *(figure(header, column, words.duration) for header, column in clocks.items()),
        *([] if case.measure is UTILISATION else [figure("CPU s/M", CPU.column, words.number)]),
        figure("mapped MiB", "mapped_memory_mb", words.whole),
        figure("import MiB", "import_memory_mb", words.whole),
        figure("slowest rank", "slowest_rank", words.whole),
        figure("its records/s", "slowest_rank_records_per_s", words.rate),
        Column("delivers", lambda row: row.text("containers") or words.NONE, False),
    ]
    return [column for column in every if any(column.cell(row) != words.NONE for row in case.ranked)]


def figure(header: str, column: str, spell: words.Spelling) -> Column:
    return Column(header, lambda row: words.maybe(row.get(column), spell))


def _spread(row: Row, column: str, spell: words.Spelling) -> str:
    return words.NONE if row.get(column) is None else words.spread(row.estimate(column), spell)


def _ratio(row: Row, brief: bool) -> str:
    if row.text("verdict") == "baseline":
        return "1"
    text = _spread(row, "ratio", words.ratio)
    return text.replace("wide interval", "wide").replace(" to ", "–") if brief else text
