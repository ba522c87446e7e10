"""`xbench report`."""

from typing import Annotated

import typer


def report(run: Annotated[str, typer.Argument(help="A run folder.", metavar="RUN")]) -> None:
    """Write a run's reports again, from its raw trials."""
    from xbench import api
    from xbench.cli.watching import print_paths

    stored = api.load(run)
    print_paths(api.report(stored))
