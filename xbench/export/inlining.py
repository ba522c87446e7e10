"""Writing a helper that has shrunk to one short expression, or to nothing, in place of its calls."""

import ast
from collections.abc import Iterator

from xbench.export.code import WIDTH, Code, Edit, arguments_of, body_of
from xbench.export.linking import LABEL
from xbench.export.scopes import parameters_of

_LONGEST = 70
_ATOMS = (ast.Name, ast.Constant, ast.Attribute, ast.Call, ast.Subscript, ast.List)
_SCOPES = (ast.Lambda, ast.comprehension)


def inlining_edits(code: Code) -> Iterator[Edit]:
    for statement in code.tree.body:
        if isinstance(statement, ast.FunctionDef):
            yield from _function_edits(code, statement, code.only_calls(statement.name))
    for node in code.nodes:
        if isinstance(node, ast.FunctionDef):
            yield from _edits_inside(code, node)
    for call in code.only_calls("iter"):
        # Inlining stacks these up.
        if len(call.args) == 1 and isinstance(call.args[0], ast.Call) and code.of(call.args[0].func) == "iter":
            yield code.replacing(call, code.of(call.args[0]))


def _edits_inside(code: Code, outer: ast.FunctionDef) -> Iterator[Edit]:
    for inner in outer.body:
        if isinstance(inner, ast.FunctionDef):
            yield from _function_edits(code, inner, code.only_calls(inner.name, within=outer))
    match outer.body[-2:]:
        case [ast.Assign([ast.Name(name)], value) as first, ast.Return(ast.Name(result)) as last] if name == result:
            yield Edit(code.start(first), code.end(last), f"return {code.of(value)}")


def _function_edits(code: Code, function: ast.FunctionDef, calls: list[ast.Call]) -> list[Edit]:
    body = body_of(function)
    if not body or isinstance(body[0], ast.Pass):
        return [code.removing(node) for node in code.nodes if isinstance(node, ast.Expr) and node.value in calls]
    expression = _short_result(code, body)
    if expression is None:
        return []
    edits = []
    for call in calls:
        arguments = arguments_of(call, function)
        if len(arguments) != len(parameters_of(function)):
            return []
        text = _substituted(code, expression, arguments)
        if not text or call.lineno != call.end_lineno:
            return []
        if _width(code.line(call)) - _width(code.of(call)) + _width(text) > WIDTH:
            return []
        edits.append(code.replacing(call, text))
    return edits


def _short_result(code: Code, body: list[ast.stmt]) -> ast.expr | None:
    statement = body[0]
    if not isinstance(statement, ast.Return) or not isinstance(statement.value, _ATOMS):
        return None
    # The lines of a statement include its comment, which would be lost.
    if "\n" in code.whole(statement) or _width(code.of(statement.value)) > _LONGEST:
        return None
    if any(isinstance(node, _SCOPES) for node in ast.walk(statement)):
        return None
    return statement.value


def _substituted(code: Code, expression: ast.expr, arguments: dict[str, ast.expr]) -> str:
    """Empty if an argument that does something would then run more or less than once."""
    nodes = list(ast.walk(expression))
    bare_calls = {node.func: node for node in nodes if isinstance(node, ast.Call) and not node.args}
    edits = []
    for name, argument in arguments.items():
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
        if len(uses) != 1 and not isinstance(argument, ast.Name | ast.Constant | ast.Attribute):
            return ""
        for use in uses:
            if isinstance(argument, ast.Lambda) and use in bare_calls:
                edits.append(code.replacing(bare_calls[use], code.of(argument.body)))
            elif isinstance(argument, _ATOMS):
                edits.append(code.replacing(use, code.of(argument)))
            else:
                edits.append(code.replacing(use, f"({code.of(argument)})"))
    return code.of(expression, edits)


def _width(text: str) -> int:
    return len(LABEL.sub(r"\1", text))
