"""Checking the intake options, alone and against the data's format."""

import os
from dataclasses import replace

from xbench import limits
from xbench.datasets.model import DataSpec, refuse_url
from xbench.errors import XbenchError, unknown

SCENARIOS = {
    "csv": "csv",
    **dict.fromkeys(("text", "tfrecord", "example", "fixed"), "stream"),
    **dict.fromkeys(("lmdb", "leveldb", "minidb"), "db"),
}
_TABLE_OPTIONS = ("delimiter", "header", "encoding", "skip_rows", "na", "decimal")
_FORMAT_OF = {**dict.fromkeys(_TABLE_OPTIONS, "csv"), "record_bytes": "fixed", "sub_db": "lmdb"}
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def checked(spec: DataSpec) -> DataSpec:
    """With each option in its one spelling."""
    if not spec.path:
        raise XbenchError("The data's path is empty. Give a file, a folder or a glob pattern.")
    refuse_url(os.fspath(spec.path))
    if spec.scenario not in (None, "glob", *SCENARIOS.values()):
        raise unknown("scenario", str(spec.scenario), ["glob", *SCENARIOS.values()])
    format = spec.format and spec.format.lower()
    if format is not None and format not in SCENARIOS:
        raise unknown("format", format, SCENARIOS)
    for option, least in (("max_records", 1), ("skip_rows", 0), ("record_bytes", 1)):
        if (value := getattr(spec, option)) is not None and value < least:
            raise XbenchError(f"{_flag(option)} must be at least {least}, not {value}.")
    if (spec.record_bytes or 0) > limits.RECORD_BYTES:
        raise XbenchError(f"--record-bytes is past the limit of {limits.RECORD_BYTES:,}.")
    if format == "fixed" and not spec.record_bytes:
        raise XbenchError("--format fixed needs the length of a record: pass --record-bytes.")
    if spec.decimal not in (None, ".", ","):
        raise XbenchError(f"--decimal must be '.' or ',', not {spec.decimal!r}.")
    delimiter = spec.delimiter and _DELIMITERS.get(spec.delimiter.lower(), spec.delimiter)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n' or delimiter.isalnum()):
        raise XbenchError(
            f"--delimiter {delimiter!r} can't divide fields. Give 'tab', 'space', or one character "
            "that is no letter, digit, quote or line break."
        )
    if spec.encoding is not None:
        try:
            "a".encode(spec.encoding)
        except (LookupError, ValueError):
            raise XbenchError(
                f"--encoding {spec.encoding!r} is no text encoding. Try utf-8, utf-16, cp1252 or shift_jis."
            ) from None
    na = sorted({mark.strip() for mark in spec.na}) if spec.na else None
    path = os.fspath(spec.path)
    path = path if os.path.lexists(path) else os.path.expanduser(path)
    return replace(spec, path=path, format=format, delimiter=delimiter, na=na)


def implied_format(spec: DataSpec) -> str | None:
    """The format that the options ask for, by name or by being of use to it alone."""
    return spec.format or next((_FORMAT_OF[option] for option in _given(spec)), None)


def check_fit(spec: DataSpec, format: str, name: str) -> None:
    """Refuse what would otherwise be ignored."""
    if spec.scenario and SCENARIOS.get(format, format) != spec.scenario:
        raise XbenchError(
            f"{name} is read as {format}, which suits the {SCENARIOS.get(format, format)} scenario, "
            f"not {spec.scenario}. Leave out --scenarios, and the data picks its own."
        )
    for option in _given(spec):
        if _FORMAT_OF[option] != format:
            raise XbenchError(
                f"{_flag(option)} is for {_FORMAT_OF[option]} data, but {name} is read as {format}. Leave it out."
            )


def _given(spec: DataSpec) -> list[str]:
    return [option for option in _FORMAT_OF if getattr(spec, option) is not None]


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")
