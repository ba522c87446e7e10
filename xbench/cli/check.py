"""`xbench check`."""

import os
import tempfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xbench.cli import terminal
from xbench.cli.terminal import counted
from xbench.errors import XbenchError

if TYPE_CHECKING:
    from xbench.conformance import Outcome


def check(
    backend: Annotated[str, typer.Argument(help="A backend's name, or a plugin file.", metavar="BACKEND")],
    timeout: Annotated[float, typer.Option(help="Give up after this long with no batch.", metavar="S")] = 20,
) -> None:
    """Prove a plugin's pipelines on awkward little datasets, and say what to fix."""
    from xbench import conformance
    from xbench.plan.study import assemble
    from xbench.runner.fleet import Local

    outcomes: list[Outcome] = []
    with (
        tempfile.TemporaryDirectory(prefix="xbench-check-") as folder,
        closing(Local(assemble({"backends": [backend], "timeout": timeout, "preset": "quick"}))) as fleet,
        terminal.progress("Checking") as progress,
    ):
        # These datasets are not worth keeping.
        os.environ["XBENCH_CACHE"] = folder
        info = fleet.backends()[0]
        if info.status != "ok":
            terminal.say(f"{info.name}: {info.status}: {info.problem}", "red")
            raise typer.Exit(1)
        if not info.pipelines:
            raise XbenchError(f"{info.name} has no pipeline. Register one with @backend.pipeline(SCENARIO).")
        conformance.write_samples(Path(folder))
        todo = [
            each for each in conformance.exercises() if each.settings.get("format") != "leveldb" or find_spec("plyvel")
        ]
        fresh: set[tuple[str, ...]] = set()
        for done, exercise in enumerate(todo):
            progress(done, len(todo))
            outcomes += conformance.attempt(exercise, Path(folder), fleet.sites[0], info, fresh)

    faulty = 0
    for scenario, pipeline in sorted({(each.exercise.scenario, each.pipeline) for each in outcomes}):
        own = [each for each in outcomes if (each.exercise.scenario, each.pipeline) == (scenario, pipeline)]
        faulty += not _print_pipeline(f"{scenario} {info.name}/{pipeline}", own)
    terminal.say(f"\n{counted(faulty, 'pipeline')} to fix." if faulty else "\nNothing to fix.", "bold")
    raise typer.Exit(1 if faulty else 0)


def _print_pipeline(name: str, outcomes: list["Outcome"]) -> bool:
    """Whether it is sound."""
    passed, faults = sum(each.status == "ok" for each in outcomes), [each for each in outcomes if each.is_fault]
    sound = passed > 0 and not faults
    terminal.say(f"{name}: passed {passed} of {counted(len(outcomes), 'check')}", "green" if sound else "red")
    for each in faults:
        terminal.say(f"  {each.exercise.title}: {each.status}: {each.reason}")
        if each.status in ("wrong", "failed"):
            terminal.say(f"    Fix: {each.exercise.advice}", "yellow")
    declined = [each for each in outcomes if each.status != "ok" and not each.is_fault]
    for reason in dict.fromkeys(each.reason for each in declined):
        terminal.say(f"  declined {sum(each.reason == reason for each in declined)}: {reason}", "dim")
    if not passed and not faults:
        terminal.say("  It declined every dataset, so nothing is proved.", "yellow")
    return sound
