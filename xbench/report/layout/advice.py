"""What to do in each framework: in brief on the first screen, and case by case below it."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.findings.advice import Advice, by_framework, most_telling
from xbench.report.findings.labels import short_names
from xbench.report.findings.standings import Standings
from xbench.report.layout.anchors import slug, source_anchor
from xbench.report.render.document import Block, Bullets, Heading, Paragraph, Span, Table, Text

TITLE = "What to use in each framework"
# For all the frameworks together.
_TIPS_ON_FIRST_SCREEN = 6


def in_brief(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    frameworks = by_framework(cases)
    names = short_names(cases)
    items: list[Text] = []
    for framework, advice in frameworks.items():
        shown = most_telling(advice, max(1, _TIPS_ON_FIRST_SCREEN // len(frameworks)))
        item: list[str | Span] = [Span(f"If you use {framework}", strong=True, colour=colours[framework])]
        for each in shown:
            if len(cases) == 1:
                item.append(f", {each.verb} ")
            elif len(shown) == 1:
                item.append(f" for {names[each.standings]}, {each.verb} ")
            else:
                item.append(f"{':' if each is shown[0] else ''} For {names[each.standings]}, {each.verb} ")
            item += [_choice(each), f": {each.reason}."]
        if len(shown) == 1 and shown[0].gains and shown[0].how:
            item.append(Span(f" {shown[0].how}", quiet=True))
        if len(shown) < len(advice):
            item += [" ", Span(f"All {len(advice)} cases", quiet=True, link=_anchor(framework, frameworks))]
        items.append(item)
    if not items:
        return []
    return [Bullets(items)]


def in_full(cases: Sequence[Standings], colours: dict[str, str]) -> list[Block]:
    frameworks = by_framework(cases)
    if not frameworks:
        return []
    names = short_names(cases)
    note = (
        "A name links to the code that was measured. 'xbench export RUN ENTRY --case CASE' prints it as one file that "
        "runs alone."
    )
    blocks: list[Block] = [Paragraph(note, "note")]
    for framework, advice in frameworks.items():
        rows: list[list[Text]] = []
        for each in advice:
            rows.append([names[each.standings], _choice(each), each.how, _gain(each)])
        blocks.append(Heading(3, f"If you use {framework}", _anchor(framework, frameworks)))
        blocks.append(Table(["case", "use", "how", "gain"], rows))
    return blocks


def _gain(advice: Advice) -> str:
    if advice.best is advice.stock:
        return f"{words.NONE} (it is stock)"
    return advice.reason


def _choice(advice: Advice) -> Span:
    standings = advice.standings
    return Span(advice.choice.name, link=source_anchor(standings.manifest, standings.case, advice.choice.entry))


def _anchor(framework: str, frameworks: dict[str, list[Advice]]) -> str:
    return slug(f"use {list(frameworks).index(framework) + 1} {framework}")
