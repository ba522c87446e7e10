"""Telling which of the files are data, and of what format, by asking the scenarios."""

import os
import re
from collections.abc import Collection, Iterable
from typing import Any

from xbench import scenarios
from xbench.core.dataset import DataSpec
from xbench.core.errors import XbenchError
from xbench.datasets.intake import compression, contents
from xbench.datasets.intake.base import Forcing, Intake
from xbench.datasets.intake.job import Data, Source, some_files
from xbench.datasets.intake.sources import Found
from xbench.scenarios.ingest import companions, left_out, options, registry
from xbench.scenarios.ingest.companions import BINARY, FOREIGN, TEXT, Kinds

_NEVER_DATA = re.compile(
    r"[._].*|~\$.*|.*(~|\.(crc|md5|sha\d*|md|rst))|(readme|licen[cs]e|copying|citation|(md5|sha\d+)sums?)(\.\w+)?"
    r"|thumbs\.db|desktop\.ini|lock\.mdb|.*-lock|dataset_info\.json",
    re.IGNORECASE | re.DOTALL,
)


def identify(found: Found, spec: DataSpec) -> Data:
    """Return the data among the files. Raise XbenchError if the options don't fit it."""
    data = _as_a_folder(found, spec) or _file_by_file(found, spec)
    _check_asked_format(data.format, spec)
    registry.intake_for(data.format).check_data(data)
    options.check_fit(spec, found.name, data.format, registry.scenario_of(data.format))
    return data


def _as_a_folder(found: Found, spec: DataSpec) -> Data | None:
    """Ask without the format that an option implies, or --delimiter would put a table of labels before its images."""
    for intake in registry.intakes():
        data = intake.recognise_folder(found, spec)
        if data:
            return left_out.noted(data, found)
    return None


def _file_by_file(found: Found, spec: DataSpec) -> Data:
    kinds, empty = _kinds_of(found)
    if not kinds and found.named:
        raise XbenchError(f"{spec.path} holds no records: it is empty.")
    if not kinds:
        raise XbenchError(
            f"{spec.path} holds no records: its files are empty, or not named like data ({some_files(found.paths)}). "
            "If one is data, give its own path."
        )
    kinds = companions.data_among(kinds, found.listed)
    data = Data(_format_of(kinds, spec), list(kinds))
    return left_out.noted(data, found, empty, left_out.HOW_TO_INCLUDE)


def _format_of(kinds: Kinds, spec: DataSpec) -> str:
    asked = options.implied_format(spec)
    if asked and _can_force(asked, kinds.values()):
        return asked
    kind = _common_kind(kinds)
    if kind == TEXT:
        return _text_format(list(kinds), spec)
    return kind


def _kinds_of(found: Found) -> tuple[Kinds, list[str]]:
    """Return each file's kind, and the paths of the empty files. Skip the files whose names show they are not data."""
    intakes = registry.intakes()
    kinds = {}
    empty = []
    for path in found.paths:
        if path not in found.listed and _NEVER_DATA.fullmatch(os.path.basename(path)):
            continue
        source = compression.examine(path)
        start = _start(source)
        if start:
            kinds[source] = _kind(start, intakes)
        else:
            empty.append(path)
    return kinds, empty


def _start(source: Source) -> bytes:
    with compression.reading(source) as file:
        return file.read(contents.START_BYTES)


def _kind(start: bytes, intakes: list[Intake[Any]]) -> str:
    for intake in intakes:
        format = intake.recognise_start(start)
        if format:
            return format
    if contents.foreign_format(start):
        return FOREIGN
    if contents.is_text(start):
        return TEXT
    return BINARY


def _can_force(format: str, kinds: Iterable[str]) -> bool:
    forcing = registry.formats()[format].forcing
    if forcing is Forcing.UNRECOGNISED_FILES:
        return set(kinds) <= {TEXT, BINARY}
    return forcing is Forcing.ANY_FILE


def _common_kind(kinds: Kinds) -> str:
    """Return the one kind that all the files have. Raise XbenchError if they differ, or if one is unreadable."""
    first = next(iter(kinds))
    for source, kind in kinds.items():
        if kind in (BINARY, FOREIGN):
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
