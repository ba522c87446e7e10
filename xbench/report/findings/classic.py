"""The classic preset's five questions, answered from the verdicts."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings.cautions import case_cautions
from xbench.report.findings.duels import Duel, across_cases, within_cases
from xbench.report.findings.ranking import WITHIN_MARGIN
from xbench.report.findings.standings import CURSORS, RATE, WAIT, Standings

QUESTIONS = {
    1: "Does the wait for the first file name grow with the tree?",
    2: "Is the fused CsvDataset faster than decode_csv on each line?",
    3: "Do parallel interleave and fused operations beat flat_map, batch and decode?",
    4: "What does streaming from coordinator to worker cost, against local reading?",
    5: "What does a shared reader cost, against a raw cursor?",
}
PARALLEL_PIPELINE = "tensorflow/interleave_map_and_batch"
UNANSWERED = "Not answered: the entries to compare were not both ranked on one machine."
UNPAIRED = (
    "These compare separate cases on one machine, which were not measured in the same rounds: the intervals are "
    "unpaired, and don't cover the machine's drift between cases."
)
_GROWTH_CLAIMS = {
    "slower": "grew",
    "equivalent": f"stayed {WITHIN_MARGIN} for",
    "faster": "shrank for",
    "inconclusive": "was not shown to change for",
}


def listing_duels(cases: Sequence[Standings]) -> list[Duel]:
    """Each entry on a larger tree against itself on a smaller one, the greatest growth first."""
    return sorted(across_cases(cases, "files", WAIT), key=_growth, reverse=True)


def listing_answer(duels: Sequence[Duel]) -> str:
    clauses = []
    for verdict, claim in _GROWTH_CLAIMS.items():
        matching = [duel for duel in duels if duel.gap.verdict == verdict]
        entries = [duel.challenger.name for duel in matching]
        if verdict == "slower":
            entries = [f"{duel.gap.format(inverse=True)} for {duel.challenger.name}" for duel in matching]
        if entries:
            clauses.append(f"{claim} {words.join(entries)}")
    return f"On the larger tree the wait {'; it '.join(clauses)}."


def parsing_duels(cases: Sequence[Standings]) -> list[Duel]:
    return within_cases(cases, ["tensorflow/fused"], "tensorflow/per_line")


def interleaving_duels(cases: Sequence[Standings]) -> list[Duel]:
    return within_cases(cases, [PARALLEL_PIPELINE], "tensorflow/flat_map_batch_decode")


def interleaving_setting_duels(cases: Sequence[Standings]) -> list[Duel]:
    duels = []
    for setting in ("parser_calls", "deterministic"):
        duels += across_cases(cases, setting, RATE, PARALLEL_PIPELINE)
    return duels


def streaming_duels(cases: Sequence[Standings]) -> list[Duel]:
    return within_cases(cases, ["tensorflow/streaming_files", "tensorflow/data_service"], "tensorflow/interleave")


def sharing_duels(cases: Sequence[Standings]) -> list[Duel]:
    return within_cases(cases, ["caffe2/shared_reader", "caffe2/shared_batches"], "caffe2/cursor")


def notes(question: int, cases: Sequence[Standings]) -> list[str]:
    """What must stand beside the answer."""
    found = []
    if question == 4:
        route = "the TPU route" if cases[0].run_uses_tpu else "a local cluster: a CPU stand-in, not a TPU"
        found.append(f"tensorflow/interleave reads locally. The others stream through {route}.")
    if question == 5:
        backends = cases[0].manifest.backends
        found += [backend.caveat for backend in backends if backend.name == CURSORS and backend.caveat]
    unranked = sum(len(standings.unranked) for standings in cases)
    if unranked:
        subject = words.count(unranked, "entry of these cases was", "entries of these cases were")
        found.append(f"{subject} not ranked; each case gives the reasons.")
    doubted = sum(bool(case_cautions(standings)) for standings in cases)
    if doubted:
        found.append(f"{words.count(doubted, 'case has', 'cases have')} a caution.")
    return found


def _growth(duel: Duel) -> float:
    return duel.challenger[WAIT.column] / duel.reference[WAIT.column]
