"""The tables of backends by case and of their audits, and the backends' own caveats."""

from collections.abc import Sequence

from xbench.matrix.findings import equality
from xbench.matrix.findings.headline import lead
from xbench.report import words
from xbench.report.layout.anchors import case_anchor
from xbench.report.render.colours import backend_colours
from xbench.report.render.document import Block, Paragraph, Span, Table, Text, prose
from xbench.report.use import UNEQUAL, CaseView
from xbench.results.metrics import UTILISATION
from xbench.results.model import BackendInfo, Manifest
from xbench.results.result import EntryRole
from xbench.results.standings import Standings

_KEY = (
    "Brackets hold 95% confidence intervals. Bold: ahead of every other framework by a verdict, and the lead is over "
    "the next. A verdict pairs the rounds, and so may be clear where intervals overlap. Compare along a row only."
)
_AUDITS = (
    "`xbench audit` ran each recommended pipeline on 2 and 3 ranks, with 2 workers and a shuffle, on a small generated "
    "dataset. Its shards are uneven on purpose, so ranks that divide whole shards get unequal steps: cut them to one "
    "length before you train. A pipeline with no state to save can resume only by reading up to its place again."
)
_ANSWERS = {"pass": "yes", "fail": "no", "unknown": "not shown"}


def backend_table(views: Sequence[CaseView]) -> list[Block]:
    """Tabulate each backend's best entry in each case, where there are several cases."""
    if len(views) < 2:
        return []
    entered = set()
    for view in views:
        entered |= {entry.host for entry in view.standings.case.entries}
    colours = backend_colours(views[0].standings.manifest)
    backends = [name for name in colours if name in entered]
    swatches = [Span(name, colour=colours[name]) for name in backends]
    headers: list[Text] = ["case", *swatches, "lead"]
    rows = [_row(view, backends) for view in views]
    key = _KEY
    if any(view.is_unequal for view in views):
        key += f" {UNEQUAL} The frameworks' work is not equal, and the case says how."
    return [Table(headers, rows, right=range(1, len(headers))), Paragraph(key, "note")]


def audit_table(manifest: Manifest) -> list[Block]:
    """Tabulate the audits of the recommended pipelines, if the run has any."""
    rows: list[list[Text]] = []
    for audit in manifest.audits:
        answers = [_ANSWERS[result] for result in (audit.ranks, audit.steps, audit.resume)]
        rows.append([audit.pipeline, audit.data, *answers, prose(audit.resume_detail)])
    if not rows:
        return []
    headers: list[Text] = ["pipeline", "data", "shards exactly", "equal steps", "resumes exactly", "resuming"]
    return [Paragraph(prose(_AUDITS), "note"), Table(headers, rows)]


def caveats(views: Sequence[CaseView]) -> list[Block]:
    """List the caveats that apply to these cases, each with its backend's name."""
    blocks: list[Block] = []
    for backend in views[0].standings.manifest.backends:
        if not backend.caveat or not any(_applies(backend, view.standings) for view in views):
            continue
        caveat = backend.caveat
        if backend.name.lower() not in caveat.lower():
            caveat = f"{backend.name}: {caveat}"
        block = Paragraph([Span("Caveat:", strong=True), *prose(f" {caveat}")], "note")
        # A backend has the same caveat in each of its environments.
        if block not in blocks:
            blocks.append(block)
    return blocks


def _applies(backend: BackendInfo, standings: Standings) -> bool:
    if not any(result.entry.host == backend.key for result in standings.ranked):
        return False
    # Such a backend's caveat is about those formats alone.
    if backend.name in equality.THROUGH_PYTHON:
        return equality.reads_through_python(standings, backend.name)
    return True


def _row(view: CaseView, backends: Sequence[str]) -> list[Text]:
    standings = view.standings
    detail = standings.metric.title
    if standings.machine and len(standings.manifest.machines) > 1:
        detail += f", on {standings.machine}"
    title = [Span(view.marked_title, link=case_anchor(standings)), Span(f" ({detail})", quiet=True)]

    winner = None
    margin: Text = words.NONE
    found = lead(standings)
    if found and standings.metric is not UTILISATION:
        margin = Span("none shown", quiet=True)
        if found.is_clear:
            winner = found.best.entry.host
            ratio = standings.compare(found.best, found.runner_up, standings.metric).ratio
            margin = _figure(words.with_interval(ratio, brief=True))
    cells = [_cell(standings, backend, has_won=backend == winner) for backend in backends]
    return [title, *cells, margin]


def _cell(standings: Standings, backend: str, has_won: bool) -> Text:
    best = standings.best_of_each_backend().get(backend)
    if best is None:
        statuses = dict.fromkeys(result.status for result in standings.unranked if result.entry.host == backend)
        return Span(", ".join(statuses) or words.NONE, quiet=True)
    shown = words.with_interval(best.estimate(standings.metric), words.FORMATS[standings.metric], brief=True)
    if best.role is EntryRole.LOCAL:
        shown += " local"
    return _figure(shown, strong=has_won)


def _figure(shown: str, strong: bool = False) -> Text:
    """Set a figure's interval in smaller type."""
    figure, bracket, interval = shown.partition(" (")
    return [Span(figure, strong=strong), Span(bracket + interval, quiet=True)]
