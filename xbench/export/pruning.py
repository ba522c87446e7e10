"""Leaving out the definitions that nothing reaches, and taking a built-in pipeline down to what its workload runs."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

from xbench.export.branches import branch_edits
from xbench.export.code import Code, Edit
from xbench.export.constants import Known
from xbench.export.inlining import inlining_edits
from xbench.export.scopes import bound_by


def specialised(code: Code, fixed: Known, pipeline: str) -> Code:
    pruned = _pruned(code, fixed, pipeline)
    return pruned.edited(_outdated_docstrings(code, pruned, pipeline))


def _pruned(code: Code, fixed: Known, pipeline: str) -> Code:
    """Each step may make work for the others."""
    while True:
        before = code
        code = code.edited(branch_edits(code, fixed, pipeline))
        code = code.edited(_unreached(code, pipeline))
        code = code.edited(_unused_inside(code))
        code = code.edited(inlining_edits(code))
        if code is before:
            return code


def _outdated_docstrings(whole: Code, pruned: Code, pipeline: str) -> Iterator[Edit]:
    """A helper's docstring may speak of a branch that is gone."""
    unchanged = {ast.dump(node) for node in whole.nodes if isinstance(node, ast.FunctionDef)}
    for node in pruned.nodes:
        if not isinstance(node, ast.FunctionDef) or node.name == pipeline or ast.dump(node) in unchanged:
            continue
        if ast.get_docstring(node) and len(node.body) > 1:
            yield pruned.removing(node.body[0])


def _unreached(code: Code, pipeline: str) -> Iterator[Edit]:
    left = {statement: set(bound_by([statement])) for statement in code.tree.body}
    wanted = {pipeline}
    while reached := [statement for statement, names in left.items() if not names or names & wanted]:
        for statement in reached:
            del left[statement]
            wanted.update(node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
    return map(code.removing, left)


def _unused_inside(code: Code) -> Iterator[Edit]:
    attributes = _attributes(code.nodes)
    if "closing" in code.uses:
        attributes["close"] += 1
    for node in code.nodes:
        # A base class may call a method that nothing here names.
        if isinstance(node, ast.ClassDef) and not node.bases:
            yield from map(code.removing, _unused_methods(node, attributes))
        elif isinstance(node, ast.FunctionDef):
            yield from map(code.removing, _unused_locals(node))


def _attributes(nodes: Iterable[ast.AST]) -> Counter[str]:
    return Counter(node.attr for node in nodes if isinstance(node, ast.Attribute))


def _unused_methods(definition: ast.ClassDef, attributes: Counter[str]) -> Iterator[ast.stmt]:
    for method in definition.body:
        if not isinstance(method, ast.FunctionDef) or method.name.endswith("__"):
            continue
        if attributes[method.name] == _attributes(ast.walk(method))[method.name]:
            yield method


def _unused_locals(function: ast.FunctionDef) -> Iterator[ast.stmt]:
    nodes = list(ast.walk(function))
    read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    last = function.body[-1]
    if isinstance(last, ast.Return) and last.value is None:
        yield last
    for statement in function.body:
        if isinstance(statement, ast.FunctionDef) and statement.name not in read:
            yield statement
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            does_nothing = not any(isinstance(node, ast.Call) for node in ast.walk(statement))
            if does_nothing and statement.targets[0].id not in read:
                yield statement
