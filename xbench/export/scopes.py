"""Which names a piece of code binds, and which it takes from its module."""

import ast
from collections.abc import Iterable, Iterator

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def bound_by(nodes: Iterable[ast.AST]) -> list[str]:
    """In their own scope, once for each binding."""
    names = []
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.alias):
            names.append(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif not isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
            if isinstance(node, ast.ExceptHandler) and node.name:
                names.append(node.name)
            names += bound_by(ast.iter_child_nodes(node))
    return names


def parameters_of(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[str]:
    return [node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]


def global_names(node: ast.AST, hidden: frozenset[str] = frozenset()) -> Iterator[tuple[ast.Name, frozenset[str]]]:
    """Each name that stands for something of the module's, and the local names around it."""
    if isinstance(node, ast.Name):
        if node.id not in hidden:
            yield node, hidden
        return
    inner_parts, inner_names = _inner_scope(node)
    for child in ast.iter_child_nodes(node):
        if child not in inner_parts:
            yield from global_names(child, hidden)
        elif isinstance(node, ast.ClassDef) and isinstance(child, _FUNCTIONS):
            # A method doesn't see its class's names.
            yield from global_names(child, hidden)
        else:
            yield from global_names(child, hidden | inner_names)


def _inner_scope(node: ast.AST) -> tuple[list[ast.AST], set[str]]:
    """The children that lie in a scope of the node's own, and the names that are local to it."""
    if isinstance(node, ast.Lambda):
        return [node.body], set(parameters_of(node))
    if isinstance(node, _COMPREHENSIONS):
        return list(ast.iter_child_nodes(node)), set(bound_by(each.target for each in node.generators))
    if isinstance(node, ast.ClassDef):
        return [*node.body], set(bound_by(node.body))
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return [], set()
    names = {*parameters_of(node), *bound_by(node.body)}
    for statement in node.body:
        if isinstance(statement, ast.Global):
            names -= set(statement.names)
    return [*node.body], names
