"""Putting an exported file's parts in order, with the usual blank lines."""

import ast
import re
from collections.abc import Collection

from xbench.export.code import Code
from xbench.export.imports import Import, written
from xbench.export.scopes import bound_by


def laid_out(docstring: str, imports: Collection[Import], code: Code, first: Collection[str] = ()) -> str:
    """`first` are the definitions to put at the top."""
    preamble = []
    statements = []
    for statement in code.tree.body:
        # A library may read these as it is imported.
        if re.match(r"os\.environ\b|sys\.path\b", code.of(statement)) and _needs_nothing_else(statement):
            preamble.append(code.whole(statement))
        else:
            statements.append(statement)
    statements.sort(key=lambda statement: set(bound_by([statement])).isdisjoint(first))

    groups = [
        docstring,
        written(each for each in imports if each.module == "__future__"),
        written(each for each in imports if each.is_standard and each.module != "__future__"),
        "\n".join(preamble),
        written(each for each in imports if not each.is_standard),
    ]
    text = "\n\n".join(filter(None, groups))
    follows_block = True
    for statement in statements:
        is_block = hasattr(statement, "body")
        if is_block or (follows_block and statement is not statements[0]):
            text += "\n\n\n"
        elif follows_block:
            text += "\n\n"
        else:
            text += "\n"
        text += code.whole(statement)
        follows_block = is_block
    return text + "\n"


def tidied(text: str) -> str:
    """Clear up after leaving things out of the built-in pipelines: blank lines, split signatures and lint remarks."""
    text = re.sub(r"  # (type: ignore|noqa).*", "", text)
    text = re.sub(r"(def \w+\()\n +(.*?),?\n *\):", r"\1\2):", text)
    text = re.sub(r"\n{3,}(?= )", "\n\n", text)
    return re.sub(r"((?:def|class) .*:\n)\n+", r"\1", text)


def _needs_nothing_else(statement: ast.stmt) -> bool:
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return names <= {"os", "sys", "str", "Path"}
