"""Deciding how to read each column, from what all of them hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from xbench.datasets.intake.job import some
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables import headers, spelling
from xbench.scenarios.csv.intake.tables.columns import ColumnSurvey, Rule
from xbench.scenarios.csv.intake.tables.layout import Layout
from xbench.scenarios.csv.workload import Column


@dataclass(frozen=True)
class Schema:
    # By position in the source. A column that is dropped has none.
    rules: dict[int, Rule]
    columns: tuple[Column, ...]
    # The one mark that a reader of the source must be told.
    na: str
    # What calls for a copy, and what is only worth knowing.
    changes: list[str]
    remarks: list[str]


def rules_for(surveys: Sequence[ColumnSurvey], layout: Layout, spec: DataSpec, decimal: str) -> dict[int, Rule]:
    numeric = [decimal in survey.decimals for survey in surveys]
    # NA is a word like any other, until the table uses it for a missing number.
    proven = {mark for survey in surveys if decimal in survey.decimals and survey.values for mark in survey.marks}
    rules = {}
    for index, survey in enumerate(surveys):
        if numeric[index]:
            respell = survey.respell or (decimal == "," and "." in survey.punctuation)
            rules[index] = Rule(decimal, frozenset(survey.marks), respell)
        else:
            marks = set(spec.na) if spec.na else proven - ({"NA"} if survey.two_letter_codes else set())
            rules[index] = Rule(None, frozenset(survey.marks & marks))
    # A delimiter at the end of every row makes a column with no name and no cells.
    for index in range(len(surveys) - 1, 0, -1):
        if surveys[index].values or surveys[index].marks or layout.first_row[index]:
            break
        del rules[index]
    return rules


def decide(surveys: Sequence[ColumnSurvey], layout: Layout, spec: DataSpec) -> Schema:
    names = headers.column_names(layout.first_row if layout.header else [""] * layout.width)
    decimal = spec.decimal or _decimal(surveys, names, layout)
    rules = rules_for(surveys, layout, spec, decimal)
    numbers = [index for index, rule in rules.items() if rule.decimal]
    texts = [index for index, rule in rules.items() if not rule.decimal]
    changes, remarks = [], []

    if respelled := some(names[index] for index in numbers if rules[index].respell):
        how = "decimal commas" if decimal == "," else "padding or digit grouping"
        doubt = " If a comma or point was misread, pass --decimal." if _has_commas(surveys, numbers, spec) else ""
        changes.append(f"Numbers with {how} were written plainly in: {respelled}.{doubt}")
    if len(rules) < layout.width:
        changes.append("Empty, unnamed columns at the end of the rows were dropped.")

    missing = {mark for rule in rules.values() for mark in rule.missing}
    kept = {mark for index in texts for mark in surveys[index].marks - rules[index].missing}
    needed = (missing - spelling.NAN_MARKS) | {mark for index in texts for mark in rules[index].missing}
    if len(needed) > 1 or needed & kept:
        changes.append(f"Missing values, marked {some(sorted(missing))}, were written as empty cells.")
    elif missing:
        remarks.append(f"Cells marked {some(sorted(missing))} are missing values.")
    if doubtful := some(names[index] for index in texts if (surveys[index].marks - rules[index].missing) & missing):
        remarks.append(f"The same mark is kept as text in: {doubtful}. If it means missing there, pass it to --na.")

    if spoiled := some(f"{names[i]} (record {surveys[i].spoiled_at:,})" for i in texts if surveys[i].spoiled_at):
        remedy = "If the rest mark missing values, pass --na."
        if layout.header and any(survey.spoiled_at == 1 for survey in surveys):
            remedy += f" If record 1 is the real header, pass --skip-rows {layout.line}."
        remarks.append(f"Read as text, though most cells are numbers: {spoiled}. {remedy}")
    if other := some(names[index] for index in texts if surveys[index].decimals):
        remarks.append(f"Read as text, since the decimal mark is '{decimal}': {other}. --decimal sets the mark.")
    if layout.header and (renamed := some(names[i] for i in rules if names[i] != layout.first_row[i])):
        remarks.append(f"Columns with an empty or repeated name are called: {renamed}.")

    columns = tuple(Column(names[index], "number" if rule.decimal else "text") for index, rule in rules.items())
    return Schema(rules, columns, min(needed, default=""), changes, remarks)


def _has_commas(surveys: Sequence[ColumnSurvey], numbers: list[int], spec: DataSpec) -> bool:
    return not spec.decimal and any("," in surveys[index].punctuation for index in numbers)


def _decimal(surveys: Sequence[ColumnSurvey], names: Sequence[str], layout: Layout) -> str:
    """The table's decimal mark. 1,234 and 1.234 can be read with either, so other numbers must tell."""
    named = list(zip(names, surveys, strict=True))
    points = [name for name, survey in named if survey.decimals == {"."}]
    commas = [name for name, survey in named if survey.decimals == {","}]
    if layout.delimiter == ",":
        # Here a quoted 1,2 is as likely a list, and 192.168.100.200 is no number. Any sign of a point outweighs them.
        points += [name for name, survey in named if survey.decimals and survey.punctuation == {"."}]
    elif commas and points:
        raise XbenchError(
            f"{layout.source.path}: column {points[0]!r} has decimal points, but {commas[0]!r} has decimal commas. "
            "Pass --decimal . or --decimal , and the other is read as text."
        )
    if points or commas:
        return "." if points else ","
    # Where the comma is the decimal mark, semicolons divide the fields.
    unclear = {",": "", ";": ".,"}.get(layout.delimiter, ",")
    for name, survey in named:
        if survey.decimals and (marks := survey.punctuation & set(unclear)):
            raise XbenchError(
                f"{layout.source.path}: in column {name!r}, numbers such as 1{min(marks)}234 could be decimals or "
                "thousands. Name the decimal mark: pass --decimal . or --decimal ,"
            )
    return "."
