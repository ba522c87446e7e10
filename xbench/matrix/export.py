"""Exports a backend's pipeline, built in or a plugin's."""

import ast
import inspect
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from xbench import scenarios
from xbench.core.errors import XbenchError, not_installed
from xbench.export import changes
from xbench.export.bundle import Bundle, Module, is_library, read
from xbench.export.script import Function, Script, functions_named
from xbench.matrix.export_data import ExportedData
from xbench.plugins.loading import GROUP, BackendSource
from xbench.plugins.sources import installed, is_file, sources
from xbench.results.model import BackendInfo, Case, Entry, Manifest
from xbench.trial import shipping
from xbench.trial.source_files import file_digest

_CALLING = """
{workload}


def make_loader(rank=0):
    from {module} import {backend}

    if {backend}._start:
        {backend}._start()
    pipeline = {backend}._pipelines[{scenario!r}, {name!r}].function
    return pipeline(workload(rank))
"""

_COUNTING = """
class Batches:
    def __init__(self, work):
        self.work = work

{count}

def count_records():
    import gc

    records = 0
    # In training, each rank is a process of its own.
    for rank in range({ranks}):
        records += sum(map(Batches(workload(rank)).count, make_loader(rank)))
        # A store must be closed before it is opened again.
        gc.collect()
    return records
"""


def script(manifest: Manifest, case: Case, entry: Entry) -> Script:
    stored = manifest.backend_of(entry)
    assert stored
    listed = manifest.study.get("backends") or installed()
    backend_name = "backend"
    is_built_in = entry.backend in listed and BackendSource(name=entry.backend).is_built_in()
    if is_built_in:
        bundle, module = _built_in(case, entry)
        warnings = _changes_to_built_in(bundle, stored, case, entry, manifest.versions.get("xbench", ""))
        # The run may have used another interpreter for the backend.
        if entry.backend not in manifest.study.get("python", {}):
            _require_libraries(bundle, entry)
    else:
        source, today = _find_plugin(manifest, listed, entry)
        if today.pipeline(case.scenario, entry.pipeline) is None:
            raise _gone(case, entry)
        bundle, module, backend_name = _plugin(source)
        warnings = changes.warnings_for(today, manifest, entry)

    data = ExportedData(manifest, case, entry)
    calling = _CALLING.format(
        workload=data.workload_source(bundle, may_write=not is_built_in),
        module=module,
        backend=backend_name,
        scenario=case.scenario,
        name=entry.pipeline,
    )
    count = inspect.getsource(scenarios.batches_of(case.scenario).count)
    return Script(
        case=case,
        entry=entry,
        bundle=bundle,
        function=_definition(list(bundle.modules.values()), case, entry),
        calling=calling,
        counting=_COUNTING.format(count=count, ranks=case.ranks),
        notes=[data.where_paths_point()],
        warnings=warnings + data.warnings(),
        forks=is_built_in,
    )


def _built_in(case: Case, entry: Entry) -> tuple[Bundle, str]:
    """Collect a built-in pipeline's modules without importing its framework, and name its own."""
    home = _home(metadata.entry_points(group=GROUP)[entry.backend])
    package = home.parent.name
    modules = [read(f"{package}.{file.stem}", file) for file in home.parent.glob("*.py")]
    function = _definition(modules, case, entry)
    if function is None:
        raise _gone(case, entry)
    # The package's own imports only register the other scenarios' pipelines, which need other libraries.
    whole = read(package, home)
    opening = replace(whole, text=whole.text.partition(f"\nfrom {package} import ")[0])
    bundle = Bundle()
    bundle.homes[package] = home.parents[1]
    bundle.homes["xbench_dataloader"] = home.parents[1]
    bundle.add(function.module, opening)
    return bundle, function.module.name


def _changes_to_built_in(bundle: Bundle, stored: BackendInfo, case: Case, entry: Entry, version: str) -> list[str]:
    """Compare the pipeline's functions with the stored source, and then each of its modules with the stored digest."""
    pipeline = stored.pipeline(case.scenario, entry.pipeline)
    assert pipeline
    today = "\n".join(module.text for module in bundle.modules.values())
    measured = [pipeline.source, *(stored.helpers[name] for name in pipeline.helpers)]
    if not all(source in today for source in measured):
        return [f"{changes.CHANGED} The run's report has the source that xbench {version} measured."]
    if not stored.module_digests:
        return [changes.UNCHECKED]
    edited = []
    for name, module in bundle.modules.items():
        if name in stored.module_digests and stored.module_digests[name] != file_digest(module.file):
            edited.append(name)
    if edited:
        return [f"{changes.CHANGED} The change is in {', '.join(edited)}."]
    return []


def _require_libraries(bundle: Bundle, entry: Entry) -> None:
    for library in bundle.libraries():
        if not find_spec(library):
            raise XbenchError(f"{entry.name} can't be exported, since {not_installed(library)}")


def _find_plugin(manifest: Manifest, listed: list[str], entry: Entry) -> tuple[BackendSource, BackendInfo]:
    """Import the run's plugins, the likeliest first, until one declares the entry's backend."""
    pythons = manifest.study.get("python", {})
    problems = []
    for given in sorted(listed, key=lambda each: Path(each).stem != entry.backend):
        name = Path(given).stem if is_file(given) else given
        if given.endswith(shipping.SUFFIX):
            problems.append("a notebook's backend has no file of its own, so put it in a file and measure that")
        elif is_file(given) and not Path(given).is_file():
            problems.append(f"the plugin file {given} is gone")
        elif not is_file(given) and given not in installed():
            problems.append(f"the backend '{given}' is not installed here")
        elif is_file(given) or not BackendSource(name=given).is_built_in():
            for source in sources([given], {name: pythons.get(name, [])}):
                today = changes.described_today(source, manifest)
                if today.status != "ok":
                    problems.append(f"{name}: {today.problem}")
                elif today.key == entry.host:
                    return source, today
    raise changes.not_loaded(entry, problems or [f"no plugin here declares the backend '{entry.backend}'"])


def _plugin(source: BackendSource) -> tuple[Bundle, str, str]:
    """Collect a plugin's modules. Also return the module that holds its backend, and the backend's name there."""
    if source.file:
        file = Path(source.file)
        name = file.stem
        # A plugin may be named after the library that it tries out.
        if not name.isidentifier() or is_library(name):
            name = "xbench_plugin"
        bundle = Bundle(fallbacks=[file.parent])
        bundle.add(read(name, file))
        return bundle, name, "backend"

    point = metadata.entry_points(group=GROUP)[source.name]
    home = _home(point)
    folder = home.parents[1] if home.name == "__init__.py" else home.parent
    bundle = Bundle(fallbacks=[folder])
    bundle.homes[point.module.partition(".")[0]] = folder
    bundle.add(point.module)
    return bundle, point.module, point.attr or "backend"


def _home(point: metadata.EntryPoint) -> Path:
    """Return the file of an entry point's top-level module or package."""
    spec = find_spec(point.module.partition(".")[0])
    if spec is None or spec.origin is None:
        raise XbenchError(f"The source of the backend '{point.name}' can't be found, so it can't be exported.")
    return Path(spec.origin)


def _definition(modules: list[Module], case: Case, entry: Entry) -> Function | None:
    """Find the pipeline's `def`. Its decorator names the scenario, since two scenarios may use one name."""
    for function in functions_named(entry.pipeline, modules):
        for decorator in function.node.decorator_list:
            if repr(case.scenario) in ast.unparse(decorator):
                return function
    return None


def _gone(case: Case, entry: Entry) -> XbenchError:
    return XbenchError(f"{entry.backend} no longer has a {case.scenario} pipeline named {entry.pipeline} to export.")
