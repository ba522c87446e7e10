"""The classic preset's five questions, answered from the verdicts."""

from collections import defaultdict
from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings.duels import Duel, across_cases, within_cases
from xbench.report.findings.ranking import WITHIN_MARGIN
from xbench.report.findings.standings import RATE, WAIT, Standings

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
    "slower": "The wait grew for",
    "equivalent": f"The wait stayed {WITHIN_MARGIN} for",
    "faster": "The wait was shorter on the larger tree for",
    "inconclusive": "Neither growth nor its absence was shown for",
}


def listing_duels(cases: Sequence[Standings]) -> list[Duel]:
    """Each entry on a larger tree against itself on a smaller one, the greatest growth first."""
    return sorted(across_cases(cases, "files", WAIT), key=_growth, reverse=True)


def listing_findings(duels: Sequence[Duel]) -> list[str]:
    by_verdict: dict[str, list[str]] = defaultdict(list)
    for duel in duels:
        by_verdict[duel.gap.verdict].append(f"{duel.challenger.name} ({words.times(_growth(duel))})")
    sentences = []
    for verdict, claim in _GROWTH_CLAIMS.items():
        if verdict in by_verdict:
            sentences.append(f"{claim} {words.join(by_verdict[verdict])}.")
    return sentences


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


def streaming_route(cases: Sequence[Standings]) -> str:
    route = "the TPU route" if cases[0].run_uses_tpu else "a local cluster: a CPU stand-in, not a TPU"
    return f"tensorflow/interleave reads locally. The others stream through {route}."


def sharing_duels(cases: Sequence[Standings]) -> list[Duel]:
    return within_cases(cases, ["caffe2/shared_reader", "caffe2/shared_batches"], "caffe2/cursor")


def sharing_caveats(cases: Sequence[Standings]) -> set[str]:
    backends = cases[0].manifest.backends
    return {backend.caveat for backend in backends if backend.name == "caffe2" and backend.caveat}


def left_out(cases: Sequence[Standings]) -> list[str]:
    unranked = sum(len(standings.unranked) for standings in cases)
    if not unranked:
        return []
    subject = words.count(unranked, "entry of these cases was", "entries of these cases were")
    return [f"{subject} not ranked; each case gives the reasons."]


def _growth(duel: Duel) -> float:
    return duel.challenger[WAIT.column] / duel.reference[WAIT.column]
