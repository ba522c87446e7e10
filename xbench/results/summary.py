"""The summary: a row for each entry, derived from the plan and the trials alone. docs/runs.md explains each column."""

import math
from collections.abc import Sequence
from operator import attrgetter
from statistics import fmean
from typing import Any

import pandas as pd

from xbench import scenarios
from xbench.results import statistics
from xbench.results.measured import (
    Figure,
    Measured,
    has_too_few_records,
    headroom,
    measured,
    rate,
    ratio,
    verdict,
)
from xbench.results.model import Case, Entry, Manifest, Trial

Row = dict[str, Any]

_OF_ENTRY = ["backend", "pipeline", "label", "environment", "workers"]
_NAMES = ["scenario", "case", "entry", *_OF_ENTRY]
# `workers` differs among a case's entries, and `records` is what a pass delivered.
_SETTINGS = [setting for setting in scenarios.all_settings() if setting.name not in ("workers", "records")]
_TEXTS = ["status", "reason", "verdict", "method", "method_reason", "dataset", "digest", "containers", "machine"]
_FIGURES = [
    *("records", "rounds", "records_per_s", "records_per_s_low", "records_per_s_high", "ratio", "ratio_low"),
    *("ratio_high", "rounds_needed", "first_batch_s", "first_batch_s_low", "first_batch_s_high", "second_batch_s"),
    *("further_batch_s", "pass_s", "pass_start_s", "end_of_pass_s", "import_s", "start_s", "build_s", "cores"),
    *("cpu_s_per_million", "peak_memory_mb", "mapped_memory_mb", "import_memory_mb", "utilisation"),
    *("utilisation_low", "utilisation_high", "slowest_rank", "slowest_rank_records_per_s", "drained_records_per_s"),
    *("page_faults_per_s", "other_load", "control_ratio", "control_ratio_low", "control_ratio_high"),
    *("mixing", "checked_records"),
]
_LAST_TEXTS = ["control_of", "control_verdict", "first_batch_verdict", "measured", "agreement", "start_method"]
_LAST_FIGURES = [
    *("wait_median_s", "wait_p99_s", "main_cores", "step_records_per_s", "headroom", "headroom_low", "headroom_high"),
    "cores_to_feed",
]
_WHOLE_NUMBERS = ["workers", "records", "rounds", "rounds_needed", "slowest_rank", "checked_records"]

_WITH_INTERVALS: dict[str, Figure] = {
    "records_per_s": rate,
    "first_batch_s": attrgetter("first_batch_s"),
    "utilisation": attrgetter("utilisation"),
    "headroom": headroom,
}
_AVERAGED = (
    *("second_batch_s", "further_batch_s", "pass_start_s", "end_of_pass_s", "start_s", "build_s", "other_load"),
    *("wait_median_s", "wait_p99_s", "step_records_per_s"),
)


def summarise(manifest: Manifest, trials: Sequence[Trial], cases: Sequence[Case] | None = None) -> pd.DataFrame:
    """In the plan's order of cases, and within each from the fastest entry down, with the unranked last."""
    rows: list[Row] = []
    for case in cases or manifest.plan:
        rows += map(storable, _CaseRows(manifest, case, trials).rows())
    settings = [setting.name for setting in _SETTINGS]
    frame = pd.DataFrame(rows, columns=[*_NAMES, *settings, *_TEXTS, *_FIGURES, *_LAST_TEXTS, *_LAST_FIGURES])
    texts = _TEXTS + _LAST_TEXTS
    frame[texts] = frame[texts].astype(object).fillna("").astype(str)
    figures = _FIGURES + _LAST_FIGURES
    frame[figures] = frame[figures].astype(float)

    # A gap makes floats of a column of whole numbers.
    whole_numbers = list(_WHOLE_NUMBERS)
    for setting in _SETTINGS:
        if frame[setting.name].dtype == float and not isinstance(setting.default, float):
            whole_numbers.append(setting.name)
    return frame.astype(dict.fromkeys(whole_numbers, "Int64"))


def storable(row: Row) -> Row:
    """pandas keeps text as UTF-8, which can't hold the undecodable bytes of a file name."""
    stored = dict(row)
    for key, value in row.items():
        if isinstance(value, str):
            stored[key] = value.encode(errors="backslashreplace").decode()
    return stored


def is_named(entry: Entry, name: str | None) -> bool:
    """Whether --baseline names this entry, or its pipeline."""
    return name in (entry.name, f"{entry.backend}/{entry.pipeline}")


class _CaseRows:
    def __init__(self, manifest: Manifest, case: Case, trials: Sequence[Trial]) -> None:
        self.manifest = manifest
        self.case = case
        self.everyone = measured(case, trials)
        self.by_entry = {each.entry.name: self._row(each) for each in self.everyone}
        self.ranked = [each for each in self.everyone if each.outcome[0] == "ok"]
        self.ranked.sort(key=lambda each: -self.by_entry[each.entry.name]["records_per_s"])
        self.family = statistics.Family(len(self.ranked))

    def rows(self) -> list[Row]:
        if self.ranked:
            # A control is a copy of another entry, so nothing is compared with it.
            rivals = [each for each in self.ranked if not each.entry.control_of] or self.ranked
            self._compare_rates(rivals)
            self._compare_first_batches(rivals)
            self._compare_controls()
        ranked_rows = [self.by_entry.pop(each.entry.name) for each in self.ranked]
        return ranked_rows + list(self.by_entry.values())

    def _compare_rates(self, rivals: Sequence[Measured]) -> None:
        named = [each for each in rivals if is_named(each.entry, self.manifest.baseline)]
        baseline = (named or rivals)[0]
        family = statistics.Family(len(self.ranked), baseline_is_named=len(named) == 1)
        for each in self.ranked:
            row = self.by_entry[each.entry.name]
            if each is baseline:
                row |= {"ratio": 1.0, "ratio_low": 1.0, "ratio_high": 1.0, "verdict": "baseline"}
                continue
            found = ratio(each, baseline, family)
            row["verdict"] = verdict(self.manifest, self.case, found)
            if found is None:
                continue
            row |= _with_interval("ratio", found)
            if row["verdict"] == "inconclusive" and not has_too_few_records(self.manifest, self.case):
                row["rounds_needed"] = statistics.rounds_needed(found, family)

    def _compare_first_batches(self, rivals: Sequence[Measured]) -> None:
        soonest = min(rivals, key=lambda each: self.by_entry[each.entry.name].get("first_batch_s", math.inf))
        for each in self.ranked:
            row = self.by_entry[each.entry.name]
            found = ratio(soonest, each, self.family, attrgetter("first_batch_s"))
            if each is soonest:
                row["first_batch_verdict"] = "baseline"
            elif found:
                row["first_batch_verdict"] = verdict(self.manifest, self.case, found)

    def _compare_controls(self) -> None:
        by_name = {each.entry.name: each for each in self.ranked}
        for each in self.ranked:
            if each.entry.control_of not in by_name:
                continue
            found = ratio(each, by_name[each.entry.control_of], self.family)
            if found:
                row = self.by_entry[each.entry.name]
                row |= _with_interval("control_ratio", found)
                row["control_verdict"] = verdict(self.manifest, self.case, found)

    def _row(self, one: Measured) -> Row:
        entry = one.entry
        status, reason = one.outcome
        row: Row = {**self.case.settings, "scenario": self.case.scenario, "case": self.case.name, "entry": entry.name}
        row |= _fields(entry, _OF_ENTRY)
        row |= {"status": status, "reason": reason, "control_of": entry.control_of, "records": None}
        dataset = self.manifest.datasets.get(self.case.name)
        if dataset:
            row["dataset"] = dataset.name
            row.setdefault("format", dataset.format)
        if one.proof:
            row |= _fields(one.proof, ["records", "digest", "containers", "machine", "agreement", "start_method"])
            if one.proof.batch_size:
                row["batch_size"] = one.proof.batch_size
            # Format 1 always proved a whole pass.
            row["checked_records"] = one.proof.checked_records or one.proof.records
        if status != "ok":
            return row
        if one.proof:
            # A window never reaches the end of its pass, so the proof's stands unless a timed trial has one.
            row |= _fields(one.proof, ["peak_memory_mb", "mapped_memory_mb", "mixing", "end_of_pass_s"])
        backend = self.manifest.backend_of(entry)
        if backend:
            row |= _fields(backend, ["import_s", "import_memory_mb"])
        row |= _timings(one) | _resources(one.timed) | _slowest_rank(one.timed)
        return row | {"cores_to_feed": _cores_to_feed(row, one.timed)}


def _fields(source: object, names: Sequence[str]) -> Row:
    return {name: getattr(source, name) for name in names}


def _with_interval(name: str, estimate: statistics.Estimate) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _timings(one: Measured) -> Row:
    timed = one.timed
    records = timed[0].records or 0
    row: Row = {"rounds": len(timed), "method": timed[0].method, "method_reason": timed[0].method_reason}
    row["measured"] = "window" if any(trial.measured == "window" for trial in timed) else "passes"
    for name, figure in _WITH_INTERVALS.items():
        values = list(one.by_round(figure).values())
        if values:
            row |= _with_interval(name, statistics.mean(values))
    if "utilisation" in row:
        row["utilisation_high"] = min(row["utilisation_high"], 1.0)
    for name in _AVERAGED:
        values = [getattr(trial, name) for trial in timed if getattr(trial, name) is not None]
        if values:
            row[name] = fmean(values)
    row["pass_s"] = records / row["records_per_s"]
    drained_rates = [records / trial.drain_s for trial in timed if trial.drain_s]
    if drained_rates:
        row["drained_records_per_s"] = statistics.mean(drained_rates).value
    return row


def _resources(timed: Sequence[Trial]) -> Row:
    cpu_s = seconds = records = 0.0
    fault_rates = []
    for trial in timed:
        cpu_s += trial.cpu_seconds or 0
        seconds += trial.seconds or 0
        records += (trial.records or 0) * (trial.passes or 0)
        if trial.page_faults is not None and trial.seconds:
            fault_rates.append(trial.page_faults / trial.seconds)
    row = {"cores": cpu_s / seconds, "cpu_s_per_million": 1e6 * cpu_s / records}
    if timed[0].main_cpu_seconds is not None:
        row["main_cores"] = sum(trial.main_cpu_seconds or 0 for trial in timed) / seconds
    if fault_rates:
        row["page_faults_per_s"] = fmean(fault_rates)
    return row


def _cores_to_feed(row: Row, timed: Sequence[Trial]) -> float | None:
    """The loader's CPU time for a record, at the rate at which the step alone would take records."""
    if row.get("headroom"):
        step_cores = fmean(trial.step_cores or 0 for trial in timed)
        return max(0.0, float(row["cores"] * row["headroom"] - step_cores))
    if row.get("utilisation"):
        return float(row["cores"] / row["utilisation"])
    return None


def _slowest_rank(timed: Sequence[Trial]) -> Row:
    shares = timed[0].rank_records
    if not shares:
        return {}
    seconds = [0.0] * len(shares)
    for trial in timed:
        for rank, took in enumerate(trial.rank_seconds or []):
            seconds[rank] += took
    slowest = seconds.index(max(seconds))
    passes = sum(trial.passes or 0 for trial in timed)
    return {"slowest_rank": slowest, "slowest_rank_records_per_s": shares[slowest] * passes / seconds[slowest]}
