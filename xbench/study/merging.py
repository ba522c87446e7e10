"""Merges the choices of a study file with those of flags or keywords, which override them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xbench.core.errors import XbenchError
from xbench.study.choices import Choices, intake_options, normalise, without_none


class NameInFile(str):
    """A pipeline's name as a study file gives it. The file may be older than this release."""


def merged(given: Mapping[str, Any], known: list[str]) -> Choices:
    """Lay these choices over those of the file that `study` names, if any. Refuse a key that is not `known`."""
    flags = without_none(given)
    from_file: Choices = {}
    if "study" in flags:
        from_file = _read(Path(flags.pop("study")).expanduser(), known)
    if "pipelines" in from_file:
        from_file["pipelines"] = [NameInFile(name) for name in from_file["pipelines"]]
    if isinstance(from_file.get("baseline"), str):
        from_file["baseline"] = NameInFile(from_file["baseline"])
    return _override(from_file, normalise(flags, Path.cwd(), known))


def _read(path: Path, known: list[str]) -> Choices:
    try:
        choices = tomllib.loads(path.read_text("utf-8-sig"))
        return normalise(choices, path.absolute().parent, known)
    except OSError as error:
        raise XbenchError(f"Can't read the study {path}: {error.strerror}.") from None
    except ValueError as error:
        raise XbenchError(f"{path} is not valid TOML: {error}.") from None
    except XbenchError as error:
        raise XbenchError(f"{path}: {error}") from None


def _override(from_file: Choices, flags: Choices) -> Choices:
    choices = from_file | flags

    # A bare KEY among the flags overrides the file's SCENARIO.KEY too.
    flag_settings = flags.get("set", {})
    file_settings = {}
    for key, values in from_file.get("set", {}).items():
        bare_key = key.rpartition(".")[2]
        if bare_key not in flag_settings:
            file_settings[key] = values
    choices["set"] = file_settings | flag_settings

    # An intake flag overrides the option of each of the file's datasets.
    if "data" in from_file and "data" not in flags:
        choices["data"] = [spec | intake_options(flags) for spec in from_file["data"]]
    return choices
