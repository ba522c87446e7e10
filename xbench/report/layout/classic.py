"""The sections on the classic preset's five questions: each one's answer and chart, and its tables."""

from collections.abc import Iterator, Sequence

from xbench.report import words
from xbench.report.findings import classic
from xbench.report.findings.duels import Duel, by_pipeline, in_one_sentence, tallies
from xbench.report.findings.standings import RATE, WAIT, Row, Standings
from xbench.report.layout.overview import backend_table
from xbench.report.render import drawing
from xbench.report.render.document import Block, Bullets, Chart, Charts, Folded, Heading, Paragraph, Span, Table
from xbench.report.render.drawing import Bar, Panel

_BACKENDS_NOTE = (
    "Each backend's best in the same cases. They hold only the pipelines that the question needs, so mind the labels: "
    "it is the standard cases that compare the backends."
)
_PARSING_NOTE = (
    "Time per record. Drained: TensorFlow consumes the dataset inside its own runtime, so no record crosses into "
    "Python. That is an unranked diagnostic, with no proof and no interval. Crossing has a cost for each batch, "
    "so it shows most at batch_size=1, where it can hide the difference between the decoders."
)


_DUELS = {
    1: classic.listing_duels,
    2: classic.parsing_duels,
    3: classic.interleaving_duels,
    4: classic.streaming_duels,
    5: classic.sharing_duels,
}


def answers(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    blocks: list[Block] = []
    for number, relevant in _by_question(cases):
        blocks.append(Heading(3, f"Q{number}. {classic.QUESTIONS[number]}", f"question-{number}"))
        duels = _DUELS[number](relevant)
        if duels:
            sentence = classic.listing_answer(duels) if number == 1 else in_one_sentence(duels)
            blocks += [Paragraph(sentence, "lead"), Charts([_chart(number, duels, colours)])]
        else:
            blocks.append(Paragraph(classic.UNANSWERED))
        notes = [f"{note} " for note in classic.notes(number, relevant)]
        blocks.append(Paragraph([*notes, Span("The tables", link=f"tables-{number}")], "note"))
    return blocks


def evidence(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    layouts = {1: _listing, 2: _parsing, 3: _interleaving, 4: _streaming, 5: _sharing}
    blocks: list[Block] = []
    for number, relevant in _by_question(cases):
        tables = [*layouts[number](relevant), Paragraph(_BACKENDS_NOTE, "note"), backend_table(relevant, colours)]
        blocks.append(Folded(f"Q{number}. {classic.QUESTIONS[number]}", tables, f"tables-{number}"))
    return blocks


def _by_question(cases: Sequence[Standings]) -> Iterator[tuple[int, list[Standings]]]:
    for number in classic.QUESTIONS:
        relevant = [standings for standings in cases if standings.case.question == number]
        if relevant:
            yield number, relevant


def _chart(number: int, duels: Sequence[Duel], colours: dict[str, str]) -> Chart:
    several_cases = len({duel.case_label for duel in duels}) > 1
    several_entries = len({duel.challenger.name for duel in duels}) > 1
    bars = []
    for duel in duels:
        entry = duel.challenger.name if several_entries or not several_cases else ""
        case = duel.case_label if several_cases else ""
        ratio = duel.gap.inverse if number == 1 else duel.gap.ratio
        bars.append(
            Bar(case or entry, _without_backend(entry) if case else "", colours[duel.challenger.entry.host], [ratio])
        )
    first = duels[0]
    if number == 1:
        title = "How much longer the first name takes"
        subtitle = (
            f"at {words.whole(first.challenger['records'])} files than at {words.whole(first.reference['records'])}"
        )
    else:
        title = f"Rate over that of {first.reference_label}"
        subtitle = words.join(by_pipeline(duels))
    svg = drawing.bars(title, subtitle, [Panel("with 95% intervals; dashes: the same", words.times, goal=1)], bars)
    return Chart(f"question-{number}", f"{title}: {subtitle}", svg)


def _without_backend(entry: str) -> str:
    return entry.partition("/")[2]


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
    return _tallies_and_table(classic.streaming_duels(cases))


def _sharing(cases: Sequence[Standings]) -> list[Block]:
    return _tallies_and_table(classic.sharing_duels(cases))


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
