"""The values that a file's names must have, given the fields of its workload that are fixed."""

import ast
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace

from xbench.export.code import Code, arguments_of
from xbench.export.scopes import bound_by, parameters_of

Known = dict[str, object]
Function = ast.FunctionDef

UNKNOWN = object()

_PURE = (ast.Constant, ast.Name, ast.Attribute, ast.Compare, ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Tuple)
# Each carries a value one call deeper.
_ROUNDS = 4


def value_of(expression: ast.expr, known: Known) -> object:
    for node in ast.walk(expression):
        if isinstance(node, ast.expr) and not isinstance(node, _PURE):
            return UNKNOWN
    try:
        return eval(compile(ast.Expression(expression), "", "eval"), {"__builtins__": {}}, known)
    except (NameError, AttributeError):
        return UNKNOWN


def known_in_functions(code: Code, fixed: Known, pipeline: str) -> dict[Function, Known]:
    """The built-in pipelines call their workload `work` or `self.work`, and never make another."""
    work = SimpleNamespace(**fixed)
    everywhere: Known = {"work": work, "self": SimpleNamespace(work=work)}
    functions = list(_functions(code.tree, None))
    bindings = {function: Counter(bound_by(function.body)) for function, _ in functions}
    callers = {}
    for function, _ in functions:
        callers.update(dict.fromkeys(ast.walk(function), function))

    calls = _calls(code, pipeline)
    known: dict[Function, Known] = {}
    for _ in range(_ROUNDS):
        before = dict(known)
        for function, outer in functions:
            local = {*parameters_of(function), *bindings[function]}
            inherited = known[outer] if outer else {}
            values = {name: value for name, value in inherited.items() if name not in local} | everywhere
            sites = [(given, known.get(callers.get(call, function), {})) for call, given in calls.get(function, [])]
            for name, value in _always_given(sites).items():
                if not bindings[function][name]:
                    values.setdefault(name, value)
            known[function] = _with_locals(function, values, bindings[function])
        if known == before:
            break
    return known


def _functions(node: ast.AST, outer: Function | None) -> Iterator[tuple[Function, Function | None]]:
    """Each with the one that it lies in, which comes first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child, outer
            yield from _functions(child, child)
        elif isinstance(child, ast.stmt):
            yield from _functions(child, outer)


def _calls(code: Code, pipeline: str) -> dict[Function, list[tuple[ast.Call, dict[str, ast.expr]]]]:
    """For each top-level function and each method whose calls are all in sight: those, with their arguments."""
    calls = {}
    for node in code.tree.body:
        if isinstance(node, Function) and node.name != pipeline:
            calls[node] = [(call, arguments_of(call, node)) for call in code.only_calls(node.name)]
        elif isinstance(node, ast.ClassDef):
            for method, found in _method_calls(code, node):
                calls[method] = [(call, arguments_of(call, method, 1)) for call in found]
    return calls


def _method_calls(code: Code, definition: ast.ClassDef) -> Iterator[tuple[Function, list[ast.Call]]]:
    """Calls of other classes' methods of the same name are counted in, which can only make less known."""
    for method in definition.body:
        if not isinstance(method, Function):
            continue
        if method.name == "__init__":
            yield method, code.only_calls(definition.name)
        elif not definition.bases and not method.name.endswith("__"):
            yield method, code.only_calls(f".{method.name}")


def _always_given(sites: list[tuple[dict[str, ast.expr], Known]]) -> Known:
    """The parameters that get the same value from every call."""
    if not sites:
        return {}
    same = {}
    for name in sites[0][0]:
        values = [value_of(given[name], known) for given, known in sites if name in given]
        if values[0] is not UNKNOWN and values == [values[0]] * len(sites):
            same[name] = values[0]
    return same


def _with_locals(function: Function, known: Known, bindings: Counter[str]) -> Known:
    for statement in function.body:
        if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Name):
            continue
        name = statement.targets[0].id
        if bindings[name] == 1 and name not in parameters_of(function):
            value = value_of(statement.value, known)
            if value is not UNKNOWN:
                known[name] = value
    return known
