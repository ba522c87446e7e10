"""Runs that were planned but never measured, which is all that an export needs."""

import ast
from dataclasses import replace
from functools import cache
from pathlib import Path

from support import ROOT

from xbench.launch import assemble
from xbench.matrix import cases
from xbench.results.model import FORMAT_VERSION, BackendInfo, Entry, Manifest, PipelineInfo
from xbench.results.run import Run


@cache
def pipelines_of(backend):
    """Read from the source, which spares the framework's import. Those with servers are in a folder of their own."""
    found = []
    for path in sorted((ROOT / "backends" / f"xbench_{backend}").glob("*.py")):
        text = path.read_text()
        for node in ast.parse(text).body:
            for decorator in getattr(node, "decorator_list", []):
                if ast.unparse(decorator).startswith("backend.pipeline("):
                    scenario = decorator.args[0].value
                    found.append(
                        PipelineInfo(scenario, node.name, "", [], False, "", ast.get_source_segment(text, node), [])
                    )
    return found


def planned(backend, scenario, settings, data=None):
    """A run of one case, with an entry for each of the backend's pipelines."""
    study = assemble({"scenarios": scenario, "backends": backend, "set": settings, "data": data})
    own = [cases.Own(scenario, "own") for _ in study.data]
    case = cases.draft(study, own, cpus=2)[0].case
    pipelines = [each for each in pipelines_of(backend) if each.scenario == scenario]
    entries = [Entry(f"{backend}/{each.name}", backend, each.name, "", 2) for each in pipelines]
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        command="",
        started="",
        seed=0,
        rounds=1,
        seconds=0,
        preset="standard",
        baseline=None,
        study=study.saved(),
        plan=[replace(case, entries=entries)],
        backends=[BackendInfo(backend, pipelines=pipelines, module_digests={"an_unused_module": "0"})],
        machines=[],
        versions={},
        datasets={},
    )
    return Run(Path(), manifest, [])
