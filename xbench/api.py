"""`xbench.run` and `xbench.load`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xbench import launch
from xbench.errors import XbenchError
from xbench.plan.study import Study, assemble
from xbench.report import write_reports
from xbench.results import folder
from xbench.results.run import Run
from xbench.runner.journal import writing_to
from xbench.runner.observer import Observer


def run(**choices: Any) -> Run:
    """Do what `xbench matrix` does, quietly. Each flag is a keyword, as in a study file:

        xbench.run(scenarios=["csv", "db"], set={"batch_size": [64, 256]}, rounds=10, out="reports/mine")

    Raises XbenchError for bad usage or input. An entry's own trouble is in `.summary`.
    """
    study = study_of(choices)
    if study.dry_run:
        raise XbenchError("A dry run has no results. Use 'xbench matrix --dry-run'.")
    finished = launch.measure(study, f"xbench matrix --study {folder.STUDY}", Observer())
    report(finished)
    return finished


def load(path: str | os.PathLike[str]) -> Run:
    """Read a run folder, of this release or any earlier one."""
    return folder.load(path)


def study_of(choices: Mapping[str, Any]) -> Study:
    """To resume with no other choice of what to measure is to go on with the run's own study."""
    given = {key for key, value in choices.items() if value is not None}
    says_nothing_new = given <= {"resume", "out", "timeout", "scheduler"}
    if choices.get("resume") and choices.get("out") and says_nothing_new:
        saved = Path(choices["out"]).expanduser() / folder.STUDY
        if not saved.exists():
            raise XbenchError(f"There is no run to resume in {saved.parent}. Check --out, or repeat the whole command.")
        choices = {**choices, "study": saved}
    return assemble(choices)


def report(finished: Run) -> Path:
    with writing_to(finished.path):
        return write_reports(finished)
