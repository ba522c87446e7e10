"""Telling which of the files are data, and of what format, by asking the scenarios."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from xbench import scenarios
from xbench.datasets.intake import compression, contents, options, registry
from xbench.datasets.intake.base import Forcing
from xbench.datasets.intake.job import Data, Source, counted, some_files
from xbench.datasets.intake.sources import Found
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError

_NEVER_DATA = re.compile(
    r"[._].*|~\$.*|.*(~|\.(crc|md5|sha\d*|md|rst))|(readme|licen[cs]e|copying|citation|(md5|sha\d+)sums?)(\.\w+)?"
    r"|thumbs\.db|desktop\.ini|lock\.mdb|.*-lock|dataset_info\.json",
    re.IGNORECASE | re.DOTALL,
)
# What is kept beside tables, records and databases, to describe or make them.
_COMPANION = re.compile(r".*\.(json|ya?ml|toml|xml|html|names|pbtxt|idx|index|py|ipynb|r|sh|pdf|png|jpe?g)", re.I)
_NOTES = re.compile(r".*\.(txt|log)", re.IGNORECASE)

# Each file's kind: the format that a scenario recognised, or else one of these three.
Kinds = dict[Source, str]
_TEXT = "text"
_BINARY = "binary"
_FOREIGN = "foreign"


def identify(found: Found, spec: DataSpec) -> Data:
    """The data among the files. It is an error if the options don't fit it."""
    data = _as_a_folder(found, spec) or _file_by_file(found, spec)
    _check_asked_format(data.format, spec)
    registry.intake_for(data.format).check_data(data)
    options.check_fit(spec, found.name, data.format, registry.scenario_of(data.format))
    passed_over = _passed_over(found, data)
    if not passed_over:
        return data
    note = f"Passed over {counted(len(passed_over), 'item')} without data: {some_files(passed_over)}."
    return replace(data, notes=[*data.notes, note])


def _as_a_folder(found: Found, spec: DataSpec) -> Data | None:
    for intake in registry.intakes():
        data = intake.recognise_folder(found, spec)
        if data:
            return data
    return None


def _file_by_file(found: Found, spec: DataSpec) -> Data:
    kinds = _kinds_of(found)
    if not kinds and found.named:
        raise XbenchError(f"{spec.path} holds no records: it is empty.")
    if not kinds:
        raise XbenchError(
            f"{spec.path} holds no records: its files are empty or hold no data ({some_files(found.paths)})."
        )
    kinds = _without_companions(kinds)
    sources = list(kinds)
    asked = options.implied_format(spec)
    if asked and _can_force(asked, kinds.values()):
        return Data(asked, sources)
    kind = _common_kind(kinds)
    if kind == _TEXT:
        return Data(_text_format(sources, spec), sources)
    return Data(kind, sources)


def _kinds_of(found: Found) -> Kinds:
    """For each file that is not empty, and whose name allows it to be data."""
    kinds = {}
    for path in found.paths:
        if not found.named and _NEVER_DATA.fullmatch(os.path.basename(path)):
            continue
        source = compression.examine(path)
        start = _start(source)
        if start:
            kinds[source] = _kind(start)
    return kinds


def _start(source: Source) -> bytes:
    with compression.reading(source) as file:
        return file.read(contents.START_BYTES)


def _kind(start: bytes) -> str:
    for intake in registry.intakes():
        format = intake.recognise_start(start)
        if format:
            return format
    if contents.foreign_format(start):
        return _FOREIGN
    if contents.is_text(start):
        return _TEXT
    return _BINARY


def _without_companions(kinds: Kinds) -> Kinds:
    """A suffix never decides a format, but among other data it can show that a file only describes them."""
    unmistakable = [format.name for format in registry.formats().values() if format.unmistakable]
    main: Kinds = {}
    main_without_notes: Kinds = {}
    for source, kind in kinds.items():
        if _COMPANION.fullmatch(source.path) and kind not in unmistakable:
            continue
        main[source] = kind
        if kind != _TEXT or not _NOTES.fullmatch(source.path):
            main_without_notes[source] = kind
    if _holds_clear_data(main_without_notes):
        return main_without_notes
    # Lines of JSON are data too, so among text the bulk decides.
    if 2 * _size(main) > _size(kinds):
        return main
    return kinds


def _holds_clear_data(kinds: Kinds) -> bool:
    patterns = [format.file_names for format in registry.formats().values() if format.file_names]
    for source, kind in kinds.items():
        if kind != _TEXT or any(re.fullmatch(pattern, source.path) for pattern in patterns):
            return True
    return False


def _size(sources: Iterable[Source]) -> int:
    return sum(source.size for source in sources)


def _can_force(format: str, kinds: Iterable[str]) -> bool:
    forcing = registry.formats()[format].forcing
    if forcing is Forcing.UNRECOGNISED_FILES:
        return set(kinds) <= {_TEXT, _BINARY}
    return forcing is Forcing.ANY_FILE


def _common_kind(kinds: Kinds) -> str:
    first = next(iter(kinds))
    for source, kind in kinds.items():
        if kind in (_BINARY, _FOREIGN):
            raise XbenchError(_why_unreadable(source, kinds.values()))
        if kind != kinds[first]:
            raise XbenchError(
                f"{first.path} is {kinds[first]}, but {source.path} is {kind}. "
                "Give a pattern that matches files of one format, in quotes."
            )
    return kinds[first]


def _why_unreadable(source: Source, kinds_beside: Collection[str]) -> str:
    foreign = contents.foreign_format(_start(source))
    if foreign:
        return f"{source.path} is {foreign}."
    for intake in registry.intakes():
        explanation = intake.explain_binary(source, kinds_beside)
        if explanation:
            return explanation
    return (
        f"{source.path} is binary, and starts like no format that xbench knows, or is damaged at offset 0. "
        "For records of one length, pass --record-bytes; otherwise name the format with --format."
    )


def _text_format(sources: list[Source], spec: DataSpec) -> str:
    if spec.scenario:
        format = scenarios.intake_of(spec.scenario).text_format
        if format:
            return format
    for intake in registry.intakes():
        if intake.text_format and intake.recognise_text(sources):
            return intake.text_format
    for intake in registry.intakes():
        if intake.text_format and intake.takes_any_text:
            return intake.text_format
    raise XbenchError(f"{spec.path} is text, of a kind that no scenario reads.")


def _check_asked_format(detected: str, spec: DataSpec) -> None:
    if spec.format is None or spec.format == detected:
        return
    formats = registry.formats()
    if formats[spec.format].forcing is Forcing.NEVER:
        raise XbenchError(f"{spec.path} is not in the format {spec.format}: it looks like {detected}. Drop --format.")
    if formats[detected].forcing is Forcing.NEVER:
        raise XbenchError(f"{spec.path} is in the format {detected}, not {spec.format}. Drop --format.")


def _passed_over(found: Found, data: Data) -> list[str]:
    used = {source.path for source in data.sources}
    side_files = registry.formats()[data.format].side_files
    passed_over = []
    for path in (*found.paths, *found.unsearched):
        if path not in used and os.path.basename(path) not in side_files:
            passed_over.append(path)
    return passed_over
