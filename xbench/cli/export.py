"""The `xbench export` command."""

import sys
from typing import Annotated

import typer

from xbench.cli import terminal


def export(
    run: Annotated[str, typer.Argument(help="A run folder.", metavar="RUN")],
    entry: Annotated[str, typer.Argument(help="As in the report: torch/arrow_workers:2.", metavar="ENTRY")],
    case: Annotated[
        str | None,
        typer.Option("--case", help="The case's name, or a part of it, where the entry is in several.", metavar="CASE"),
    ] = None,
) -> None:
    """Print an entry's pipeline as one Python file that runs without xbench."""
    from xbench import reporting
    from xbench.results import folder

    script = reporting.export(folder.load(run), entry, case)
    for warning in script.warnings:
        terminal.caution(warning)
    # Python reads source as UTF-8, whatever the terminal's encoding is.
    sys.stdout.buffer.write(script.text().encode())
    sys.stdout.flush()
