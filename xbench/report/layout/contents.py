"""The order of a report: the answer, the evidence for it, and how to check it."""

from dataclasses import dataclass

from xbench.report.findings.standings import CURSORS, Standings
from xbench.report.layout import advice, appendix, charts, classic, opening, overview, sources
from xbench.report.layout.anchors import slug
from xbench.report.layout.case_section import case_section
from xbench.report.render.colours import backend_colours
from xbench.report.render.document import Block, Charts, Folded, Heading, Paragraph, Span, separated
from xbench.results.run import Run

MAIN = "report.md"
CASES = "cases.md"
SOURCES = "sources.md"

# With more cases, their charts and tables are folded away, or in Markdown have a file of their own.
OPEN_CASES = 4
OPEN_CURVES = 4

_SWEEPS_NOTE = (
    "Each point is from a case of its own, measured at another time, so the machine's drift lies between points "
    "and no verdict joins them. Vertical lines are 95% intervals. Curves over workers are with their cases."
)


@dataclass(frozen=True)
class Part:
    blocks: list[Block]
    # The Markdown file that holds it. The HTML page holds every part.
    file: str = MAIN


def contents(run: Run) -> list[Part]:
    manifest = run.manifest
    cases = [Standings(run, case) for case in manifest.plan]
    # Backends are listed in this order, with the reference last.
    colours = dict(sorted(backend_colours(manifest).items(), key=lambda item: item[0] == CURSORS))
    # The classic cases have a section of their own, where there are others to lead with.
    leading = [standings for standings in cases if standings.case.question is None] or cases
    evidence = CASES if len(cases) > OPEN_CASES else MAIN
    sections = {
        "Each case in brief": Part(overview.in_brief(leading, colours)),
        advice.TITLE: Part(advice.in_full(leading, colours)),
        "The classic questions": Part(classic.answers(cases, colours)),
        "Cases": Part(_cases(cases, colours), evidence),
        "Swept settings": Part(_sweeps(cases, colours), evidence),
        "The classic questions in full": Part(classic.evidence(cases, colours), evidence),
        "Repeat this run": Part(appendix.repeat(manifest, leading)),
        "Machine and versions": Part(appendix.machines_and_versions(manifest)),
        "Method": Part(appendix.method(manifest)),
        "Pipelines": Part(sources.pipeline_sources(manifest), SOURCES),
    }
    links = []
    body = []
    for title, part in sections.items():
        if part.blocks:
            links.append(Span(title, link=slug(title)))
            body.append(Part([Heading(2, title, slug(title)), *part.blocks], part.file))
    first_screen = opening.first_screen(manifest, cases, leading, colours)
    return [Part([*first_screen, Paragraph(separated(links, " · "))]), *body]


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
