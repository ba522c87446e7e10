"""The `xbench` command."""

import sys

import typer

from xbench.cli import inspect, terminal
from xbench.errors import XbenchError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(inspect.inspect)


@app.callback()
def about() -> None:
    """Compare ML input pipelines."""


def main() -> None:
    try:
        app()
    except XbenchError as error:
        terminal.warn(f"Error: {error}", "red")
        sys.exit(2)
