"""What a report says of a loaded backend: its pipelines, their source, and the versions of what they use."""

import ast
import inspect
import sys
import textwrap
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from xbench.plugins.backend import Backend
from xbench.results.model import BackendInfo, PipelineInfo
from xbench.trial.source_files import file_digest, source_digest
from xbench.trial.versions import versions_of

# The built-in backends share this code.
_SHARED = ("xbench.formats", "xbench_dataloader")


def describe(backend: Backend) -> BackendInfo:
    pipelines = []
    helpers: dict[str, str] = {}
    homes = {_package(each.function) for each in backend._pipelines.values()}
    sources = _Sources(homes)
    for each in backend._pipelines.values():
        used = sources.helpers_of(each.function)
        helpers |= used
        docstring = inspect.getdoc(each.function) or ""
        info = PipelineInfo(
            scenario=each.scenario,
            name=each.name,
            label=each.label,
            supports=list(each.supports),
            solo=each.solo,
            doc=docstring.partition("\n")[0],
            source=sources.text(each.function),
            helpers=list(used),
            standard=each.standard,
        )
        pipelines.append(info)
    return BackendInfo(
        backend.name,
        caveat=backend._caveat,
        drains=backend._drain is not None,
        pipelines=pipelines,
        helpers=helpers,
        versions=versions_of(_libraries(homes)),
        source_digest=source_digest(homes),
    )


def module_digests(backend: Backend) -> dict[str, str]:
    """Digest each module of a built-in backend and of the readers that it shares, even one that is imported later."""
    digests = {}
    homes = {_package(each.function) for each in backend._pipelines.values()}
    for package in [*sorted(homes), *_SHARED]:
        spec = find_spec(package)
        assert spec and spec.origin
        origin = Path(spec.origin)
        digests[package] = file_digest(origin)
        if origin.name == "__init__.py":
            for file in sorted(set(origin.parent.rglob("*.py")) - {origin}):
                parts = file.relative_to(origin.parent).with_suffix("").parts
                digests[".".join([package, *parts]).removesuffix(".__init__")] = file_digest(file)
    return digests


def _home(thing: Any) -> str:
    """Return the name of the module that defines a thing."""
    if isinstance(thing, ModuleType):
        return thing.__name__
    name = getattr(thing, "__module__", "")
    return name if isinstance(name, str) else ""


def _package(thing: Any) -> str:
    return _home(thing).partition(".")[0]


def _is_ours(module: str, homes: set[str]) -> bool:
    return module.partition(".")[0] in homes or module.startswith(_SHARED)


class _Sources:
    def __init__(self, homes: set[str]) -> None:
        self.homes = homes
        self.texts: dict[Any, str] = {}
        # Pipelines share their helpers, and parsing each one again would slow every host's start.
        self.named: dict[Any, list[Any]] = {}

    def text(self, thing: Any) -> str:
        if thing not in self.texts:
            try:
                self.texts[thing] = textwrap.dedent(inspect.getsource(thing))
            except (OSError, TypeError):
                self.texts[thing] = ""
        return self.texts[thing]

    def helpers_of(self, function: Any) -> dict[str, str]:
        """Return the source of the backend's own functions and classes that a pipeline reaches, nearest first."""
        reached = [function]
        # The list grows as it is walked.
        for user in reached:
            if user not in self.named:
                self.named[user] = list(self._named_in(user))
            for thing in self.named[user]:
                if thing not in reached:
                    reached.append(thing)
        helpers = {}
        for helper in reached[1:]:
            if self.text(helper):
                helpers[f"{_home(helper)}.{helper.__name__}"] = self.text(helper)
        return helpers

    def _named_in(self, user: Any) -> Iterator[Any]:
        try:
            tree = ast.parse(self.text(user))
        except SyntaxError:
            return
        scope = getattr(inspect.unwrap(user), "__globals__", None) or vars(sys.modules[user.__module__])
        for node in ast.walk(tree):
            thing = _look_up(node, scope)
            is_definition = inspect.isfunction(thing) or inspect.isclass(thing)
            if is_definition and _is_ours(_home(thing), self.homes):
                yield inspect.unwrap(thing)


def _look_up(node: ast.AST, scope: dict[str, Any]) -> Any:
    """Return what `name` or `module.name` stands for, or None for any other node."""
    if isinstance(node, ast.Name):
        return scope.get(node.id)
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        module = scope.get(node.value.id)
        if isinstance(module, ModuleType):
            return vars(module).get(node.attr)
    return None


def _libraries(homes: set[str]) -> set[str]:
    """Find the libraries that the backend's modules name."""
    named: set[str] = set()
    for name, module in list(sys.modules.items()):
        if _is_ours(name, homes):
            named.update(map(_package, list(vars(module).values())))
    return named - homes - sys.stdlib_module_names - {"", "xbench", "xbench_dataloader"}
