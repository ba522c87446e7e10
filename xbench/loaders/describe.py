"""Describes a user's imported loaders: their arguments, their source and the libraries that they use."""

import inspect
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from xbench.loaders.forms import Form
from xbench.results.model import BackendInfo, PipelineInfo
from xbench.trial import shipping, source_files, user_code
from xbench.trial.tracebacks import file_of, is_users_file
from xbench.trial.versions import versions_of

# Stored runs give this as the scenario of users' own loaders.
SCENARIO = "own"
# These are slow to import, and start nothing that a fork would break.
SLOW_LIBRARIES = {
    *("cv2", "datasets", "grain", "jax", "keras", "pandas", "pyarrow", "scipy", "sklearn", "tensorflow", "torch"),
    *("torchvision", "transformers", "webdataset"),
}


def describe(name: str, place: str, forms: dict[str, Form]) -> BackendInfo:
    source, helpers = code_of(place, forms.values())
    pipelines = []
    for target, form in forms.items():
        docstring = inspect.getdoc(form.function) or ""
        pipeline = PipelineInfo(
            scenario=SCENARIO,
            name=target,
            label="",
            supports=[],
            solo=False,
            doc=docstring.partition("\n")[0],
            source=source,
            helpers=list(helpers),
            parameters=form.parameters,
        )
        pipelines.append(pipeline)
    return BackendInfo(
        name,
        pipelines=pipelines,
        helpers=helpers,
        versions=versions_of(filter(is_installed, {*SLOW_LIBRARIES, "numpy", "PIL"})),
        source_digest=source_files.text_digest([source, *helpers.values()]),
    )


def code_of(place: str, forms: Iterable[Form]) -> tuple[str, dict[str, str]]:
    """Return the text of a loader's file or notebook function, and that of the user's other code by its name."""
    if place.endswith(shipping.SUFFIX):
        (form,) = forms
        return _notebook_sources(form.function)
    if user_code.is_path(place):
        return _file_sources(Path(place))
    return _file_sources(Path(file_of(user_code.module_at(place))))


def is_installed(name: str) -> bool:
    """Tell whether a loaded module is an installed library, which a user's own datasets.py is not."""
    file = file_of(sys.modules.get(name))
    return bool(file) and not is_users_file(file)


def _file_sources(file: Path) -> tuple[str, dict[str, str]]:
    """Read a file, and the user's other modules that it has imported or will."""
    others = {*source_files.modules_beside(file), *source_files.imported_files(file)}
    for module in list(sys.modules.values()):
        loaded = file_of(module)
        if loaded.endswith(".py") and is_users_file(loaded) and os.path.isfile(loaded):
            others.add(Path(loaded))

    helpers = {}
    for path in sorted(others - {file}):
        name = path.name
        if path.is_relative_to(file.parent.parent):
            name = os.path.relpath(path, file.parent)
        text = path.read_text(errors="replace")
        if text.strip():
            helpers[name] = text
    return file.read_text(errors="replace"), helpers


def _notebook_sources(function: Any) -> tuple[str, dict[str, str]]:
    """Return a function's text, and that of the notebook's functions and classes that it uses."""
    helpers = {}
    for name, thing in getattr(function, "__globals__", {}).items():
        if getattr(thing, "__module__", None) == "__main__" and _text_of(thing):
            helpers[name] = _text_of(thing)
    return _text_of(function), helpers


def _text_of(thing: Any) -> str:
    with suppress(OSError, TypeError):
        return inspect.getsource(thing)
    return ""
