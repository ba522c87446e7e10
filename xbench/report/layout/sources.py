"""The code that was measured: its source where the run has it, and the digest of any that is a user's."""

from xbench.report.layout.anchors import pipeline_anchor, source_anchor
from xbench.report.render.document import Block, Code, Folded, Heading, Paragraph, Span, separated
from xbench.results.model import BackendInfo, Manifest, PipelineInfo, StepInfo

_NOTE_ON_PIPELINES = (
    "The code that was measured, to use or to dispute. A stock pipeline is untuned, and a built-in one follows its "
    "framework's guide. A plain one is the obvious way where there is no guide, a tuned one is written for speed, and "
    "a classic one is as an old benchmark had it. Its author chose the label. "
    "The argument holds the paths, batch size and worker count. 'xbench export RUN ENTRY' prints one as a whole file."
)
_NOTE_ON_USERS_CODE = (
    "Code that is not part of xbench is given by its name and digest. Its source is printed only with --show-source."
)


def pipeline_sources(manifest: Manifest) -> list[Block]:
    """Lay out each pipeline that has an entry, the helpers that it calls, and the training step."""
    entered = set()
    has_labels = False
    for case in manifest.plan:
        for entry in case.entries:
            entered.add(source_anchor(manifest, case, entry))
            has_labels |= bool(entry.label)

    blocks = []
    has_users_code = manifest.step is not None
    for number, backend in enumerate(manifest.backends, 1):
        section = _backend_sources(number, backend, entered)
        blocks += section
        if section and not backend.is_built_in:
            has_users_code = True
    if manifest.step:
        blocks += _step_source(manifest.step)
    if not blocks:
        return []

    notes = []
    if has_labels:
        notes.append(_NOTE_ON_PIPELINES)
    if has_users_code:
        notes.append(_NOTE_ON_USERS_CODE)
    return [Paragraph(" ".join(notes), "note"), *blocks]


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
    if not backend.is_built_in:
        blocks.insert(0, _digest(backend.source_digest))
    return [Heading(3, backend.key), *blocks]


def _step_source(step: StepInfo) -> list[Block]:
    return [Heading(3, "The training step"), _digest(step.source_digest), Folded(step.name, [_code(step.source)])]


def _digest(digest: str) -> Paragraph:
    return Paragraph(f"Digest of its source: {digest or 'not recorded'}.")


def _code(source: str) -> Block:
    if source:
        return Code(source, "python")
    return Paragraph("Its source is not in this report.")


def _title(pipeline: PipelineInfo) -> str:
    title = pipeline.name
    if pipeline.label:
        title = f"{pipeline.scenario} · {pipeline.name} ({pipeline.label})"
    first_paragraph = pipeline.doc.strip().split("\n\n")[0]
    purpose = first_paragraph.replace("`", "")
    return f"{title}: {purpose}" if purpose else title


def _body(pipeline: PipelineInfo, helper_links: list[Span]) -> list[Block]:
    blocks = [_code(pipeline.source)]
    if helper_links:
        blocks.append(Paragraph(["Uses ", *separated(helper_links, ", "), "."], "note"))
    return blocks
