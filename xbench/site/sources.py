"""Where each of a study's backends comes from."""

import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from xbench.errors import XbenchError, unknown
from xbench.plan.study import Study, is_file
from xbench.trial.loading import GROUP

BUILT_IN = ("tensorflow", "torch", "caffe2")


@dataclass(frozen=True)
class Source:
    """An entry point's name or a file's path, and an interpreter (None: this one)."""

    backend: str
    python: str | None = None
    environment: str = ""


def installed() -> list[str]:
    """The built-in backends first."""
    names = {point.name for point in metadata.entry_points(group=GROUP)}
    built_in = [name for name in BUILT_IN if name in names]
    return built_in + sorted(names - set(BUILT_IN))


def sources(study: Study) -> list[Source]:
    backends = study.backends or installed()
    short_names = [_short_name(backend) for backend in backends]
    for name in study.python:
        if name not in short_names:
            raise unknown("backend in --python", name, short_names)
    found = []
    for backend in backends:
        pythons = study.python.get(_short_name(backend), [])
        _check_exists(backend, elsewhere=bool(pythons))
        if not pythons:
            found.append(Source(backend))
        elif len(pythons) == 1:
            found.append(Source(backend, pythons[0]))
        else:
            found += [Source(backend, python, str(number)) for number, python in enumerate(pythons, 1)]
    return found


def _short_name(backend: str) -> str:
    if is_file(backend):
        return Path(backend).stem
    return backend


def _check_exists(backend: str, elsewhere: bool) -> None:
    """What another environment has installed shows only when its host starts."""
    if is_file(backend):
        if not os.path.isfile(backend):
            raise XbenchError(f"There is no plugin file {backend}.")
    elif not elsewhere and backend not in installed():
        raise unknown("backend", backend, installed())
