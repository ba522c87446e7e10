"""What a case showed, in plain sentences, the answer first."""

from collections import Counter

from xbench.report import decision, ranking, words
from xbench.report.standings import RATE, UTILISATION, WAIT, Row, Standings, order
from xbench.results.model import Case
from xbench.results.run import Run
from xbench.results.summary import is_named


def case_findings(run: Run, case: Case) -> list[str]:
    return findings(Standings(run, case))


def findings(case: Standings) -> list[str]:
    if not case.rivals:
        statuses = Counter(row.text("status") for row in case.unranked)
        tally = words.listing(f"{amount} {status}" for status, amount in statuses.items())
        return [f"No entry was ranked: {tally or 'no pipeline was entered'}."]
    rows = order(case.contenders, case.measure) or order(case.rivals, case.measure)
    first, *rest = _answer(case, rows)
    if case.on_cluster:
        first, rest = f"{_route(case)}: {first}", [*_placement(case), *rest]
    return [first, *rest, *_ranks(case, rows[0]), *_baseline(case), *_controls(case)]


def _answer(case: Standings, rows: list[Row]) -> list[str]:
    if case.measure is UTILISATION:
        return decision.recommendation(case, rows)
    lead = [ranking.winner(case, rows, case.measure), *ranking.other_backends(case, rows, case.measure)]
    if case.step_ms:
        missing = "Utilisation could not be measured: it leaves out the first batch, so a pass needs two or more."
        return [f"{missing} Use more records or a smaller batch_size.", f"With the simulated step, {lead[0]}"]
    if case.measure is WAIT:
        return [*lead, *_further_names(case, rows[0]), f"Over the whole listing, {ranking.winner(case, rows, RATE)}"]
    return [*lead, decision.shortest_steps(case, rows)]


def _further_names(case: Standings, row: Row) -> list[str]:
    second, further = row.get("second_batch_s"), row.get("further_batch_s")
    if second is None:
        return []
    unit = "name" if case.batch_size == 1 else "batch"
    rest = "" if further is None else f", and each further one {words.duration(further)}"
    return [f"With {row.name}, the second {unit} took {words.duration(second)}{rest}."]


def _route(case: Standings) -> str:
    if not case.contenders:
        return "No entry that streams through the cluster was ranked. Of the local references"
    if case.manifest.study.get("tpu"):
        return "Streamed through the TPU route"
    return "Streamed through a local cluster (a CPU stand-in, not a TPU)"


def _placement(case: Standings) -> list[str]:
    local = [row for row in case.rivals if case.is_reference(row)]
    if not (case.contenders and local) or case.step_ms:
        return []
    best = case.contenders[0]
    return [
        f"Entries marked local read the files in their own process, for reference. {best.name} is "
        f"{ranking.standing(case, best, local[0])}; that is the local entry with the highest rate."
    ]


def _ranks(case: Standings, row: Row) -> list[str]:
    if case.ranks == 1:
        return []
    epochs = int(case.case.settings.get("epochs") or 1)
    often = "exactly once" if epochs == 1 else f"exactly {epochs} times (epochs={epochs})"
    sentence = f"Rates are totals over {case.ranks} ranks."
    if all(each.text("digest") for each in case.ranked):
        sentence += f" By count and digest, the ranks of each ranked entry together delivered each record {often}."
    if row.get("slowest_rank") is not None:
        pace = words.rate(row["slowest_rank_records_per_s"])
        sentence += f" The slowest rank of {row.name} was rank {row['slowest_rank']:.0f}, at {pace} records/s."
    return [sentence]


def _baseline(case: Standings) -> list[str]:
    asked, baseline = case.manifest.baseline, case.baseline
    if not asked or not baseline:
        return []
    if not is_named(baseline.entry, asked):
        state = "was not ranked" if any(is_named(row.entry, asked) for row in case.rows) else "is not"
        return [f"The baseline {asked} {state} in this case, so ratios are to {baseline.name}, the highest rate."]
    verdicts = Counter(row.text("verdict") for row in case.rivals if row is not baseline)
    tally = words.listing(f"{amount} {verdict}" for verdict, amount in verdicts.items())
    return [f"Against the baseline, {baseline.name}, the other entries' rates are: {tally}."] if tally else []


def _controls(case: Standings) -> list[str]:
    return [
        f"Control: {row.entry.control_of} was entered twice, and its copy measured "
        f"{words.spread(row.estimate('control_ratio'), words.times, ' its rate')}, where the truth is 1: "
        f"{row.text('control_verdict')}."
        for row in case.ranked
        if row.text("control_verdict")
    ]
