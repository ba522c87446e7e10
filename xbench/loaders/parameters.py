"""Fills a function's parameters from `--arg`: each by its name, or all together as one config object."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, ClassVar, Self

# Among the names of parameters, this stands for any other.
ANY = "**"
_CONFIG_NAME = re.compile(r"(\w+_)?(args|cfg|conf|config|opts?|options|h?params|flags|settings)", re.IGNORECASE)


class Config(dict[str, Any]):
    """A config object, whose fields can be read as attributes or by key. A key with dots makes configs within it."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.__dict__ = self
        groups: dict[str, dict[str, Any]] = {}
        for key, value in values.items():
            group, dot, rest = key.partition(".")
            if dot:
                groups.setdefault(group, {})[rest] = value
            else:
                self[key] = value
        for group, inner in groups.items():
            self[group] = type(self)(inner)

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        # A copy that skipped `__init__` would have its fields by key only.
        return type(self), (dict(self),)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(_lacking(name))

    def __missing__(self, key: str) -> Any:
        raise KeyError(_lacking(key))


class WatchedConfig(Config):
    """A config that notes which fields are read in this process."""

    read: ClassVar[set[str]] = set()

    def __getattribute__(self, name: str) -> Any:
        WatchedConfig.read.add(name)
        return super().__getattribute__(name)

    def __getitem__(self, key: str) -> Any:
        WatchedConfig.read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        WatchedConfig.read.add(key)
        return super().get(key, default)

    def __iter__(self) -> Iterator[str]:
        # Python unpacks a dict without `__getitem__`, unless it has an `__iter__` of its own.
        return super().__iter__()


def _lacking(name: str) -> str:
    return f"its config has no `{name}`. Give that with --arg {name}=VALUE"


@dataclass(frozen=True)
class Parameters:
    """The parameters of one function or constructor."""

    # These are the parameters that have a name, the config among them.
    named: dict[str, Parameter]
    takes_any_keyword: bool
    # It hands all its `**kwargs` to other code, which is left to refuse a wrong one.
    passes_keywords_on: bool
    config: Parameter | None

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        signature = inspect.signature(function)
        # An annotation may use a name that is imported only for a type checker.
        with suppress(Exception):
            signature = inspect.signature(function, eval_str=True)
        named = {}
        takes_any_keyword = passes_keywords_on = False
        for name, parameter in signature.parameters.items():
            if parameter.kind is Parameter.VAR_KEYWORD:
                takes_any_keyword = True
                # The signature names them once. Any other use but looking up a key may pass them on.
                uses = re.findall(rf"\b{name}\b(?!\[|\.get\(|\.pop\()", _source_of(function))
                passes_keywords_on = len(uses) != 1
            elif parameter.kind is not Parameter.VAR_POSITIONAL:
                named[name] = parameter
        configs = [parameter for parameter in named.values() if _is_config(parameter, function, len(named))]
        return cls(named, takes_any_keyword, passes_keywords_on, configs[0] if configs else None)

    @property
    def names(self) -> list[str]:
        """List the keys of `--arg` that it takes."""
        names = list(self.named)
        if self.takes_any_keyword:
            names.append(ANY)
        if self.config:
            names += _fields_of(self.config)
        return names

    def missing(self, arguments: Mapping[str, Any]) -> str | None:
        """Name a parameter that has neither a default nor a value."""
        for name, parameter in self.named.items():
            if parameter.default is Parameter.empty and name not in arguments and parameter is not self.config:
                return name
        return None

    def keywords(self, arguments: Mapping[str, Any], plain_config: Config) -> dict[str, Any]:
        """Return the keywords for a call. `plain_config` serves for a config of no declared class."""
        keywords = {key: value for key, value in arguments.items() if key in self.named or self.takes_any_keyword}
        if self.config and self.config.name not in arguments:
            keywords[self.config.name] = _config_for(self.config, arguments, plain_config)
        return keywords


def _is_config(parameter: Parameter, function: Callable[..., Any], parameters: int) -> bool:
    """Tell a config from a plain parameter by its class, its name, or the fields that the function reads from it."""
    has_config_name = bool(_CONFIG_NAME.fullmatch(parameter.name))
    if _class_of(parameter) and (has_config_name or parameters == 1):
        return True
    if parameter.default is not Parameter.empty or parameter.name == "self":
        return False
    return has_config_name or (parameters == 1 and _reads_fields(function, parameter.name))


def _source_of(function: Callable[..., Any]) -> str:
    try:
        return inspect.getsource(getattr(function, "func", function))
    except (OSError, TypeError):
        return ""


def _reads_fields(function: Callable[..., Any], name: str) -> bool:
    # This matches name.field and name["field"], but not name.method().
    return bool(re.search(rf"""(?<![\w.]){name}(\.\w+\b(?!\()|\[['"])""", _source_of(function)))


def _class_of(parameter: Parameter) -> type | None:
    """Return the dataclass, pydantic model or named tuple that a parameter's default or annotation shows it to be."""
    for kind in (type(parameter.default), parameter.annotation, *typing.get_args(parameter.annotation)):
        has_fields = dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields") or hasattr(kind, "_fields")
        if inspect.isclass(kind) and has_fields:
            return kind
    return None


def _fields_of(config: Parameter) -> list[str]:
    kind = _class_of(config)
    if kind is None:
        return [ANY]
    return list(inspect.signature(kind).parameters)


def _config_for(config: Parameter, arguments: Mapping[str, Any], plain_config: Config) -> Any:
    kind = _class_of(config)
    if kind is None:
        return plain_config
    values = {}
    for field in _fields_of(config):
        if field in arguments:
            values[field] = arguments[field]
        elif isinstance(config.default, kind):
            values[field] = getattr(config.default, field)
    return kind(**values)
