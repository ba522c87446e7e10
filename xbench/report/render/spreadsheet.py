"""The summary as a CSV file that is safe to open."""

import re

import pandas as pd

from xbench.report import words

# A spreadsheet runs a cell that starts like this.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def to_csv(summary: pd.DataFrame) -> str:
    escaped = summary.copy()
    for column in summary.columns:
        if not pd.api.types.is_numeric_dtype(summary[column]):
            escaped[column] = summary[column].map(_escape)
    return escaped.to_csv(index=False)


def _escape(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    if _FORMULA.match(cell):
        return "'" + words.printable(cell)
    return words.printable(cell)
