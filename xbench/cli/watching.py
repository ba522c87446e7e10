"""What the terminal shows of a run."""

import os
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich.progress import TaskID

from xbench.cli import terminal
from xbench.cli.terminal import counted
from xbench.datasets.model import Progress
from xbench.report.cautions import case_cautions
from xbench.report.findings import case_findings
from xbench.report.tables import terminal_table
from xbench.results.model import FAULTS, Case
from xbench.results.run import Run
from xbench.runner.observer import Observer
from xbench.runner.planning import Forecast


class Printer(Observer):
    def __init__(self) -> None:
        self.bar = terminal.progress_bar()
        self.task: TaskID | None = None
        self.path: Path | None = None
        self.title = ""
        self.lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self.bar.live.is_started:
            self.bar.stop()
        if kind is KeyboardInterrupt and self.path:
            terminal.warn(
                f"Finished rounds are kept. Go on with: xbench matrix --resume --out {shlex.quote(short(self.path))}"
            )

    @contextmanager
    def preparing(self, title: str) -> Iterator[Progress]:
        with terminal.progress(title) as progress:
            yield progress

    def began(self, run: Run, steps: int) -> None:
        self.path, plan = run.path, run.manifest.plan
        entries = sum(len(case.entries) for case in plan)
        terminal.warn(
            f"{counted(len(plan), 'case')}, {counted(entries, 'entry')}, {counted(run.manifest.rounds, 'round')}.",
            "dim",
        )
        self.task = self.bar.add_task("", total=steps)
        if terminal.err.is_terminal:
            self.bar.start()

    def advanced(self, title: str, steps: int) -> None:
        assert self.task is not None
        with self.lock:
            self.bar.update(self.task, description=terminal.plain(title), advance=steps, refresh=True)
            if title != self.title and not terminal.err.is_terminal:
                # A log can't hold a bar.
                task = self.bar.tasks[0]
                left = f", about {duration(task.time_remaining)} left" if task.time_remaining else ""
                terminal.warn(f"[{task.percentage:3.0f}%{left}] {title}", "dim")
            self.title = title

    def case_ended(self, run: Run, case: Case) -> None:
        with self._above_bar():
            print_case(run, case)

    def warn(self, text: str) -> None:
        with self._above_bar():
            terminal.warn(f"Warning: {text}")

    @contextmanager
    def _above_bar(self) -> Iterator[None]:
        with self.lock:
            drawn = self.bar.live.is_started
            if drawn:
                self.bar.stop()
            yield
            if drawn:
                self.bar.start()


def print_case(run: Run, case: Case) -> None:
    rows = run.summary[run.summary["case"] == case.name]
    dataset = run.manifest.datasets.get(case.name)
    terminal.say()
    terminal.say(case.name + (f" ({dataset.records:,} records)" if dataset else ""), "bold")
    for note in [*case.notes, *(dataset.notes if dataset else [])]:
        terminal.say(f"Note: {note}", "dim")
    headers, cells = terminal_table(run, case)
    if cells:
        terminal.table(headers, cells, right=[name for name in headers[1:] if name not in ("label", "verdict")])
    for _, row in rows[rows["status"] != "ok"].iterrows():
        terminal.say(f"{row['entry']}: {row['status']}: {row['reason']}", "red" if row["status"] in FAULTS else "dim")
    for number, sentence in enumerate(case_findings(run, case)):
        terminal.say(sentence, None if number else "bold green")
    for caution in case_cautions(run, case):
        terminal.warn(f"Warning: {caution}")


def print_forecast(forecast: Forecast) -> None:
    for case in forecast.plan:
        terminal.say(case.name, "bold")
        for entry in case.entries:
            terminal.say(f"  {entry.name}" + (f" ({entry.status}: {entry.reason})" if entry.status != "ok" else ""))
    entries = sum(len(case.entries) for case in forecast.plan)
    terminal.say(f"\n{counted(len(forecast.plan), 'case')}, {counted(entries, 'entry')}.")
    terminal.say(f"Disk needed for data that is not yet cached: {terminal.size(forecast.disk_bytes)}.")
    terminal.say(f"Time: at least {duration(forecast.least_seconds)} of timed work, plus proofs and warm-ups.")


def print_paths(report: Path) -> None:
    terminal.say(f"\nReport: {short(report)}\n        {short(report.with_suffix('.html'))}")


def short(path: Path) -> str:
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
