"""A workload's values as source. A long list is described, or else kept in a file."""

import glob
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import astuple, is_dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from xbench.export.code import WIDTH
from xbench.export.imports import Import

_MOST_LINES = 12
_INDENT = " " * 8


def literal(value: object) -> str:
    text = repr(value)
    if isinstance(value, str) and '"' not in value and "'" not in value:
        return f'"{text[1:-1]}"'
    return text


class Literals:
    """The two functions bring something into the file, and give its name there. Long lists go into `folder`."""

    def __init__(self, class_name: Callable[[type], str], imported: Callable[[Import], str], folder: Path) -> None:
        self.class_name = class_name
        self.imported = imported
        self.folder = folder
        self.has_side_files = False
        # The last list of paths, and its source.
        self._paths: tuple[Sequence[str], str] = [], ""

    def of(self, value: Any) -> str:
        """To stand at one level of indentation."""
        if not isinstance(value, list | tuple):
            return literal(value)
        text = self._sequence(value)
        if value and isinstance(value[0], str) and os.path.isabs(value[0]):
            self._paths = value, text
        return text

    def _sequence(self, values: Sequence[Any]) -> str:
        described = None
        if len(values) > 2:
            described = self._as_glob(values) or self._as_folder_numbers(values)
        text = described or _bracketed(self._items(values), isinstance(values, tuple))
        if text.count("\n") <= _MOST_LINES:
            return text
        return self._from_file(values)

    def _items(self, values: Sequence[Any]) -> list[str]:
        if not values or not is_dataclass(values[0]):
            return list(map(literal, values))
        name = self.class_name(type(values[0]))
        items = []
        # The first field is a name. Where those only count up, a run is one item.
        for rest, run in groupby(map(astuple, values), key=lambda row: row[1:]):
            names = [row[0] for row in run]
            others = ", ".join(map(literal, rest))
            counted = _counted(names)
            if counted:
                items.append(f'*({name}(f"{counted[0]}{{index}}", {others}) for index in {counted[1]})')
            else:
                items += [f"{name}({literal(each)}, {others})" for each in names]
        return items

    def _as_glob(self, paths: Sequence[Any]) -> str | None:
        if not isinstance(paths, list) or not isinstance(paths[0], str) or not all(map(os.path.isabs, paths)):
            return None
        root = os.path.commonpath(paths)
        depth = len(Path(paths[0]).relative_to(root).parts)
        endings = {os.path.splitext(path)[1] for path in paths}
        pattern = glob.escape(root) + "/*" * depth
        if len(endings) == 1:
            pattern += glob.escape(endings.pop())
        if sorted(glob.glob(pattern)) != paths:
            return None
        module = self.imported(Import("glob"))
        return f"sorted({module}.glob({literal(pattern)}))"

    def _as_folder_numbers(self, numbers: Sequence[Any]) -> str | None:
        """Labels that number the folders of the paths before them."""
        paths, source = self._paths
        if not paths or "\n" in source:
            return None
        if np.unique(list(map(os.path.dirname, paths)), return_inverse=True)[1].tolist() != numbers:
            return None
        numpy = self.imported(Import("numpy", alias="np"))
        system = self.imported(Import("os"))
        arguments = f"{_INDENT}list(map({system}.path.dirname, {source})),\n{_INDENT}return_inverse=True,"
        return f"{numpy}.unique(\n{arguments}\n    )[1].tolist()"

    def _from_file(self, values: Sequence[Any]) -> str:
        stored = json.dumps(values, default=astuple)
        path = self.folder / f"list-{xxh3_64_hexdigest(stored.encode())}.json"
        path.write_text(stored)
        self.has_side_files = True
        module = self.imported(Import("json"))
        path_class = self.imported(Import("pathlib", "Path"))
        text = f"{module}.loads({path_class}({literal(str(path))}).read_text())"
        if is_dataclass(values[0]):
            return f"tuple({self.class_name(type(values[0]))}(*row) for row in {text})"
        if isinstance(values, tuple):
            return f"tuple({text})"
        return text


def _counted(names: Sequence[str]) -> tuple[str, str] | None:
    """The prefix and the numbers of names such as c0, c1, c2."""
    match = re.fullmatch(r"(\w*?)([0-9]+)", names[0])
    if match is None or len(names) < 3:
        return None
    numbers = range(int(match[2]), int(match[2]) + len(names))
    if [f"{match[1]}{number}" for number in numbers] != names:
        return None
    return match[1], repr(numbers).replace("(0, ", "(")


def _bracketed(items: Sequence[str], is_tuple: bool) -> str:
    opening, closing = "()" if is_tuple else "[]"
    line = ", ".join(items)
    if len(items) == 1 and is_tuple and line.startswith("*"):
        return f"tuple{line[1:]}"
    if len(items) == 1 and is_tuple:
        return f"({line},)"
    if len(items) == 1 or len(line) < WIDTH - 20:
        return opening + line + closing
    lines = [_INDENT]
    for item in items:
        if lines[-1].strip() and len(lines[-1]) + len(item) >= WIDTH:
            lines.append(_INDENT)
        lines[-1] += f"{item}, "
    return "\n".join([opening, *map(str.rstrip, lines), f"    {closing}"])
