"""How a backend declares its pipelines."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from xbench import scenarios
from xbench.core.errors import unknown
from xbench.core.settings import Role

LABELS = ("stock", "plain", "tuned", "classic")

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Pipeline:
    scenario: str
    name: str
    function: Callable[[Any], Iterable[Any]]
    supports: tuple[str, ...]
    label: str
    solo: bool
    standard: bool = True


class Backend:
    """A named set of pipelines.

    `caveat` is a sentence that every report on this backend carries. `start` pays the framework's one-off costs at the
    beginning of a trial, so that they are not charged to the first batch. `drain(source, batches)` consumes that many
    batches inside the framework's own runtime, for the classic preset's diagnostic.
    """

    def __init__(
        self,
        name: str,
        *,
        caveat: str = "",
        start: Callable[[], object] | None = None,
        drain: Callable[[Any, int], object] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or re.search(r"[\x00-\x1f]", name):
            raise ValueError(f"A backend's name must be one line of text, not {name!r}.")
        self.name = name
        self._caveat = caveat
        self._start = start
        self._drain = drain
        self._pipelines: dict[tuple[str, str], Pipeline] = {}

    def pipeline(
        self,
        scenario: str,
        *,
        supports: Iterable[str] = (),
        label: str = "stock",
        solo: bool = False,
        standard: bool = True,
    ) -> Callable[[Function], Function]:
        """Register the decorated function, under its own name, as a way to do `scenario`.

        A generator function is called for each pass. Any other is called once a trial, and returns something to
        iterate for each pass. With `standard=False`, only the publish and classic presets run it, unless it is named.
        """
        if not isinstance(scenario, str):
            raise TypeError('Name the scenario, as in @backend.pipeline("db").')
        if isinstance(supports, str):
            supports = [supports]
        settings = tuple(supports)
        if scenario not in scenarios.NAMES:
            raise unknown("scenario", scenario, scenarios.NAMES)
        if label not in LABELS:
            raise unknown("label", label, LABELS)
        _check_supports(settings)

        def register(function: Function) -> Function:
            name = function.__name__
            if (scenario, name) in self._pipelines:
                raise ValueError(f"Backend '{self.name}' has two {scenario} pipelines named '{name}'. Rename one.")
            self._pipelines[scenario, name] = Pipeline(scenario, name, function, settings, label, solo, standard)
            return function

        return register


def _check_supports(names: Iterable[str]) -> None:
    """Refuse unknown settings. One that is not optional is harmless: a pipeline follows it, or declines the work."""
    roles = {setting.name: setting.role for setting in scenarios.all_settings()}
    optional = [name for name, role in roles.items() if role in (Role.DEMAND, Role.KNOB)]
    for name in names:
        if name not in roles:
            raise unknown("optional setting", name, optional)
