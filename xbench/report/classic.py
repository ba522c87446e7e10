"""The classic preset's five questions, answered from the verdicts."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from xbench.report import duels, words
from xbench.report.document import Block, Bullets, Folded, Heading, Paragraph, Table
from xbench.report.duels import Duel
from xbench.report.overview import backend_table
from xbench.report.ranking import WITHIN
from xbench.report.standings import RATE, WAIT, Row, Standings

UNPAIRED = (
    "These compare separate cases on one machine, which were not measured in the same rounds: the intervals are "
    "unpaired, and don't cover the machine's drift between cases."
)
BESIDE = (
    "Each backend's best in the same cases. They hold only the pipelines that the question needs, so mind the labels: "
    "it is the standard cases that compare the backends."
)


def answers(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    blocks: list[Block] = []
    for number, (question, answer) in enumerate(_QUESTIONS.items(), 1):
        if own := [case for case in cases if case.case.question == number]:
            unanswered = Paragraph("Not answered: the entries to compare were not both ranked on one machine.")
            blocks += [Heading(3, f"Q{number}. {question}", f"question-{number}"), *(answer(own) or [unanswered])]
            if missing := sum(len(case.unranked) for case in own):
                left_out = words.count(missing, "entry of these cases was", "entries of these cases were")
                blocks.append(Paragraph(f"{left_out} not ranked; each case gives the reasons.", "note"))
            blocks += [Paragraph(BESIDE, "note"), backend_table(own, colours)]
    return blocks


def _listing(cases: Sequence[Standings]) -> list[Block]:
    found = duels.across(cases, "files", WAIT, lambda row: True)
    if not found:
        return []
    found.sort(key=lambda duel: duel.other[WAIT.column] / duel.one[WAIT.column])
    groups: dict[str, list[str]] = defaultdict(list)
    for duel in found:
        groups[duel.gap.verdict].append(
            f"{duel.one.name} ({words.times(duel.one[WAIT.column] / duel.other[WAIT.column])})"
        )
    claims = {
        "slower": "The wait grew for",
        "equivalent": f"The wait stayed {WITHIN} for",
        "faster": "The wait was shorter on the larger tree for",
        "inconclusive": "Neither growth nor its absence was shown for",
    }
    rows = [
        [
            duel.one.name,
            *(f"{words.duration(r[WAIT.column])} at {words.whole(r['records'])} files" for r in (duel.other, duel.one)),
            duel.gap.spelled(inverse=True),
            duel.gap.verdict,
        ]
        for duel in found
    ]
    return [
        Bullets([f"{claim} {words.listing(groups[verdict])}." for verdict, claim in claims.items() if groups[verdict]]),
        Table(["entry", "smaller tree", "larger tree", "growth", "verdict"], rows, (1, 2, 3)),
        Paragraph(UNPAIRED, "note"),
    ]


def _parsing(cases: Sequence[Standings]) -> list[Block]:
    found = duels.within(cases, ["tensorflow/fused"], "tensorflow/per_line")
    if not found:
        return []

    def each_record(row: Row, column: str) -> str:
        return words.duration(1 / row[column]) if row[column] else words.NONE

    rows = [
        [
            duel.where,
            *(each_record(row, RATE.column) for row in (duel.other, duel.one)),
            duel.gap.spelled(),
            duel.gap.verdict,
            *(each_record(row, "drained_records_per_s") for row in (duel.other, duel.one)),
        ]
        for duel in found
    ]
    headers = ["case", "per_line", "fused", "fused's speed", "verdict", "per_line, drained", "fused, drained"]
    note = (
        "Time per record. Drained: TensorFlow consumes the dataset inside its own runtime, so no record crosses into "
        "Python. That is an unranked diagnostic, with no proof and no interval. Crossing has a cost for each batch, "
        "so it shows most at batch_size=1, where it can hide the difference between the decoders."
    )
    return [Bullets(duels.tallies(found)), Table(headers, rows, (1, 2, 3, 5, 6)), Paragraph(note, "note")]


def _interleaving(cases: Sequence[Standings]) -> list[Block]:
    parallel = "tensorflow/interleave_map_and_batch"
    blocks = _paired(duels.within(cases, [parallel], "tensorflow/flat_map_batch_decode"))
    changes = [
        duel
        for setting in ("parser_calls", "deterministic")
        for duel in duels.across(cases, setting, RATE, lambda row: duels.pipeline(row) == parallel)
    ]
    if changes:
        blocks += [Paragraph(f"What the settings do to {parallel}:"), Bullets(duels.tallies(changes))]
        blocks += [Paragraph(UNPAIRED, "note"), Folded("Each comparison", [duels.table(changes)])]
    return blocks


def _streaming(cases: Sequence[Standings]) -> list[Block]:
    found = duels.within(cases, ["tensorflow/streaming_files", "tensorflow/data_service"], "tensorflow/interleave")
    route = "the TPU route" if cases[0].manifest.study.get("tpu") else "a local cluster: a CPU stand-in, not a TPU"
    note = f"tensorflow/interleave reads locally. The others stream through {route}."
    return [Paragraph(note), *_paired(found)] if found else []


def _sharing(cases: Sequence[Standings]) -> list[Block]:
    found = duels.within(cases, ["caffe2/shared_reader", "caffe2/shared_batches"], "caffe2/cursor")
    caveats = {backend.caveat for backend in cases[0].manifest.backends if backend.name == "caffe2" and backend.caveat}
    return [*_paired(found), *(Paragraph(caveat, "note") for caveat in caveats)] if found else []


def _paired(found: Sequence[Duel]) -> list[Block]:
    return [Bullets(duels.tallies(found)), duels.table(found)] if found else []


_QUESTIONS: dict[str, Callable[[Sequence[Standings]], list[Block]]] = {
    "Does the wait for the first file name grow with the tree?": _listing,
    "Is the fused CsvDataset faster than decode_csv on each line?": _parsing,
    "Do parallel interleave and fused operations beat flat_map, batch and decode?": _interleaving,
    "What does streaming from coordinator to worker cost, against local reading?": _streaming,
    "What does a shared reader cost, against a raw cursor?": _sharing,
}
