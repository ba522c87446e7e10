"""Imports a backend in its host."""

import importlib.util
import sys
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from types import ModuleType

from xbench.plugins.backend import Backend
from xbench.plugins.describe import describe, module_digests
from xbench.results.model import BackendInfo
from xbench.trial import shipping, user_code
from xbench.trial.failures import Failure, backend_failure_of
from xbench.trial.pipeline import LoadedBackend
from xbench.trial.source import Source
from xbench.trial.source_files import text_digest

GROUP = "xbench.backends"


@dataclass(frozen=True, kw_only=True)
class BackendSource(Source):
    """A backend comes from its `file` if it has one, and otherwise from the entry point of its `name`."""

    def is_built_in(self) -> bool:
        if self.file:
            return False
        points = metadata.entry_points(group=GROUP, name=self.name)
        return any(point.dist and point.dist.name == "xbench" for point in points)

    def load(self) -> tuple[LoadedBackend, BackendInfo]:
        try:
            backend = self.backend()
            info = describe(backend)
        except BaseException as error:
            failure = backend_failure_of(error, f"importing {self.name}")
            if failure.status != "unavailable":
                failure = failure.within("import failed")
            raise failure from None
        if self._is_shipped:
            # A notebook's backend has no file to digest.
            texts = [pipeline.source for pipeline in info.pipelines]
            info = replace(info, source_digest=text_digest([*texts, *info.helpers.values()]))
        if self.is_built_in():
            info = replace(info, module_digests=module_digests(backend))
        functions = {key: pipeline.function for key, pipeline in backend._pipelines.items()}
        return LoadedBackend(functions, backend._start, backend._drain), info

    def backend(self) -> Backend:
        """Import the backend into this process."""
        found = self._import()
        if not isinstance(found, Backend):
            found = getattr(found, "backend", None)
        if not isinstance(found, Backend):
            raise Failure("failed", 'it holds no Backend named `backend`; add: backend = xbench.Backend("NAME")')
        return found

    @property
    def _is_shipped(self) -> bool:
        return self.file is not None and self.file.endswith(shipping.SUFFIX)

    def _import(self) -> object:
        if self.file is None:
            points = metadata.entry_points(group=GROUP, name=self.name)
            if not points:
                raise Failure("failed", f"that environment has no backend named '{self.name}'")
            return points[self.name].load()
        if self._is_shipped:
            return shipping.unpack(self.file)
        return _import_plugin(Path(self.file))


def _import_plugin(path: Path) -> ModuleType:
    """Import a file under its own name, unless that would hide a library, as a polars.py would."""
    name = path.stem
    if not name.isidentifier() or importlib.util.find_spec(name):
        name = "xbench_plugin"
    sys.path.append(str(path.parent))
    return user_code.import_file(path, name)
