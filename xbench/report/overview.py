"""The first screen: the findings, and a table of backends by case."""

from collections import Counter
from collections.abc import Sequence

from xbench.report import words
from xbench.report.case_section import anchor
from xbench.report.cautions import cautions
from xbench.report.document import Block, Bullets, Folded, Heading, Paragraph, Span, Table, Text
from xbench.report.findings import findings
from xbench.report.standings import UTILISATION, Standings, best_of_each_backend
from xbench.results.model import FAULTS, Manifest
from xbench.results.statistics import LEAST_ROUNDS

OPEN_FINDINGS = 8


def opening(manifest: Manifest, cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    scenarios = words.listing(dict.fromkeys(case.case.scenario for case in cases))
    blocks: list[Block] = [
        Heading(1, f"Input pipelines compared: {scenarios or 'no cases'}"),
        Paragraph(_conditions(manifest, cases), "note"),
        Heading(2, "Findings"),
        *(Paragraph(text, "warning") for text in _alerts(manifest, cases)),
    ]
    # The classic cases have a section of their own, where there are others to lead with.
    main = [case for case in cases if case.case.question is None] or cases
    items: list[Text] = [[_link(case, strong=True), f": {findings(case)[0]}"] for case in main]
    blocks += [Paragraph(tally, "lead") for tally in _tally(main)]
    blocks.append(Bullets(items[:OPEN_FINDINGS]))
    if rest := items[OPEN_FINDINGS:]:
        blocks.append(Folded(words.count(len(rest), "more case"), [Bullets(rest)]))
    key = (
        "Each backend's best entry, and its label. Bold: ahead of every other backend by a verdict. Compare along a "
        "row only. Ranges in brackets are 95% intervals. The findings hold for these pipelines, data and hardware."
    )
    if any(case.on_cluster for case in main):
        key += " Local: a reference that reads the files itself, in a case about streaming through a cluster."
    blocks += [backend_table(main, colours), Paragraph(key, "note")]
    caveats = {backend.name: backend.caveat for backend in manifest.backends if backend.caveat}
    named = [text if name.lower() in text.lower() else f"{name}: {text}" for name, text in caveats.items()]
    return blocks + [Paragraph([Span("Caveat:", strong=True), f" {text}"], "note") for text in named]


def backend_table(cases: Sequence[Standings], colours: dict[str, str]) -> Table:
    backends = [name for name in colours if any(row.entry.host == name for case in cases for row in case.rows)]
    rows: list[list[Text]] = []
    for case in cases:
        where = f", on {case.machine}" if case.machine and len(case.manifest.machines) > 1 else ""
        winner = case.winning_backend() if case.measure is not UTILISATION else None
        cells = [_cell(case, backend, backend == winner) for backend in backends]
        rows.append([[_link(case), Span(f" ({case.measure.title}{where})", quiet=True)], *cells])
    headers: list[Text] = ["case", *(Span(name, colour=colours[name]) for name in backends)]
    return Table(headers, rows, right=range(1, len(headers)))


def _cell(case: Standings, backend: str, won: bool) -> Text:
    best = best_of_each_backend(case.rivals, case.measure) | best_of_each_backend(case.contenders, case.measure)
    if row := best.get(backend):
        return [Span(case.measure.spell(row[case.measure.column]), won), Span(f" {case.label(row)}", quiet=True)]
    statuses = dict.fromkeys(row.text("status") for row in case.unranked if row.entry.host == backend)
    return Span(", ".join(statuses) or words.NONE, quiet=True)


def _link(case: Standings, strong: bool = False) -> Span:
    return Span(case.case.name, strong, link=anchor(case))


def _conditions(manifest: Manifest, cases: Sequence[Standings]) -> str:
    ranked, entries = sum(len(case.ranked) for case in cases), sum(len(case.rows) for case in cases)
    machines = [f"{words.count(each.cpus_used, 'CPU')} of {each.cpu}" for each in manifest.machines]
    facts = [
        f"xbench, {manifest.started[:10]}",
        machines[0] if len(machines) == 1 else words.count(len(machines), "machine"),
        words.count(manifest.rounds, "round"),
        f"{ranked} of {words.count(entries, 'entry', 'entries')} verified and ranked",
    ]
    return " · ".join(facts)


def _tally(cases: Sequence[Standings]) -> list[str]:
    """A count of verdicts, which is the one thing that can be said across cases and machines."""
    contests = [
        case
        for case in cases
        if case.measure is not UTILISATION and len({row.entry.host for row in case.contenders}) > 1
    ]
    if len(contests) < 2:
        return []
    wins = Counter(case.winning_backend() for case in contests)
    open_cases = wins.pop(None, 0)
    if not wins:
        return []
    scope = f"Of these {len(cases)} cases"
    if len(contests) < len(cases):
        scope = f"Of the {len(contests)} cases here in which backends competed on speed"
    won = words.listing(f"{backend} won {amount}" for backend, amount in wins.most_common())
    return [f"{scope}, {won}" + (f"; in {open_cases}, no backend was shown to be ahead." if open_cases else ".")]


def _alerts(manifest: Manifest, cases: Sequence[Standings]) -> list[str]:
    alerts = []
    rows = [row for case in cases for row in case.rows]
    pending = [row for row in rows if {row.entry.status, *(trial.status for trial in row.measured.trials)} == {"ok"}]
    if any(row.rounds < manifest.rounds for row in pending):
        alerts.append("This run is unfinished, so some entries lack rounds. Go on with --resume.")
    if manifest.rounds < LEAST_ROUNDS:
        alerts.append(f"With under {LEAST_ROUNDS} rounds there are no verdicts: these figures are a first look.")
    if not alerts and (doubted := sum(bool(cautions(case)) for case in cases)):
        alerts.append(f"{words.count(doubted, 'case has', 'cases have')} cautions; read them before quoting a figure.")
    if faults := Counter(row.text("status") for row in rows if row.text("status") in FAULTS):
        tally = words.listing(f"{amount} {status}" for status, amount in faults.items())
        alerts.append(f"Some entries are not ranked because of faults: {tally}. Each case gives the reasons.")
    return alerts
