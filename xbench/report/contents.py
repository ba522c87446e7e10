"""The order of a report: the answer, the evidence for it, and how to check it."""

from xbench.report import appendix, charts, classic, overview, sources
from xbench.report.case_section import case_section
from xbench.report.colours import backend_colours
from xbench.report.document import Block, Charts, Folded, Heading, Paragraph, Span
from xbench.report.standings import Standings
from xbench.results.run import Run

# Beyond these, charts and tables are folded away, so that a long report can still be scanned.
OPEN_CASES = 8
OPEN_CURVES = 4


def contents(run: Run) -> list[Block]:
    manifest = run.manifest
    cases = [Standings(run, case) for case in manifest.plan]
    colours = backend_colours(manifest)
    details = [block for case in cases for block in case_section(case, colours, folded=len(cases) > OPEN_CASES)]
    sections = {
        "The classic questions": classic.answers(cases, colours),
        "Cases": details,
        "Swept settings": _sweeps(cases, colours),
        "Pipelines": sources.pipeline_sources(manifest),
        "Method": appendix.method(manifest),
        "Machine and versions": appendix.machines_and_versions(manifest),
        "Repeat this run": appendix.repeat(manifest),
    }
    sections = {title: blocks for title, blocks in sections.items() if blocks}
    links = [part for title in sections for part in (" · ", Span(title, link=charts.slug(title)))]
    blocks = [*overview.opening(manifest, cases, colours), Paragraph(links[1:])]
    for title, section in sections.items():
        blocks += [Heading(2, title, charts.slug(title)), *section]
    return blocks


def _sweeps(cases: list[Standings], colours: dict[str, str]) -> list[Block]:
    curves = charts.setting_curves(cases, colours)
    if not curves:
        return []
    note = (
        "Each point is from a case of its own, measured at another time, so the machine's drift lies between points "
        "and no verdict joins them. Vertical lines are 95% intervals. Curves over workers are with their cases."
    )
    blocks: list[Block] = [Paragraph(note, "note"), Charts(curves[:OPEN_CURVES])]
    if rest := curves[OPEN_CURVES:]:
        blocks.append(Folded(f"{len(rest)} more", [Charts(rest)]))
    return blocks
