"""Python source that is edited in place, so that its comments and layout survive."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

WIDTH = 120

Node = ast.stmt | ast.expr | ast.arg


@dataclass(frozen=True)
class Edit:
    """Offsets count bytes, as `ast` does."""

    start: int
    end: int
    text: str = ""


class Code:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = ast.parse(text)
        self._bytes = text.encode()
        self._lines = self._bytes.splitlines(keepends=True)
        self._offsets = [0, *accumulate(map(len, self._lines))]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def uses(self) -> dict[str, list[ast.expr]]:
        """Where each name is read, and as `.name`, where each attribute is."""
        uses: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                uses[node.id].append(node)
            elif isinstance(node, ast.Attribute):
                uses[f".{node.attr}"].append(node)
        return dict(uses)

    def only_calls(self, name: str, within: ast.stmt | None = None) -> list[ast.Call]:
        """The calls of a function. There are none to give if it is also passed around, since others may call it."""
        calls = []
        for use in self.uses.get(name, []):
            if within and not self.start(within) <= self.start(use) < self.end(within):
                continue
            if use not in self._calls:
                return []
            calls.append(self._calls[use])
        return calls

    @cached_property
    def _calls(self) -> dict[ast.expr, ast.Call]:
        return {node.func: node for node in self.nodes if isinstance(node, ast.Call)}

    def start(self, node: Node) -> int:
        return self._offsets[node.lineno - 1] + node.col_offset

    def end(self, node: Node) -> int:
        assert node.end_lineno and node.end_col_offset is not None
        return self._offsets[node.end_lineno - 1] + node.end_col_offset

    def between(self, start: int, end: int, edits: Iterable[Edit] = ()) -> str:
        """Of edits that overlap, the one that starts first is made."""
        pieces = []
        for edit in sorted(edits, key=lambda each: (each.start, -each.end)):
            if edit.start >= start:
                pieces += [self._bytes[start : edit.start], edit.text.encode()]
                start = edit.end
        pieces.append(self._bytes[start:end])
        return b"".join(pieces).decode()

    def of(self, node: Node, edits: Iterable[Edit] = ()) -> str:
        return self.between(self.start(node), self.end(node), edits)

    def line(self, node: Node) -> str:
        return self._lines[node.lineno - 1].decode().rstrip()

    def top(self, statement: ast.stmt) -> int:
        """Where its lines start, with its decorators and the comment above it."""
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]) - 1
        while first and self._lines[first - 1].lstrip().startswith(b"#"):
            first -= 1
        return self._offsets[first]

    def bottom(self, node: Node) -> int:
        """Where its last line ends."""
        assert node.end_lineno
        return self._offsets[node.end_lineno]

    def whole(self, statement: ast.stmt, edits: Iterable[Edit] = ()) -> str:
        return self.between(self.top(statement), self.bottom(statement), edits).rstrip()

    def replacing(self, node: Node, text: str) -> Edit:
        return Edit(self.start(node), self.end(node), text)

    def removing(self, statement: ast.stmt) -> Edit:
        return Edit(self.top(statement), self.bottom(statement))

    def edited(self, edits: Iterable[Edit]) -> "Code":
        text = self.between(0, len(self._bytes), edits)
        if text == self.text:
            return self
        return Code(text)


def body_of(function: ast.FunctionDef) -> list[ast.stmt]:
    """Without its docstring."""
    if ast.get_docstring(function) is None:
        return function.body
    return function.body[1:]


def arguments_of(call: ast.Call, function: ast.FunctionDef, skipped: int = 0) -> dict[str, ast.expr]:
    """What each parameter gets, but for the first `skipped`. Empty where stars hide that."""
    signature = function.args
    has_stars = any(isinstance(each, ast.Starred) for each in call.args) or not all(each.arg for each in call.keywords)
    if has_stars or signature.vararg or signature.kwarg:
        return {}
    names = [parameter.arg for parameter in signature.args[skipped:]]
    given = dict(zip(reversed(names), reversed(signature.defaults), strict=False))
    for parameter, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
        if default:
            given[parameter.arg] = default
    given.update(zip(names, call.args, strict=False))
    for keyword in call.keywords:
        given[str(keyword.arg)] = keyword.value
    return given
