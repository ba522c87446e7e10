"""Importing a user's file or module as Python would run it, and finding the user's line in an error."""

import importlib
import importlib.util
import os
import re
import sys
import sysconfig
import traceback
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from xbench.trial import shipping
from xbench.trial.messages import Failure

_NOT_USERS = (sysconfig.get_path("stdlib") + os.sep, str(Path(__file__).parent.parent) + os.sep)
_TRACEBACK_LINE = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d+).*\n(?: {4,}(?P<code>\S.*))?')


def is_path(place: str) -> bool:
    """Whether it names a file, and not a module."""
    return place.endswith((".py", shipping.SUFFIX))


def function_in(place: str, name: str) -> Any:
    """`place` is a file's absolute path or a module's name."""
    if place.endswith(shipping.SUFFIX):
        return shipping.unpack(place)
    module = module_at(place)
    try:
        function = attrgetter(name)(module)
    except AttributeError:
        raise Failure("failed", f"{os.path.basename(place)} has no function named {name}") from None
    if not callable(function):
        raise Failure("failed", f"{name} is a {type(function).__qualname__}; name a function that returns one")
    return function


def module_at(place: str) -> ModuleType:
    """Under its real name where that is free, since a spawned worker imports it again by that."""
    if not is_path(place):
        _search_first(Path.cwd())
        return importlib.import_module(place)
    path = Path(place)
    root = path.parent
    while (root / "__init__.py").exists():
        root = root.parent
    sys.path += [str(path.parent), os.getcwd()]
    _search_first(root)
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    taken = sys.modules.get(name)
    if "." not in path.stem and (taken is None or getattr(taken, "__file__", None) == place):
        return importlib.import_module(name)

    spec = importlib.util.spec_from_file_location(f"xbench_user_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _search_first(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def is_users_file(file: str) -> bool:
    """Whether it is part of neither Python, nor an installed library, nor xbench."""
    is_installed = bool({"site-packages", "dist-packages"} & set(Path(file).parts))
    return not (is_installed or file.startswith(("<", *_NOT_USERS)) or "__autograph_generated" in file)


def users_line(error: BaseException) -> str:
    """The innermost, as in "data.py, line 12: x = rows[i]". Empty where there is none.

    It is read from the traceback's text, since that is all that comes back from a worker or a traced graph.
    """
    text = "".join(traceback.format_exception(error, chain=False))
    for match in reversed(list(_TRACEBACK_LINE.finditer(text))):
        if is_users_file(match["file"]):
            place = f"{os.path.basename(match['file'])}, line {match['line']}"
            return f"{place}: {match['code']}" if match["code"] else place
    return ""
