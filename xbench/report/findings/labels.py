"""Short names for a run's cases, for sentences and charts."""

import re
from collections.abc import Sequence

from xbench.report.findings.standings import Standings

_BEFORE_A_SETTING = re.compile(r" (?=\w+=)")
# Any other value is a word that says enough without its key.
_NUMBER_OR_SWITCH = re.compile(r"\w+=([\d.e+]+|true|false)")


def short_names(cases: Sequence[Standings]) -> dict[Standings, str]:
    """As in "csv float": the scenario, the settings that are words, and the numbers that tell it from the others."""
    names = {}
    for standings in cases:
        settings = _settings(standings)
        spoken = _without_numbers(settings)
        alike = [_settings(other) for other in cases if _without_numbers(_settings(other)) == spoken]
        parts = []
        for setting in settings:
            if setting in spoken:
                parts.append(setting.split("=", 1)[-1])
            elif not all(setting in other for other in alike):
                parts.append(setting)
        names[standings] = " ".join(parts)
    if len(set(names.values())) < len(names):
        return {standings: standings.case.name for standings in cases}
    return names


def _settings(standings: Standings) -> list[str]:
    """After the scenario's name."""
    return _BEFORE_A_SETTING.split(standings.case.name)


def _without_numbers(settings: Sequence[str]) -> list[str]:
    return [setting for setting in settings if not _NUMBER_OR_SWITCH.fullmatch(setting)]
