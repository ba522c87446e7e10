"""The source of each pipeline that was entered, and of the helpers that it calls."""

from xbench.report.layout.anchors import pipeline_anchor, source_anchor
from xbench.report.render.document import Block, Code, Folded, Heading, Paragraph, Span, separated
from xbench.results.model import BackendInfo, Manifest, PipelineInfo

_NOTE = (
    "The code that was measured, to use or to dispute. A stock pipeline is written as its framework's guide "
    "teaches, a tuned one for speed, and a classic one as an old benchmark had it; its author chose the label. "
    "The argument holds the paths, batch size and worker count. 'xbench export RUN ENTRY' prints one as a whole file."
)
_NOTE_ON_LOADERS = "The code that was measured: each loader's file, and the local modules that it imports."


def pipeline_sources(manifest: Manifest) -> list[Block]:
    entered = set()
    for case in manifest.plan:
        for entry in case.entries:
            entered.add(source_anchor(manifest, case, entry))
    blocks = []
    for number, backend in enumerate(manifest.backends, 1):
        blocks += _backend_sources(number, backend, entered)
    if not blocks:
        return []
    note = _NOTE_ON_LOADERS if manifest.study.get("loaders") else _NOTE
    return [Paragraph(note, "note"), *blocks]


def _backend_sources(backend_number: int, backend: BackendInfo, entered: set[str]) -> list[Block]:
    blocks: list[Block] = []
    helper_anchors: dict[str, str] = {}
    for pipeline_number, pipeline in enumerate(backend.pipelines, 1):
        anchor = pipeline_anchor(backend_number, pipeline_number)
        if anchor not in entered:
            continue
        links = []
        for name in pipeline.helpers:
            if name in backend.helpers:
                helper_anchors.setdefault(name, f"helper-{backend_number}-{len(helper_anchors) + 1}")
                links.append(Span(name, link=helper_anchors[name]))
        blocks.append(Folded(_title(pipeline), _body(pipeline, links), anchor))
    if not blocks:
        return []
    helpers = []
    for name, anchor in helper_anchors.items():
        helpers.append(Folded(name, [Code(backend.helpers[name], "python")], anchor))
    if helpers:
        blocks.append(Folded("Helpers that these use", helpers))
    return [Heading(3, backend.key), *blocks]


def _title(pipeline: PipelineInfo) -> str:
    title = f"{pipeline.scenario} · {pipeline.name} ({pipeline.label})" if pipeline.label else pipeline.name
    first_paragraph = pipeline.doc.strip().split("\n\n")[0]
    purpose = first_paragraph.replace("`", "")
    return f"{title}: {purpose}" if purpose else title


def _body(pipeline: PipelineInfo, helper_links: list[Span]) -> list[Block]:
    blocks: list[Block] = []
    if pipeline.source:
        blocks.append(Code(pipeline.source, "python"))
    else:
        blocks.append(Paragraph("No source was found."))
    if helper_links:
        blocks.append(Paragraph(["Uses ", *separated(helper_links, ", "), "."], "note"))
    return blocks
