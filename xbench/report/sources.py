"""The source of each pipeline that was entered, and of the helpers that it calls."""

from xbench.report.document import Block, Code, Folded, Heading, Paragraph, Span
from xbench.results.model import BackendInfo, Case, Entry, Manifest


def anchor(manifest: Manifest, case: Case, entry: Entry) -> str:
    """Empty where the backend told of no such pipeline."""
    for number, backend in enumerate(manifest.backends, 1):
        for index, pipeline in enumerate(backend.pipelines, 1):
            if (backend.key, pipeline.scenario, pipeline.name) == (entry.host, case.scenario, entry.pipeline):
                return f"pipeline-{number}-{index}"
    return ""


def pipeline_sources(manifest: Manifest) -> list[Block]:
    entered = {anchor(manifest, case, entry) for case in manifest.plan for entry in case.entries}
    blocks = [block for pair in enumerate(manifest.backends, 1) for block in _backend(*pair, entered)]
    note = (
        "The code that was measured, to use or to dispute. A stock pipeline is written as its framework's guide "
        "teaches, a tuned one for speed, and a classic one as an old benchmark had it; its author chose the label. "
        "The argument holds the paths, batch size and worker count."
    )
    return [Paragraph(note, "note"), *blocks] if blocks else []


def _backend(number: int, backend: BackendInfo, entered: set[str]) -> list[Block]:
    blocks: list[Block] = []
    helpers: dict[str, str] = {}
    for index, pipeline in enumerate(backend.pipelines, 1):
        if (own := f"pipeline-{number}-{index}") not in entered:
            continue
        body: list[Block] = [Code(pipeline.source, "python") if pipeline.source else Paragraph("No source was found.")]
        called = [name for name in pipeline.helpers if name in backend.helpers]
        for name in called:
            helpers.setdefault(name, f"helper-{number}-{len(helpers) + 1}")
        if called:
            links = [part for name in called for part in (", ", Span(name, link=helpers[name]))]
            body.append(Paragraph(["Uses ", *links[1:], "."], "note"))
        purpose = pipeline.doc.strip().split("\n\n")[0].replace("`", "")
        title = f"{pipeline.scenario} · {pipeline.name} ({pipeline.label})" + (f": {purpose}" if purpose else "")
        blocks.append(Folded(title, body, own))
    if helpers:
        shared = [Folded(name, [Code(backend.helpers[name], "python")], link) for name, link in helpers.items()]
        blocks.append(Folded("Helpers that these use", shared))
    return [Heading(3, backend.key), *blocks] if blocks else []
