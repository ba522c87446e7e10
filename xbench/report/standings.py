"""One case's rows of the summary, and the paired comparisons on which every sentence rests."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from xbench.report import words
from xbench.results import statistics, summary
from xbench.results.model import Case, Entry, Trial
from xbench.results.run import Run
from xbench.results.statistics import Estimate

# The utilisation at which an accelerator counts as fed, as in MLPerf Storage.
FED = 0.9


@dataclass(frozen=True)
class Measure:
    """Something by which entries are ranked."""

    column: str
    title: str
    of_trial: Callable[[Trial], float | None]
    spell: words.Spelling
    less_is_better: bool = False


def _cpu(trial: Trial) -> float | None:
    delivered = (trial.records or 0) * (trial.passes or 0)
    return trial.cpu_seconds / delivered if trial.cpu_seconds and delivered else None


RATE = Measure("records_per_s", "records/s", summary.rate, words.rate)
WAIT = Measure("first_batch_s", "first batch", lambda trial: trial.first_batch_s, words.duration, True)
UTILISATION = Measure("utilisation", "utilisation", lambda trial: trial.utilisation, words.percent)
CPU = Measure("cpu_s_per_million", "CPU s per million records", _cpu, words.number, True)


@dataclass(frozen=True, eq=False)
class Row:
    measured: summary.Measured
    cells: Mapping[Hashable, Any]

    @property
    def entry(self) -> Entry:
        return self.measured.entry

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def rounds(self) -> int:
        return len(self.measured.timed)

    def text(self, column: str) -> str:
        return str(self.cells[column])

    def get(self, column: str) -> float | None:
        return None if pd.isna(self.cells[column]) else float(self.cells[column])

    def __getitem__(self, column: str) -> float:
        return self.get(column) or 0.0

    def estimate(self, column: str) -> Estimate:
        low, high = (float(self.cells.get(f"{column}_{end}", "nan")) for end in ("low", "high"))
        return Estimate(self[column], low, high, self.rounds)


@dataclass(frozen=True)
class Gap:
    """How one entry did against another: a ratio above 1, and `faster`, mean better."""

    ratio: Estimate | None
    verdict: str

    def spelled(self, unit: str = "", inverse: bool = False) -> str:
        if (found := self.ratio) is None:
            return words.NONE
        if inverse:
            found = Estimate(1 / found.value, 1 / found.high, 1 / found.low, found.samples)
        return words.spread(found, words.times, unit)


class Standings:
    def __init__(self, run: Run, case: Case) -> None:
        self.manifest, self.case = run.manifest, case
        self.dataset = run.manifest.datasets.get(case.name)
        trials = {each.entry.name: each for each in summary.measured(case, run.lines)}
        records = summary.summarise(run.manifest, run.lines, [case]).to_dict("records")
        self.rows = [Row(trials[cells["entry"]], cells) for cells in records]
        self.ranked = [row for row in self.rows if row.text("status") == "ok"]
        self.unranked = [row for row in self.rows if row.text("status") != "ok"]
        # A control is a copy of another entry, so it wins nothing.
        self.rivals = [row for row in self.ranked if not row.entry.control_of]
        self.baseline = next((row for row in self.ranked if row.text("verdict") == "baseline"), None)
        self.machine = next((row.measured.timed[0].machine for row in self.ranked), "")
        self.comparisons = statistics.pairs(len(self.ranked), baseline_was_chosen=False)

        self.step_ms = float(case.settings.get("step_ms") or 0)
        self.batch_size = int(case.settings.get("batch_size") or 1)
        self.ranks = int(case.settings.get("ranks") or 1)
        self.lists_names = case.scenario == "glob"
        self.on_cluster = case.settings.get("placement") == "cluster"
        self.contenders = [row for row in self.rivals if not self.is_reference(row)]
        leading = UTILISATION if self.step_ms else WAIT if self.lists_names else RATE
        self.measure = leading if order(self.rivals, leading) else RATE

    def is_reference(self, row: Row) -> bool:
        """Whether it reads locally in a case that is about streaming through a cluster."""
        return self.on_cluster and "placement" not in row.entry.supports

    def label(self, row: Row) -> str:
        return "control" if row.entry.control_of else "local" if self.is_reference(row) else row.entry.label

    def gap(self, one: Row, other: Row, measure: Measure = RATE) -> Gap:
        """Paired by round, and corrected for every pair in the case, since these two were picked afterwards."""
        top, bottom = (other, one) if measure.less_is_better else (one, other)
        found = summary.ratio(top.measured, bottom.measured, self.comparisons, measure.of_trial)
        return Gap(found, statistics.verdict(found) if found else "inconclusive")

    def winning_backend(self) -> str | None:
        """The backend whose best entry has a verdict over every entry of the others, if there are others."""
        rows = order(self.contenders, self.measure)
        others = [row for row in rows if row.entry.host != rows[0].entry.host]
        if others and all(self.gap(row, rows[0], self.measure).verdict == "slower" for row in others):
            return rows[0].entry.host
        return None


def order(rows: Iterable[Row], measure: Measure) -> list[Row]:
    """Those that have the figure, best first."""
    known = [row for row in rows if row.get(measure.column)]
    return sorted(known, key=lambda row: row[measure.column], reverse=not measure.less_is_better)


def best_of_each_backend(rows: Iterable[Row], measure: Measure) -> dict[str, Row]:
    best: dict[str, Row] = {}
    for row in order(rows, measure):
        best.setdefault(row.entry.host, row)
    return best


def names(rows: Iterable[Row]) -> str:
    return words.listing((row.name for row in rows), most=3)
