"""Checking `--set`, and sharing its values out among the scenarios."""

from collections.abc import Sequence

from xbench.errors import XbenchError, unknown
from xbench.results.model import Value
from xbench.scenarios import SCENARIOS
from xbench.scenarios.settings import Setting

Overrides = dict[str, list[Value]]


def by_scenario(given: Overrides, scenarios: Sequence[str], own_data: bool) -> dict[str, Overrides]:
    """A bare key goes to each scenario that takes the value; one with its scenario named wins over it."""
    found: dict[str, Overrides] = {name: {} for name in scenarios}
    for spelled, values in sorted(given.items(), key=lambda item: "." in item[0]):
        takers = _takers(spelled, scenarios, own_data)
        taken: dict[str, list[Value]] = {}
        for value in values:
            refusals = []
            for name, setting in takers.items():
                try:
                    taken[name] = [*taken.get(name, []), setting.parse(value)]
                except XbenchError as refusal:
                    refusals.append(refusal)
            if len(refusals) == len(takers):
                choices = [choice for setting in takers.values() for choice in setting.choices]
                raise unknown(spelled, str(value), choices) if choices else refusals[0]
        for name, parsed in taken.items():
            found[name][takers[name].name] = list(dict.fromkeys(parsed))
    return found


def _takers(spelled: str, scenarios: Sequence[str], own_data: bool) -> dict[str, Setting]:
    scope, _, key = spelled.replace("-", "_").rpartition(".")
    if scope and scope not in SCENARIOS:
        raise unknown("scenario", scope, SCENARIOS)
    offered = [(name, each) for name in ([scope] if scope else SCENARIOS) for each in SCENARIOS[name].settings]
    owners = {name: setting for name, setting in offered if setting.name == key}
    if not owners:
        raise unknown(f"{scope} setting".strip(), key, (setting.name for _, setting in offered))
    takers = {name: setting for name, setting in owners.items() if name in scenarios}
    if not takers:
        raise XbenchError(f"'{spelled}' is a setting of {' and '.join(owners)}, which this run does not include.")
    if own_data and any(setting.shapes_data for setting in takers.values()):
        flag = {"records": "--max-records", "format": "--format", "record_bytes": "--record-bytes"}.get(key)
        way = f"Use {flag}." if flag else "Leave it out."
        raise XbenchError(f"'{key}' shapes generated data, so it can't go with --data. {way}")
    return takers
