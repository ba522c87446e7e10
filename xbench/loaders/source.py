"""A file or module of a user's loaders, as a host loads it.

The file may run a framework's op as it is imported, after which no process can be forked. So the host never imports
it. A throwaway child does, and says which libraries the host should have ready; each trial then imports it for itself.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from xbench.loaders import forms, process_group, training_loop, unused
from xbench.loaders.describe import SLOW_LIBRARIES, describe, is_installed
from xbench.results.model import BackendInfo
from xbench.trial import shipping, source_files, tracebacks, user_code
from xbench.trial.failures import Failure, failure_of
from xbench.trial.source import Source


@dataclass(frozen=True)
class _Examined:
    info: BackendInfo
    # The libraries in the order of their import, each with the environment that the user's code had made by then.
    libraries: dict[str, dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class LoaderSource(Source):
    # A file's absolute path, or a module's name.
    place: str
    # Each is a TARGET, as in "make_loader" or "DataModule.loaders[train]".
    functions: tuple[str, ...]
    # The working folder, from which a loader finds its data.
    directory: str
    # The first value of each `--arg`, for a file that parses its command line as it is imported.
    arguments: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def function(self, target: str, arguments: Mapping[str, Any] | None = None) -> forms.Form:
        """Import one of the loaders into this process, and return what makes it when it is called with keywords."""
        if arguments is None:
            arguments = self.arguments
        (form,) = self._forms([target], arguments)
        return unused.watched(form, self.place, arguments)

    def claim_files(self) -> None:
        """Tell this process where the user's own code is."""
        tracebacks.claim(Path(self.directory))
        file = source_files.file_at(self.place, self.directory)
        if file:
            tracebacks.claim(file)

    def _forms(self, targets: Iterable[str], arguments: Mapping[str, Any]) -> list[forms.Form]:
        file = source_files.file_at(self.place, self.directory)
        if file and (line := training_loop.line_in(file)):
            raise Failure(
                "failed",
                f"importing {file.name} would start training, at its line {line}. Put the training under "
                '`if __name__ == "__main__":`, or move the loader to a file of its own',
            )
        self.claim_files()
        os.chdir(self.directory)
        process_group.make_on_demand()
        # The user's code must not take the host's command line for its own.
        sys.argv = [self.place]
        module, command_line = forms.imported(self._import, arguments)
        # A spawned worker imports the module again, and is given `sys.argv`.
        sys.argv += command_line.flags
        return [forms.find(module, target, command_line) for target in targets]

    def _import(self) -> object:
        if self.place.endswith(shipping.SUFFIX):
            return SimpleNamespace(**{self.functions[0]: shipping.unpack(self.place)})
        return user_code.module_at(self.place)

    def load(self) -> tuple[Self, BackendInfo]:
        examined = self._examine_in_a_child()
        began = time.monotonic()
        _import_libraries(examined.libraries)
        return self, replace(examined.info, import_s=time.monotonic() - began)

    def _examine_in_a_child(self) -> _Examined:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        child = context.Process(target=self._examine, args=[theirs])
        child.start()
        theirs.close()
        answer: _Examined | Failure
        try:
            answer = ours.recv()
        except EOFError:
            answer = Failure("failed", "its process died during the import")
        child.kill()
        child.join()
        ours.close()
        if isinstance(answer, _Examined):
            return answer
        raise answer

    def _examine(self, host: Connection) -> None:
        libraries = _watch_imports()
        answer: _Examined | Failure
        try:
            found = self._forms(self.functions, self.arguments)
            info = describe(self.name, self.place, dict(zip(self.functions, found, strict=True)))
            answer = _Examined(info, {name: libraries[name] for name in libraries if is_installed(name)})
        except BaseException as error:
            failure = failure_of(error, f"importing {self.name}")
            answer = Failure("failed", failure.reason, failure.public_reason)
        sys.stderr.flush()
        host.send(answer)


def _watch_imports() -> dict[str, dict[str, str]]:
    """Return a dict that gains each slow library, with the environment of that moment, as it is first imported."""
    libraries: dict[str, dict[str, str]] = {}

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "import":
            return
        package = arguments[0].partition(".")[0]
        if package in SLOW_LIBRARIES and package not in libraries:
            libraries[package] = dict(os.environ)

    sys.addaudithook(note)
    return libraries


def _import_libraries(libraries: dict[str, dict[str, str]]) -> None:
    untouched = dict(os.environ)
    for name, environment in libraries.items():
        os.environ.update(environment)
        # The user's code may have been ready for it to be missing.
        with suppress(ImportError):
            import_module(name)
    os.environ.update(untouched)
