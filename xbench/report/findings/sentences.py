"""What a case showed, in plain sentences, the answer first."""

from collections import Counter
from dataclasses import dataclass, field

from xbench.report import words
from xbench.report.findings import decision, loaders, notes, ranking
from xbench.report.findings.standings import RATE, UTILISATION, WAIT, Row, Standings, best_first
from xbench.results.summary import is_named


@dataclass(frozen=True)
class Findings:
    # One sentence.
    answer: str
    # What else the case's table shows, in words.
    comparisons: list[str] = field(default_factory=list)
    # What the table doesn't show.
    remarks: list[str] = field(default_factory=list)


def answer(standings: Standings) -> str:
    """With users' loaders, whether they agree comes before which is faster."""
    return " ".join([*loaders.agreement(standings), findings(standings).answer])


def case_findings(standings: Standings) -> list[str]:
    found = findings(standings)
    return [found.answer, *found.comparisons, *found.remarks]


def findings(standings: Standings) -> Findings:
    if not standings.rivals:
        statuses = Counter(row.status for row in standings.unranked)
        reason = words.tally(statuses.items()) or "no pipeline was entered"
        return Findings(f"No entry was ranked: {reason}.")
    rows = best_first(standings.adoptable, standings.metric)
    if not rows:
        rows = best_first(standings.rivals, standings.metric)
    found = _on_the_metric(standings, rows)
    if standings.is_of_loaders:
        remarks = [*loaders.fewest_workers(standings), *found.remarks, *loaders.notes(standings)]
        return Findings(found.answer, found.comparisons, remarks)

    remarks = found.remarks + notes.copies(standings) + notes.mixing(standings) + notes.use_of_workers(standings)
    remarks += _ranks(standings, rows[0]) + _baseline(standings) + _controls(standings)
    if standings.case.on_cluster:
        comparisons = _against_local_reading(standings) + found.comparisons
        return Findings(f"{_route(standings)}, {found.answer}", comparisons, remarks)
    return Findings(found.answer, found.comparisons, remarks)


def conditions(standings: Standings) -> str:
    """What was read, and how it was timed."""
    what = [*_dataset(standings), f"Batch size {standings.case.batch_size:,}."]
    if standings.is_of_loaders:
        what = loaders.conditions(standings)
    sentences = [*what, *_timing(standings)]
    return " ".join(sentences + notes.meaning_of_rates(standings) + notes.extent_of_proof(standings))


def _on_the_metric(standings: Standings, rows: list[Row]) -> Findings:
    metric = standings.metric
    if metric is UTILISATION:
        recommendation, *remarks = decision.recommendation(standings, rows)
        return Findings(recommendation, remarks=remarks)
    winner = _among(standings) + ranking.winner(standings, rows, metric)
    if standings.case.step_ms:
        return Findings(
            "Utilisation could not be measured, since it leaves out the first batch and a pass has no second: use "
            "more records or a smaller batch_size.",
            [winner],
        )

    comparisons = ranking.other_backends(standings, rows, metric) + ranking.against_cursors(standings, rows[0], metric)
    if metric is WAIT:
        comparisons += _later_batches(standings, rows[0])
        comparisons.append(f"Over the whole listing, {ranking.winner(standings, standings.rivals, RATE)}")
    elif standings.case.step:
        return Findings(winner, comparisons, decision.headroom(standings, rows))
    elif not (standings.is_of_loaders or standings.has_too_few_records):
        comparisons.append(decision.shortest_steps(standings, standings.contenders or rows))
    return Findings(winner, comparisons)


def _among(standings: Standings) -> str:
    """Says that the raw cursors are left out."""
    if not standings.cursors:
        return ""
    if len({row.entry.host for row in standings.adoptable}) == 1:
        return "Raw cursors aside, "
    return "Of the frameworks, "


def _later_batches(standings: Standings, row: Row) -> list[str]:
    second = row.get("second_batch_s")
    if second is None:
        return []
    sentence = f"With {row.name}, the second {standings.batch_noun} took {words.duration(second)}"
    further = row.get("further_batch_s")
    if further is not None:
        sentence += f", and each further one {words.duration(further)}"
    return [f"{sentence}."]


def _route(standings: Standings) -> str:
    if not standings.contenders:
        return "With no streaming entry ranked, of the local references"
    if standings.run_uses_tpu:
        return "Streamed through the TPU route"
    return "Streamed through a local cluster (a CPU stand-in, not a TPU)"


def _against_local_reading(standings: Standings) -> list[str]:
    local = [row for row in standings.rivals if standings.is_reference(row)]
    if not standings.contenders or not local or standings.case.step_ms:
        return []
    best = standings.contenders[0]
    return [
        f"Entries marked local read the files in their own process, for reference. {best.name} is "
        f"{ranking.relation(standings, best, local[0])}; that is the local entry with the highest rate."
    ]


def _ranks(standings: Standings, best: Row) -> list[str]:
    case = standings.case
    if case.ranks == 1:
        return []
    sentence = f"Rates are totals over {case.ranks} ranks."
    if all(row.text("digest") for row in standings.ranked):
        times = "once" if case.epochs == 1 else f"{case.epochs} times (epochs={case.epochs})"
        sentence += " By count and digest, the ranks of each ranked entry together delivered each record"
        sentence += f" exactly {times}."
    slowest = best.get("slowest_rank")
    if slowest is not None:
        rate = words.rate(best["slowest_rank_records_per_s"])
        sentence += f" The slowest rank of {best.name} was rank {slowest:.0f}, at {rate} records/s."
    return [sentence]


def _baseline(standings: Standings) -> list[str]:
    asked = standings.manifest.baseline
    baseline = standings.baseline
    if not asked or not baseline:
        return []
    if not is_named(baseline.entry, asked):
        was_entered = any(is_named(row.entry, asked) for row in standings.rows)
        state = "was not ranked" if was_entered else "is not"
        return [f"The baseline {asked} {state} in this case, so ratios are to {baseline.name}, the highest rate."]
    verdicts = Counter(row.verdict for row in standings.rivals if row is not baseline)
    if not verdicts:
        return []
    return [f"Against the baseline, {baseline.name}, the other entries' rates are: {words.tally(verdicts.items())}."]


def _controls(standings: Standings) -> list[str]:
    sentences = []
    for row in standings.ranked:
        verdict = row.text("control_verdict")
        if not verdict:
            continue
        ratio = words.with_interval(row.estimate("control_ratio"), words.times)
        sentences.append(
            f"Control: {row.entry.control_of} was entered twice, and its copy measured {ratio} its rate, "
            f"where the truth is 1: {verdict}."
        )
    return sentences


def _dataset(standings: Standings) -> list[str]:
    dataset = standings.dataset
    if not dataset:
        return []
    origin = "Generated data" if standings.case.data is None else dataset.name
    sizes = [words.count(dataset.records, "record")]
    if dataset.files:
        sizes.append(words.count(dataset.files, "file"))
    if dataset.size_bytes:
        sizes.append(words.size(dataset.size_bytes))
    return [f"{origin} ({dataset.format}): {', '.join(sizes)}."]


def _timing(standings: Standings) -> list[str]:
    if not standings.ranked:
        return []
    row = standings.ranked[0]
    sentence = f"Measured over {words.count(row.rounds, 'round')}"
    if standings.machine != "local":
        sentence += f" on {standings.machine}"
    sentence += ", in turns" if row.text("method") == "turns" else ", solo"
    reason = row.text("method_reason")
    if reason:
        sentence += f": {reason.rstrip('.')}"
    return [f"{sentence}."]
