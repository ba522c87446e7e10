"""Writes the files, escaping text as each format needs."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2
import pandas as pd

from xbench.errors import XbenchError
from xbench.report import words
from xbench.report.contents import contents
from xbench.report.document import Block, Chart, Charts, Folded, spans
from xbench.report.privacy import publishable
from xbench.results.folder import replace
from xbench.results.run import Run

_MARKUP = re.compile(
    r"[\\`*\[\]|~$#]"
    # An underscore inside a word is no emphasis, and most pipelines' names have one.
    r"|(?<![^\W_])_|_(?![^\W_])"
    # GitHub would make links and emoji of these.
    r"|:(?=//|[a-z_+-]+:)|(?<=www)\."
)


def write(run: Run) -> Path:
    public = publishable(run)
    blocks = contents(public)
    files = {f"charts/{chart.name}.svg": chart.svg for chart in _charts(blocks)}
    files["summary.csv"] = _spreadsheet(public.summary)
    templates = _templates()
    for name in ("report.html", "report.md"):
        files[name] = templates.get_template(f"{name}.j2").render(blocks=blocks)
    try:
        (run.path / "charts").mkdir(exist_ok=True)
        for name, text in files.items():
            replace(run.path / name, text)
        for chart in (run.path / "charts").glob("*.svg"):
            if f"charts/{chart.name}" not in files:
                chart.unlink()
    except OSError as error:
        raise XbenchError(
            f"Can't write the reports in {run.path}: {error.strerror}. The trials are safe; once the folder can be "
            f"written to, run: xbench report {run.path}"
        ) from None
    return run.path / "report.md"


def _charts(blocks: Sequence[Block]) -> Iterator[Chart]:
    for block in blocks:
        if isinstance(block, Charts):
            yield from block.charts
        elif isinstance(block, Folded):
            yield from _charts(block.blocks)


def _spreadsheet(summary: pd.DataFrame) -> str:
    def inert(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        # A spreadsheet runs a cell that starts like this as a formula.
        return ("'" if re.match(r"\s*[=+\-@]|[\t\r]", cell) else "") + words.printable(cell)

    texts = [name for name in summary if not pd.api.types.is_numeric_dtype(summary[name])]
    return summary.assign(**{str(name): summary[name].map(inert) for name in texts}).to_csv(index=False)


def _markdown(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", _flat(text))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # At the start of a line, these would begin a list or a rule.
    return re.sub(r"^( ?)([-+=])|^( ?\d+)([.)])(?= |$)", lambda m: f"{m[1] or m[3] or ''}\\{m[2] or m[4]}", text)


def _flat(text: str) -> str:
    return words.printable(re.sub(r"\s+", " ", text))


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("xbench.report"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "spans": spans,
        "flat": _flat,
        "printable": words.printable,
        "markdown": _markdown,
        "fence": lambda code: "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))]),
        # As an image, a chart can neither run script nor restyle the page.
        "data_url": lambda svg: "data:image/svg+xml," + quote(svg, safe=" /:;=,()'"),
    }
    return templates
