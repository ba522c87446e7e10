"""Makes a loader from the function, method or class that a user names. docs/loaders.md lists the forms."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from xbench.loaders import returned
from xbench.loaders.command_line import CommandLine
from xbench.loaders.parameters import ANY, Config, Parameters, WatchedConfig
from xbench.trial.failures import Failure

_PICK = re.compile(r"""\[['"]?(.*?)['"]?\]""")


@dataclass(frozen=True)
class Form:
    """A loader's TARGET, found in its module. Calling it with the values of `--arg` makes the loader."""

    # This is the target without its picks, as in "DataModule.train_dataloader".
    name: str
    # This is the function, or the class whose instance has the method.
    function: Callable[..., Any]
    method: str | None
    # These keys are applied in turn to what the call returns.
    picks: list[str]
    command_line: CommandLine
    # The user's code never names these keys of `--arg`, so its config notes whether they are read.
    unnamed: Sequence[str] = ()

    @property
    def parameters(self) -> list[str]:
        """List the keys of `--arg` that the loader takes, with "**" if it takes any."""
        names = []
        for step in self._steps():
            names += step.names
        return list(dict.fromkeys([*names, *self.command_line.names]))

    @property
    def passes_keywords_on(self) -> bool:
        return any(step.passes_keywords_on for step in self._steps())

    def __call__(self, **arguments: Any) -> Any:
        named = set(self.parameters) - {ANY}
        config_class = WatchedConfig if self.unnamed else Config
        keywords = []
        for step in self._steps():
            own = {key: value for key, value in arguments.items() if key in step.names or key not in named}
            missing = step.missing(own)
            if missing:
                raise self._refusal(f"it needs the argument `{missing}`. Give that with --arg {missing}=VALUE")
            keywords.append(step.keywords(own, config_class(self.command_line.values(arguments))))

        call = partial(self.function, **keywords[0])
        if self.method:
            call = partial(returned.prepared_method(call(), self.method), **keywords[1])
        try:
            return returned.loader_of(call, self.name.rpartition(".")[2], self.picks)
        except returned.NoLoader as error:
            raise self._refusal(error.reason, error.public_reason) from None

    def _steps(self) -> list[Parameters]:
        """List the parameters of each call that it takes to make the loader."""
        steps = [Parameters.of(self.function)]
        if self.method:
            # A partial leaves `self` out of the signature.
            steps.append(Parameters.of(partial(getattr(self.function, self.method), None)))
        return steps

    def _refusal(self, reason: str, public_reason: str = "") -> Failure:
        call = f"{self.name}(...)"
        if self.method:
            call = f"{self.function.__name__}(...).{self.method}(...)"
        return _with_adapter(call, reason, public_reason)


def imported(import_module: Callable[[], Any], arguments: Mapping[str, Any]) -> tuple[Any, CommandLine]:
    """Import a loader's module. A command line that it parses meanwhile is made from the `arguments`."""
    command_line = CommandLine()
    with command_line.answering(arguments):
        module = import_module()
    command_line.add_parsers_of(module)
    return module, command_line


def find(module: Any, target: str, command_line: CommandLine) -> Form:
    """Find a TARGET in its module."""
    name = target.partition("[")[0]
    picks = _PICK.findall(target)
    try:
        function = attrgetter(name)(module)
    except AttributeError:
        raise Failure("failed", f"its module has no function or class named {name}") from None
    if not callable(function):
        raise _with_adapter(name, f"{name} is a {type(function).__qualname__}, but each trial must make its own loader")

    owner, _, method = name.rpartition(".")
    if owner and _takes_self(function):
        return Form(name, attrgetter(owner)(module), method, picks, command_line)
    if inspect.isclass(function) and _takes_self(getattr(function, returned.TRAIN_METHOD, None)):
        return Form(name, function, returned.TRAIN_METHOD, picks, command_line)
    return Form(name, function, None, picks, command_line)


def _takes_self(function: Any) -> bool:
    return callable(function) and list(inspect.signature(function).parameters)[:1] == ["self"]


def _with_adapter(expression: str, reason: str, public_reason: str = "") -> Failure:
    """Make the failure for a form that xbench can't call. The lines after its first are shown as code."""
    adapter = (
        ". An adapter suits any form: add one like this to the file, have it return or yield the batches, and name it "
        f"in the command.\ndef adapter():\n    return {expression}"
    )
    return Failure("failed", reason + adapter, (public_reason or reason) + adapter)
