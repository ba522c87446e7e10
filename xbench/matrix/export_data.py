"""Finds a stored case's data again, and writes its workload as source for an exported file."""

import glob
import json
import os
import textwrap
from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from xbench import scenarios
from xbench.core.dataset import Dataset, DataSpec, no_progress
from xbench.core.errors import XbenchError
from xbench.datasets import cache, generate
from xbench.datasets.generate import Recipe
from xbench.export.bundle import Bundle
from xbench.matrix.stage import workload_for
from xbench.results.model import Case, Entry, Manifest
from xbench.scenarios.ingest import ingest
from xbench.study.presets import PRESETS

# A longer list of paths becomes a glob pattern, if one gives exactly that list.
_MOST_PATHS = 2
# A longer list of plain values goes into a file in the cache.
_MOST_VALUES = 32


class ExportedData:
    """The data of one entry of a stored case, as it is today."""

    def __init__(self, manifest: Manifest, case: Case, entry: Entry) -> None:
        self.case = case
        self.stored = manifest.datasets.get(case.name)
        self.dataset = _dataset(manifest, case)
        told = {"workers": entry.workers or 1, "seed": manifest.seed, "feeds_step": bool(case.step)}
        self.work = workload_for(case, self.dataset.workload, told)
        self._imports: set[str] = set()
        self._has_cached_lists = False

    def warnings(self) -> list[str]:
        if self.stored is None or self.stored.digest == self.dataset.digest:
            return []
        counts = f"it had {self.stored.records:,} records, and has {self.dataset.records:,}"
        return [f"The data is not what the run read: {counts}."]

    def where_paths_point(self) -> str:
        if self.case.data is None:
            what = "The paths point to generated data"
        elif any(Path(file).is_relative_to(cache.root()) for file in self.dataset.files):
            what = f"The paths point to a copy of {self.dataset.name} that was made for all backends to read alike,"
        elif self._has_cached_lists:
            what = "The paths point to your own data. Their list is"
        else:
            return "The paths point to your own data."
        return f"{what} in xbench's cache; if that is cleared, export again."

    def workload_source(self, bundle: Bundle, may_write: bool) -> str:
        """Write the function `workload(rank)`, and add the modules that it needs to the bundle."""
        stand_ins = {}
        if may_write:
            stand_ins = scenarios.get(self.case.scenario).stand_ins(self.work)
        preamble = []
        if stand_ins:
            self._imports |= {"import atexit", "import shutil", "import tempfile"}
            preamble += [
                "# A reader may write to the folder that it opens, so it gets a stand-in.",
                "scratch = tempfile.mkdtemp()",
                "atexit.register(shutil.rmtree, scratch)",
            ]

        arguments = []
        # A field that has no repr is not for pipelines.
        names = [field.name for field in fields(self.work) if field.repr]
        for name in names:
            value = self._literal(getattr(self.work, name), bundle)
            if name == "rank":
                value = "rank"
            elif name in stand_ins:
                value = f"{self._imported(stand_ins[name], bundle)}({value}, tempfile.mkdtemp(dir=scratch))"
            arguments.append(textwrap.indent(f"{name}={value},", "    "))
        call = [f"return {self._imported(type(self.work), bundle)}(", *arguments, ")"]
        body = "\n".join([*sorted(self._imports, key=_plain_imports_first), "", *preamble, *call])
        return "def workload(rank=0):\n" + textwrap.indent(body, "    ")

    def _imported(self, thing: Any, bundle: Bundle) -> str:
        bundle.add(thing.__module__)
        self._imports.add(f"from {thing.__module__} import {thing.__name__}")
        return str(thing.__name__)

    def _literal(self, value: Any, bundle: Bundle) -> str:
        if not isinstance(value, list | tuple) or not value:
            return repr(value)
        if is_dataclass(value[0]):
            self._imported(type(value[0]), bundle)
            return "(\n" + "".join(f"    {item!r},\n" for item in value) + ")"
        pattern = _pattern_of(value)
        if pattern and not self._has_a_parallel_list(value):
            self._imports.add("import glob")
            return f"sorted(glob.glob({pattern!r}))"
        if len(value) <= _MOST_VALUES:
            return repr(value)
        stored = json.dumps(value)
        path = Path(self.dataset.hashes).parent / f"list-{xxh3_64_hexdigest(stored.encode())}.json"
        path.write_text(stored)
        self._has_cached_lists = True
        self._imports |= {"import json", "import pathlib"}
        return f"{type(value).__name__}(json.loads(pathlib.Path({str(path)!r}).read_text()))"

    def _has_a_parallel_list(self, paths: Sequence[Any]) -> bool:
        """Tell whether labels go with these paths. A pattern that came to match a new file would shift them."""
        for other in vars(self.work).values():
            if isinstance(other, list) and other is not paths and len(other) == len(paths):
                return True
        return False


def _plain_imports_first(statement: str) -> tuple[bool, str]:
    return statement.startswith("from "), statement


def _pattern_of(paths: Sequence[str]) -> str | None:
    """Return a glob pattern that matches exactly these paths, if they are paths and there is one."""
    if len(paths) <= _MOST_PATHS or not isinstance(paths[0], str) or not all(map(os.path.isabs, paths)):
        return None
    root = os.path.commonpath(paths)
    depth = len(Path(paths[0]).relative_to(root).parts)
    pattern = glob.escape(root) + "/*" * depth
    endings = {os.path.splitext(path)[1] for path in paths}
    if len(endings) == 1:
        pattern += glob.escape(endings.pop())
    if sorted(glob.glob(pattern)) != paths:
        return None
    return pattern


def _dataset(manifest: Manifest, case: Case) -> Dataset:
    """Return the case's data, making it again if the cache no longer has it."""
    if case.data is None:
        return generate.fetch(case.scenario, _recipe(manifest, case), manifest.seed)
    spec = DataSpec(**manifest.study["data"][case.data])
    # The run asked in the same way, so the cache knows the request.
    if len(manifest.study.get("scenarios", [])) == 1:
        spec = replace(spec, scenario=case.scenario)
    try:
        dataset = ingest(spec)
    except XbenchError as error:
        raise XbenchError(f"An export needs the data where the run found it. {error}") from error
    return scenarios.get(case.scenario).adapt(dataset, case.settings, no_progress)


def _recipe(manifest: Manifest, case: Case) -> Recipe[Any]:
    # An older run lacks the settings that were added since.
    defaults = {each.name: each.default for each in scenarios.settings_of(case.scenario) if each.default is not None}
    scenario = scenarios.get(case.scenario)
    settings = scenario.relevant(defaults | case.settings)
    recipes = [scenario.recipe(settings, PRESETS[name].scale) for name in manifest.preset.split(",")]
    stored = manifest.datasets.get(case.name)
    if stored is None:
        return recipes[0]
    for recipe in recipes:
        if recipe.records == stored.records:
            return recipe
    # A preset's sizes may change between releases.
    return recipes[0].resized(stored.records)
