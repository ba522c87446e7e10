"""What `xbench matrix` hands to the report."""

from collections.abc import Sequence
from dataclasses import replace

from xbench import scenarios
from xbench.core.words import listed
from xbench.matrix.findings import advice, classic, equality, notes, overview, raw, storage
from xbench.matrix.findings.cautions import cautions
from xbench.matrix.findings.headline import headline, perspective
from xbench.matrix.findings.titles import case_title
from xbench.report.use import CaseView, Overview, Use, common_view
from xbench.results.metrics import RATE, WAIT
from xbench.results.model import Case, Manifest
from xbench.results.run import Run
from xbench.results.standings import Standings
from xbench.scenarios.base import Ranking


def _view(run: Run, case: Case) -> CaseView:
    by_first_batch = scenarios.get(case.scenario).ranking is Ranking.FIRST_BATCH
    standings = Standings(run, case, WAIT if by_first_batch else RATE)
    view = common_view(standings, case_title(run.manifest, case))
    on_storage = storage.advice(run, standings)
    return replace(
        view,
        answer=" ".join(filter(None, [view.answer, equality.caveat(standings)])),
        is_unequal=equality.is_unequal(standings, standings.contenders),
        advice=[*on_storage, *raw.advice(standings)],
        storage_advice=on_storage,
        remarks=[*view.remarks, *notes.remarks(standings)],
        cautions=[*view.cautions, *cautions(standings, by_first_batch)],
        columns=[*view.columns, notes.shortest_step],
    )


def _overview(manifest: Manifest, views: Sequence[CaseView]) -> Overview:
    # The classic cases have a section of their own, where there are others to lead with.
    leading = [view for view in views if view.standings.case.question is None] or views
    names = dict.fromkeys(case.scenario for case in manifest.plan)
    tips = advice.by_framework(leading)
    return Overview(
        title=f"Input pipelines compared: {listed(names)}",
        leading=leading,
        method=_method(manifest),
        headline=[*headline(leading), *_at_the_longest_latency(leading)],
        perspective=perspective(leading),
        advice=[*advice.in_brief(tips, leading), *overview.caveats(views)],
        sections={
            "Each backend's best": overview.backend_table(leading),
            advice.TITLE: advice.in_full(tips),
            "Sharding and resuming": overview.audit_table(manifest),
            "The classic questions": classic.section(views),
        },
    )


def _at_the_longest_latency(views: Sequence[CaseView]) -> list[str]:
    """Return the advice on slow storage from the case that has the most to say, at the longest latency."""
    view = max(views, key=lambda each: (each.standings.case.latency_ms, len(each.storage_advice)))
    if not view.storage_advice:
        return []
    return [f"{view.title}: {' '.join(view.storage_advice)}"]


def _method(manifest: Manifest) -> dict[str, str]:
    span = (
        "On generated data it is that of a long epoch, unless the case says otherwise. On other data it is that of "
        "one whole pass, from iter() to its last record."
    )
    if manifest.format_version == 1:
        span = "It is that of whole passes, so short ones understate a pipeline that is slow to start."
    points = {
        "Limits": (
            "These are measurements of particular pipelines, not of whole frameworks, and they leave out augmentation "
            "and the copy to an accelerator. Unless a case says otherwise, its files were in the page cache if they "
            "fit. The backend caffe2 holds raw cursors: xbench's own readers, which have no framework in them and win "
            "nothing for one."
        ),
        "Proof before rank": (
            "An untimed trial of each entry hashes every record; the count and the sum of the hashes must equal the "
            "dataset's, which are computed without any backend. On large data the proof is bounded, and the case "
            "says how far it went. A pipeline that keeps the data in memory is not ranked."
        ),
        "Rate": (
            f"The throughput in records a second, delivered to one Python consumer after a warm-up. {span} The "
            "shortest step is the time for one batch at that rate: a training step that takes as long could be fed "
            "if loading overlapped it fully, which --set step_ms=N tests."
        ),
    }
    if any(case.settings.get("shuffle") for case in manifest.plan):
        points["Mixing"] = "It runs from 0 for file order to 1 for a full shuffle. Shuffling less is faster."
    if any(case.drained for case in manifest.plan):
        points["Drained"] = (
            "The framework consumes the dataset inside its own runtime, so no record crosses into Python. That rate "
            "has no proof, interval or rank. Crossing has a cost for each batch, so at batch_size=1 it can hide the "
            "difference between two decoders."
        )
    return points


USE = Use("matrix", _view, _overview)
