"""Checking the intake options, alone and against the data's format."""

import os
from dataclasses import replace

from xbench import scenarios
from xbench.core.dataset import DataSpec, flag_of, refuse_url, require_at_least
from xbench.core.errors import XbenchError, unknown
from xbench.datasets.intake.base import Forcing
from xbench.scenarios.ingest import registry


def checked(spec: DataSpec) -> DataSpec:
    """Refuse bad options, and return the spec with each option in its one spelling."""
    if not spec.path:
        raise XbenchError("The data's path is empty. Give a file, a folder or a glob pattern.")
    path = os.fspath(spec.path)
    refuse_url(path)
    if not os.path.lexists(path):
        path = os.path.expanduser(path)
    if spec.scenario is not None and spec.scenario not in scenarios.NAMES:
        raise unknown("scenario", str(spec.scenario), scenarios.NAMES)
    spec = replace(spec, path=path, format=_checked_format(spec.format))
    require_at_least("max_records", spec.max_records, 1)
    for intake in registry.intakes():
        spec = intake.check_options(spec)
    return spec


def implied_format(spec: DataSpec) -> str | None:
    """Return the format that --format names, or the only one that can be forced and takes a given option."""
    if spec.format:
        return spec.format
    for formats in _given(spec).values():
        forcible = [name for name in formats if registry.formats()[name].forcing is not Forcing.NEVER]
        if len(forcible) == 1:
            return forcible[0]
    return None


def check_fit(spec: DataSpec, name: str, format: str, scenario: str) -> None:
    """Refuse the options that would be ignored if the data were read in this format and scenario."""
    if spec.scenario and spec.scenario != scenario:
        raise XbenchError(
            f"{name} is read as {format}, which suits the {scenario} scenario, "
            f"not {spec.scenario}. Leave out --scenarios, and the data picks its own."
        )
    for option, formats in _given(spec).items():
        if format not in formats:
            raise XbenchError(
                f"{flag_of(option)} is for {' or '.join(formats)} data, but {name} is read as {format}. Leave it out."
            )


def _checked_format(given: str | None) -> str | None:
    if given is None:
        return None
    format = given.lower()
    if format not in registry.formats():
        raise unknown("format", format, registry.formats())
    return format


def _given(spec: DataSpec) -> dict[str, list[str]]:
    """Return the options that were given, each with the formats that take it."""
    given: dict[str, list[str]] = {}
    for format in registry.formats().values():
        for option in format.options:
            if getattr(spec, option) is not None:
                given.setdefault(option, []).append(format.name)
    return given
