"""The summary: a row for each entry, derived from the plan and the trials alone. docs/runs.md explains each column."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pandas as pd

from xbench import scenarios
from xbench.results import statistics
from xbench.results.model import Case, Entry, Manifest, Trial

_NAMES = ["scenario", "case", "entry", "backend", "pipeline", "label", "environment", "workers"]
# `workers` differs among a case's entries, and `records` is what a pass delivered.
_SETTINGS = [setting.name for setting in scenarios.all_settings() if setting.name not in ("workers", "records")]
_TEXTS = ["status", "reason", "verdict", "method", "method_reason", "dataset", "digest", "containers", "machine"]
_FIGURES = [
    *("records", "rounds", "records_per_s", "records_per_s_low", "records_per_s_high", "ratio", "ratio_low"),
    *("ratio_high", "rounds_needed", "first_batch_s", "first_batch_s_low", "first_batch_s_high", "second_batch_s"),
    *("further_batch_s", "pass_s", "pass_start_s", "end_of_pass_s", "import_s", "start_s", "build_s", "cores"),
    *("cpu_s_per_million", "peak_memory_mb", "mapped_memory_mb", "import_memory_mb", "utilisation"),
    *("utilisation_low", "utilisation_high", "slowest_rank", "slowest_rank_records_per_s", "drained_records_per_s"),
    *("page_faults_per_s", "other_load", "control_ratio", "control_ratio_low", "control_ratio_high"),
]
_LAST_TEXTS = ["control_of", "control_verdict", "first_batch_verdict"]
_WHOLE = ["workers", "records", "rounds", "rounds_needed", "slowest_rank"]


@dataclass
class Measured:
    """An entry and its trials."""

    entry: Entry
    trials: list[Trial]

    @property
    def timed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.kind == "timed" and trial.status == "ok"]

    @property
    def outcome(self) -> tuple[str, str]:
        """The status and its reason."""
        steps: list[Entry | Trial] = [self.entry, *self.trials]
        for step in steps:
            if step.status != "ok":
                return step.status, step.reason
        if not self.timed:
            return "unavailable", "not measured: the run stopped before this entry was timed; go on with --resume"
        return "ok", ""

    def by_round(self, figure: Callable[[Trial], float | None]) -> dict[int | None, float]:
        return {trial.round: value for trial in self.timed if (value := figure(trial))}


def rate(trial: Trial) -> float | None:
    """Records a second in a timed trial."""
    if trial.status != "ok" or not (trial.records and trial.passes and trial.seconds):
        return None
    return trial.records * trial.passes / trial.seconds


def measured(case: Case, trials: Sequence[Trial]) -> list[Measured]:
    own: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.case == case.name:
            own[trial.entry].append(trial)
    return [Measured(entry, own[entry.name]) for entry in case.entries]


def ratio(
    one: Measured, other: Measured, comparisons: int = 1, figure: Callable[[Trial], float | None] = rate
) -> statistics.Estimate | None:
    """One entry's figure over another's, paired by round. None where they share no round."""
    ours, theirs = one.by_round(figure), other.by_round(figure)
    shared = [number for number in ours if number in theirs]
    if not shared:
        return None
    return statistics.paired_ratio([ours[n] for n in shared], [theirs[n] for n in shared], comparisons)


def summarise(manifest: Manifest, trials: Sequence[Trial], cases: Sequence[Case] | None = None) -> pd.DataFrame:
    """In the plan's order of cases, and within each from the fastest entry down, with the unranked last."""
    rows = [storable(row) for case in cases or manifest.plan for row in _case_rows(manifest, case, trials)]
    frame = pd.DataFrame(rows, columns=[*_NAMES, *_SETTINGS, *_TEXTS, *_FIGURES, *_LAST_TEXTS])
    frame[_TEXTS + _LAST_TEXTS] = frame[_TEXTS + _LAST_TEXTS].astype(object).fillna("").astype(str)
    frame[_FIGURES] = frame[_FIGURES].astype(float)
    counts = [name for name in _SETTINGS if name != "step_ms" and frame[name].dtype == float]
    return frame.astype(dict.fromkeys(_WHOLE + counts, "Int64"))


def storable(row: dict[str, Any]) -> dict[str, Any]:
    """pandas keeps text as UTF-8, which can't hold the undecodable bytes of a file name."""
    return {key: v.encode(errors="backslashreplace").decode() if isinstance(v, str) else v for key, v in row.items()}


def _case_rows(manifest: Manifest, case: Case, trials: Sequence[Trial]) -> list[dict[str, Any]]:
    everyone = measured(case, trials)
    rows = {each.entry.name: _row(manifest, case, each) for each in everyone}
    ranked = sorted(
        (each for each in everyone if each.outcome[0] == "ok"), key=lambda each: -rows[each.entry.name]["records_per_s"]
    )
    rivals = [each for each in ranked if not each.entry.control_of] or ranked
    if ranked:
        named = [each for each in rivals if is_named(each.entry, manifest.baseline)]
        baseline = (named or rivals)[0]
        comparisons = statistics.pairs(len(ranked), baseline_was_chosen=len(named) == 1)
        earliest = min(rivals, key=lambda each: rows[each.entry.name].get("first_batch_s", math.inf))
        for each in ranked:
            row = rows[each.entry.name]
            row |= _against_baseline(each, baseline, comparisons) | _against_twin(each, ranked)
            wait = ratio(earliest, each, statistics.pairs(len(ranked), False), lambda trial: trial.first_batch_s)
            row["first_batch_verdict"] = "baseline" if each is earliest else statistics.verdict(wait) if wait else ""
    return [rows.pop(each.entry.name) for each in ranked] + list(rows.values())


def is_named(entry: Entry, name: str | None) -> bool:
    """Whether --baseline names this entry, or its pipeline."""
    return name in (entry.name, f"{entry.backend}/{entry.pipeline}")


def _against_baseline(one: Measured, baseline: Measured, comparisons: int) -> dict[str, Any]:
    if one is baseline:
        return {"ratio": 1.0, "ratio_low": 1.0, "ratio_high": 1.0, "verdict": "baseline"}
    found = ratio(one, baseline, comparisons)
    if found is None:
        return {"verdict": "inconclusive"}
    verdict = statistics.verdict(found)
    needed = statistics.rounds_needed(found, comparisons) if verdict == "inconclusive" else None
    return _spread("ratio", found) | {"verdict": verdict, "rounds_needed": needed}


def _against_twin(one: Measured, ranked: Sequence[Measured]) -> dict[str, Any]:
    twin = next((each for each in ranked if each.entry.name == one.entry.control_of), None)
    found = ratio(one, twin, statistics.pairs(len(ranked), False)) if twin else None
    return _spread("control_ratio", found) | {"control_verdict": statistics.verdict(found)} if found else {}


def _spread(name: str, estimate: statistics.Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _row(manifest: Manifest, case: Case, one: Measured) -> dict[str, Any]:
    entry, (status, reason) = one.entry, one.outcome
    row: dict[str, Any] = {**case.settings, "scenario": case.scenario, "case": case.name, "entry": entry.name}
    row |= {name: getattr(entry, name) for name in ("backend", "pipeline", "label", "environment", "workers")}
    row |= {"status": status, "reason": reason, "control_of": entry.control_of, "records": None}
    if dataset := manifest.datasets.get(case.name):
        row["dataset"] = dataset.name
        row.setdefault("format", dataset.format)
    for proof in (trial for trial in one.trials if trial.kind == "proof"):
        row |= {name: getattr(proof, name) for name in ("records", "digest", "containers", "machine")}
        if status == "ok":
            row |= {"peak_memory_mb": proof.peak_memory_mb, "mapped_memory_mb": proof.mapped_memory_mb}
    if status == "ok":
        backend = next(backend for backend in manifest.backends if backend.key == entry.host)
        row |= {"import_s": backend.import_s, "import_memory_mb": backend.import_memory_mb} | _figures(one)
    return row


def _figures(one: Measured) -> dict[str, Any]:
    timed = one.timed
    records = timed[0].records or 0
    row: dict[str, Any] = {"rounds": len(timed), "method": timed[0].method, "method_reason": timed[0].method_reason}
    spreads: dict[str, Callable[[Trial], float | None]] = {
        "records_per_s": rate,
        "first_batch_s": lambda trial: trial.first_batch_s,
        "utilisation": lambda trial: trial.utilisation,
    }
    for name, figure in spreads.items():
        if values := list(one.by_round(figure).values()):
            row |= _spread(name, statistics.mean(values))
    if "utilisation" in row:
        row["utilisation_high"] = min(row["utilisation_high"], 1.0)
    for name in (
        "second_batch_s",
        "further_batch_s",
        "pass_start_s",
        "end_of_pass_s",
        "start_s",
        "build_s",
        "other_load",
    ):
        if values := [getattr(trial, name) for trial in timed if getattr(trial, name) is not None]:
            row[name] = fmean(values)
    cpu = sum(trial.cpu_seconds or 0 for trial in timed)
    row["pass_s"] = records / row["records_per_s"]
    row["cores"] = cpu / sum(trial.seconds or 0 for trial in timed)
    row["cpu_s_per_million"] = 1e6 * cpu / (records * sum(trial.passes or 0 for trial in timed))
    if faults := [
        trial.page_faults / trial.seconds for trial in timed if trial.page_faults is not None and trial.seconds
    ]:
        row["page_faults_per_s"] = fmean(faults)
    if drains := [records / trial.drain_s for trial in timed if trial.drain_s]:
        row["drained_records_per_s"] = statistics.mean(drains).value
    if shares := timed[0].rank_records:
        seconds = [sum(each) for each in zip(*(trial.rank_seconds or [] for trial in timed), strict=True)]
        row["slowest_rank"] = slowest = seconds.index(max(seconds))
        row["slowest_rank_records_per_s"] = shares[slowest] * sum(trial.passes or 0 for trial in timed) / max(seconds)
    return row
