"""`xbench list`."""

from contextlib import closing
from typing import Annotated

import typer

from xbench.cli import terminal
from xbench.version import VERSION


def listing(
    backends: Annotated[list[str] | None, typer.Option(help="Names or plugin files.", metavar="NAMES")] = None,
) -> None:
    """Show the scenarios, settings, presets, backends, pipelines and versions."""
    from xbench.plan.presets import PRESETS
    from xbench.plan.study import assemble
    from xbench.runner.fleet import Local
    from xbench.scenarios import SCENARIOS
    from xbench.scenarios.settings import spell

    with closing(Local(assemble({"backends": backends}))) as fleet, terminal.progress("Importing the backends"):
        found = fleet.backends()
    terminal.say(f"xbench {VERSION}\n\nScenarios", "bold")
    terminal.table(["scenario", "work"], [(name, scenario.about) for name, scenario in SCENARIOS.items()])

    terminal.say("\nSettings, for --set", "bold")
    rows = []
    for setting in dict.fromkeys(each for scenario in SCENARIOS.values() for each in scenario.settings):
        owners = [name for name, scenario in SCENARIOS.items() if setting in scenario.settings]
        about = f"{', '.join(setting.choices)}: {setting.about}" if setting.choices else setting.about
        rows.append((setting.name, ", ".join(owners), "" if setting.default is None else spell(setting.default), about))
    terminal.table(["setting", "scenarios", "default", "meaning"], sorted(rows, key=lambda row: (-len(row[1]), row[1])))

    terminal.say("\nPresets", "bold")
    presets = [(name, each.rounds, each.seconds, each.about) for name, each in PRESETS.items()]
    terminal.table(["preset", "rounds", "seconds", "cases"], presets)

    for backend in found:
        terminal.say(f"\nBackend {backend.name}", "bold")
        if backend.status != "ok":
            terminal.say(f"{backend.status}: {backend.problem}")
            continue
        terminal.say(", ".join(f"{name} {version}" for name, version in backend.versions.items()), "dim")
        if backend.caveat:
            terminal.say(backend.caveat, "dim")
        pipelines = [(each.scenario, f"{backend.name}/{each.name}", each.label, each.doc) for each in backend.pipelines]
        terminal.table(["scenario", "pipeline", "label", "what it does"], pipelines)
