"""Leaving out the branches that a workload never takes."""

import ast
import textwrap
from collections.abc import Iterator

from xbench.export.code import Code, Edit
from xbench.export.constants import UNKNOWN, Known, known_in_functions, value_of


def branch_edits(code: Code, fixed: Known, pipeline: str) -> Iterator[Edit]:
    for function, known in known_in_functions(code, fixed, pipeline).items():
        for node in _own_nodes(function):
            if isinstance(node, ast.IfExp | ast.BoolOp):
                yield from _choice_edits(code, node, known)
            elif isinstance(node, ast.stmt):
                yield from _block_edits(code, getattr(node, "body", []), known)
                yield from _block_edits(code, getattr(node, "orelse", []), known)


def _own_nodes(function: ast.FunctionDef) -> list[ast.AST]:
    """Not those of the functions inside it, where other values are known."""
    nodes: list[ast.AST] = [function]
    # The list grows as it is walked.
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.FunctionDef)]
    return nodes


def _choice_edits(code: Code, node: ast.IfExp | ast.BoolOp, known: Known) -> Iterator[Edit]:
    """For `a if test else b`, `test or b` and `test and b`."""
    if isinstance(node, ast.IfExp):
        value = value_of(node.test, known)
        chosen = node.body if value else node.orelse
    elif len(node.values) == 2:
        value = value_of(node.values[0], known)
        is_decided = bool(value) == isinstance(node.op, ast.Or)
        chosen = node.values[0] if is_decided else node.values[1]
    else:
        return
    if value is not UNKNOWN:
        yield code.replacing(node, code.of(chosen))


def _block_edits(code: Code, block: list[ast.stmt], known: Known) -> Iterator[Edit]:
    """One at a time, since two might leave it empty."""
    for statement in block:
        if isinstance(statement, ast.Return | ast.Raise) and statement is not block[-1]:
            yield Edit(code.bottom(statement), code.bottom(block[-1]))
            return
        if not isinstance(statement, ast.If):
            continue
        value = value_of(statement.test, known)
        if value is not UNKNOWN:
            yield _decided(code, statement, bool(value), is_alone=len(block) == 1)
            return


def _decided(code: Code, statement: ast.If, is_true: bool, is_alone: bool) -> Edit:
    indent = " " * statement.col_offset
    taken = statement.body if is_true else statement.orelse
    is_elif = _is_elif(code, statement)
    text = ""
    if taken:
        text = code.between(code.top(taken[0]), code.bottom(taken[-1]))
    if taken and _is_elif(code, taken[0]):
        if not is_elif:
            text = text.replace("elif", "if", 1)
    elif taken and is_elif:
        text = f"{indent}else:\n{text}"
    elif taken:
        text = textwrap.indent(textwrap.dedent(text), indent)
    elif is_alone and not is_elif:
        text = f"{indent}pass\n"
    return Edit(code.top(statement), code.bottom(statement), text)


def _is_elif(code: Code, statement: ast.stmt) -> bool:
    return code.line(statement).lstrip().startswith("elif ")
