"""Reports, derived from a run's plan and trials alone. docs/reports.md says how to read one."""

from pathlib import Path

from xbench.results.run import Run


def write_reports(run: Run) -> Path:
    """Write summary.csv, report.md, report.html and charts/ into the run's folder; return report.md's path."""
    # Drawing needs matplotlib, which the terminal's tables and sentences should not wait for.
    from xbench.report.output import write

    return write(run)
