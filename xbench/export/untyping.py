"""Taking the annotations out of the built-in pipelines, whose layout is ruff's."""

import ast

from xbench.export.code import Code, Edit


def typing_edits(code: Code, statement: ast.stmt) -> list[Edit]:
    """A class's own annotations stay, since they make a dataclass's fields."""
    edits = []
    fields: set[ast.stmt] = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.ClassDef):
            fields.update(node.body)
            edits += _generic_edits(code, node)
        elif isinstance(node, ast.FunctionDef):
            edits += _signature_edits(code, node)
        elif isinstance(node, ast.AnnAssign) and node not in fields:
            edits.append(Edit(code.end(node.target), code.end(node.annotation)))
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "cast":
            edits.append(Edit(code.start(node), code.start(node.args[1])))
            edits.append(Edit(code.end(node.args[1]), code.end(node)))
    return edits


def _generic_edits(code: Code, definition: ast.ClassDef) -> list[Edit]:
    edits = []
    for base in definition.bases:
        if isinstance(base, ast.Subscript) and code.of(base.value) == "Generic":
            edits.append(Edit(code.start(base) - 1, code.end(base) + 1))
        elif isinstance(base, ast.Subscript):
            edits.append(Edit(code.end(base.value), code.end(base)))
    return edits


def _signature_edits(code: Code, function: ast.FunctionDef) -> list[Edit]:
    """Defaults are left where they are, since they may name something that is to be copied."""
    signature = function.args
    defaults = [None] * (len(signature.args) - len(signature.defaults)) + signature.defaults
    edits = []
    for parameter, default in zip(signature.args + signature.kwonlyargs, defaults + signature.kw_defaults, strict=True):
        name_end = code.start(parameter) + len(parameter.arg)
        if default:
            edits.append(Edit(name_end, code.start(default), "="))
        else:
            edits.append(Edit(name_end, code.end(parameter)))
    for starred in filter(None, [signature.vararg, signature.kwarg]):
        edits.append(code.replacing(starred, starred.arg))
    if function.returns:
        edits.append(Edit(code.start(function.returns) - len(" -> "), code.end(function.returns)))
    return edits
