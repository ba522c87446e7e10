"""`xbench cache`."""

import typer

from xbench.cli import terminal

app = typer.Typer(no_args_is_help=True, help="Show or clear the generated and cleaned datasets.")


@app.command("list")
def show() -> None:
    """Show what the cache holds."""
    from xbench.datasets import cache

    contents = cache.contents()
    rows = [
        (each.dataset.scenario, each.dataset.format, each.dataset.name, f"{each.dataset.records:,}", each.size_bytes)
        if each.dataset
        else ("", "", "(incomplete or out of date)", "", each.size_bytes)
        for each in contents
    ]
    if rows:
        cells = [(*row[:-1], terminal.size(row[-1])) for row in sorted(rows)]
        terminal.table(["scenario", "format", "dataset", "records", "size"], cells, right=["records", "size"])
    total = terminal.size(sum(each.size_bytes for each in contents))
    terminal.say(f"{cache.root()} holds {terminal.counted(len(contents), 'dataset')}, {total}.")


@app.command()
def clear() -> None:
    """Remove all that the cache holds. Your own data is never touched."""
    from xbench.datasets import cache

    removed = cache.clear()
    total = terminal.size(sum(each.size_bytes for each in removed))
    terminal.say(f"Removed {terminal.counted(len(removed), 'dataset')}, {total}, from {cache.root()}.")
