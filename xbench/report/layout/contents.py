"""The order of a report: the answer, the evidence for it, and how to check it."""

from xbench.report.findings.standings import Standings
from xbench.report.layout import appendix, charts, classic, overview, sources
from xbench.report.layout.anchors import slug
from xbench.report.layout.case_section import case_section
from xbench.report.render.colours import backend_colours
from xbench.report.render.document import Block, Charts, Folded, Heading, Paragraph, Span, separated
from xbench.results.run import Run

# Beyond these, charts and tables are folded away, so that a long report can still be scanned.
OPEN_CASES = 8
OPEN_CURVES = 4

_SWEEPS_NOTE = (
    "Each point is from a case of its own, measured at another time, so the machine's drift lies between points "
    "and no verdict joins them. Vertical lines are 95% intervals. Curves over workers are with their cases."
)


def contents(run: Run) -> list[Block]:
    manifest = run.manifest
    cases = [Standings(run, case) for case in manifest.plan]
    colours = backend_colours(manifest)
    sections = {
        "The classic questions": classic.answers(cases, colours),
        "Cases": _cases(cases, colours),
        "Swept settings": _sweeps(cases, colours),
        "Pipelines": sources.pipeline_sources(manifest),
        "Method": appendix.method(manifest),
        "Machine and versions": appendix.machines_and_versions(manifest),
        "Repeat this run": appendix.repeat(manifest),
    }
    links = []
    body: list[Block] = []
    for title, blocks in sections.items():
        if blocks:
            links.append(Span(title, link=slug(title)))
            body += [Heading(2, title, slug(title)), *blocks]
    return [*overview.opening(manifest, cases, colours), Paragraph(separated(links, " · ")), *body]


def _cases(cases: list[Standings], colours: dict[str, str]) -> list[Block]:
    blocks = []
    for standings in cases:
        blocks += case_section(standings, colours, folded=len(cases) > OPEN_CASES)
    return blocks


def _sweeps(cases: list[Standings], colours: dict[str, str]) -> list[Block]:
    curves = charts.setting_curves(cases, colours)
    if not curves:
        return []
    blocks: list[Block] = [Paragraph(_SWEEPS_NOTE, "note"), Charts(curves[:OPEN_CURVES])]
    rest = curves[OPEN_CURVES:]
    if rest:
        blocks.append(Folded(f"{len(rest)} more", [Charts(rest)]))
    return blocks
