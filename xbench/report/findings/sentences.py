"""What a case showed, in plain sentences, the answer first."""

from collections import Counter

from xbench.report import words
from xbench.report.findings import decision, loaders, notes, ranking
from xbench.report.findings.standings import RATE, UTILISATION, WAIT, Row, Standings, best_first
from xbench.results.summary import is_named


def answer(standings: Standings) -> str:
    """With users' loaders, whether they agree comes before which is faster."""
    return " ".join([*loaders.agreement(standings), case_findings(standings)[0]])


def case_findings(standings: Standings) -> list[str]:
    if not standings.rivals:
        statuses = Counter(row.status for row in standings.unranked)
        reason = words.tally(statuses.items()) or "no pipeline was entered"
        return [f"No entry was ranked: {reason}."]
    rows = best_first(standings.contenders, standings.metric)
    if not rows:
        rows = best_first(standings.rivals, standings.metric)
    answer, *details = _answer(standings, rows)
    if standings.is_of_loaders:
        return [answer, *loaders.fewest_workers(standings), *details, *loaders.notes(standings)]
    if standings.case.on_cluster:
        answer = f"{_route(standings)}: {answer}"
        details = _against_local_reading(standings) + details
    details += notes.copies(standings) + notes.mixing(standings) + notes.use_of_workers(standings)
    return [answer, *details, *_ranks(standings, rows[0]), *_baseline(standings), *_controls(standings)]


def conditions(standings: Standings) -> str:
    """What was read, and how it was timed."""
    what = [*_dataset(standings), f"Batch size {standings.case.batch_size:,}."]
    if standings.is_of_loaders:
        what = loaders.conditions(standings)
    sentences = [*what, *_timing(standings)]
    return " ".join(sentences + notes.meaning_of_rates(standings) + notes.extent_of_proof(standings))


def _answer(standings: Standings, rows: list[Row]) -> list[str]:
    if standings.metric is UTILISATION:
        return decision.recommendation(standings, rows)
    winner = ranking.winner(standings, rows, standings.metric)
    if standings.case.step_ms:
        return [
            "Utilisation could not be measured: it leaves out the first batch, so a pass needs two or more. "
            "Use more records or a smaller batch_size.",
            f"With the simulated step, {winner}",
        ]
    sentences = [winner, *ranking.other_backends(standings, rows, standings.metric)]
    if standings.metric is WAIT:
        sentences += _later_batches(standings, rows[0])
        sentences.append(f"Over the whole listing, {ranking.winner(standings, rows, RATE)}")
    elif standings.case.step:
        sentences += decision.headroom(standings, rows)
    elif not standings.is_of_loaders:
        sentences.append(decision.shortest_steps(standings, rows))
    return sentences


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
        return "No entry that streams through the cluster was ranked. Of the local references"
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
