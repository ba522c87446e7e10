"""The section on the classic preset's five questions."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings import classic
from xbench.report.findings.duels import Duel, tallies
from xbench.report.findings.standings import RATE, WAIT, Row, Standings
from xbench.report.layout.overview import backend_table
from xbench.report.render.document import Block, Bullets, Folded, Heading, Paragraph, Table

_BACKENDS_NOTE = (
    "Each backend's best in the same cases. They hold only the pipelines that the question needs, so mind the labels: "
    "it is the standard cases that compare the backends."
)
_PARSING_NOTE = (
    "Time per record. Drained: TensorFlow consumes the dataset inside its own runtime, so no record crosses into "
    "Python. That is an unranked diagnostic, with no proof and no interval. Crossing has a cost for each batch, "
    "so it shows most at batch_size=1, where it can hide the difference between the decoders."
)


def answers(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    layouts = {1: _listing, 2: _parsing, 3: _interleaving, 4: _streaming, 5: _sharing}
    blocks: list[Block] = []
    for number, question in classic.QUESTIONS.items():
        relevant = [standings for standings in cases if standings.case.question == number]
        if not relevant:
            continue
        blocks.append(Heading(3, f"Q{number}. {question}", f"question-{number}"))
        blocks += layouts[number](relevant) or [Paragraph(classic.UNANSWERED)]
        for note in classic.left_out(relevant):
            blocks.append(Paragraph(note, "note"))
        blocks.append(Paragraph(_BACKENDS_NOTE, "note"))
        blocks.append(backend_table(relevant, colours))
    return blocks


def _listing(cases: Sequence[Standings]) -> list[Block]:
    duels = classic.listing_duels(cases)
    if not duels:
        return []
    rows = []
    for duel in duels:
        smaller = _wait_and_files(duel.reference)
        larger = _wait_and_files(duel.challenger)
        rows.append([duel.challenger.name, smaller, larger, duel.gap.format(inverse=True), duel.gap.verdict])
    return [
        Bullets(classic.listing_findings(duels)),
        Table(["entry", "smaller tree", "larger tree", "growth", "verdict"], rows, right=(1, 2, 3)),
        Paragraph(classic.UNPAIRED, "note"),
    ]


def _wait_and_files(row: Row) -> str:
    return f"{words.duration(row[WAIT.column])} at {words.whole(row['records'])} files"


def _parsing(cases: Sequence[Standings]) -> list[Block]:
    duels = classic.parsing_duels(cases)
    if not duels:
        return []
    headers = ["case", "per_line", "fused", "fused's speed", "verdict", "per_line, drained", "fused, drained"]
    table = Table(headers, [_parsing_cells(duel) for duel in duels], right=(1, 2, 3, 5, 6))
    return [Bullets(tallies(duels)), table, Paragraph(_PARSING_NOTE, "note")]


def _parsing_cells(duel: Duel) -> list[str]:
    return [
        duel.case_label,
        _time_per_record(duel.reference[RATE.column]),
        _time_per_record(duel.challenger[RATE.column]),
        duel.gap.format(),
        duel.gap.verdict,
        _time_per_record(duel.reference["drained_records_per_s"]),
        _time_per_record(duel.challenger["drained_records_per_s"]),
    ]


def _time_per_record(rate: float) -> str:
    return words.duration(1 / rate) if rate else words.NONE


def _interleaving(cases: Sequence[Standings]) -> list[Block]:
    blocks = _tallies_and_table(classic.interleaving_duels(cases))
    duels = classic.interleaving_setting_duels(cases)
    if duels:
        blocks += [
            Paragraph(f"What the settings do to {classic.PARALLEL_PIPELINE}:"),
            Bullets(tallies(duels)),
            Paragraph(classic.UNPAIRED, "note"),
            Folded("Each comparison", [_duel_table(duels)]),
        ]
    return blocks


def _streaming(cases: Sequence[Standings]) -> list[Block]:
    duels = classic.streaming_duels(cases)
    if not duels:
        return []
    return [Paragraph(classic.streaming_route(cases)), *_tallies_and_table(duels)]


def _sharing(cases: Sequence[Standings]) -> list[Block]:
    duels = classic.sharing_duels(cases)
    if not duels:
        return []
    caveats = [Paragraph(caveat, "note") for caveat in classic.sharing_caveats(cases)]
    return [*_tallies_and_table(duels), *caveats]


def _tallies_and_table(duels: Sequence[Duel]) -> list[Block]:
    if not duels:
        return []
    return [Bullets(tallies(duels)), _duel_table(duels)]


def _duel_table(duels: Sequence[Duel]) -> Table:
    headers = ["case", "entry", "records/s", "against", "records/s", "ratio", "verdict"]
    return Table(headers, [_duel_cells(duel) for duel in duels], right=(2, 4, 5))


def _duel_cells(duel: Duel) -> list[str]:
    is_same_entry = duel.challenger.name == duel.reference.name
    against = duel.reference_label if is_same_entry else duel.reference.name
    return [
        duel.case_label,
        duel.challenger.name,
        words.rate(duel.challenger[RATE.column]),
        against,
        words.rate(duel.reference[RATE.column]),
        duel.gap.format(),
        duel.gap.verdict,
    ]
