import ast
import subprocess
import sys

import pytest
from support import ROOT

import xbench

FRAMEWORKS = {"tensorflow", "torch", "xbench_tensorflow", "xbench_torch", "xbench_caffe2"}
HEAVY = {"pandas", "typer", "scipy", "matplotlib"}
DASK = {"dask", "distributed"}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_xbench_imports_no_backend():
    assert not {name.partition(".")[0] for name in imports("xbench")} & FRAMEWORKS


def test_backends_use_only_public_names_and_formats():
    used = {name.split(".")[1] for name in imports("backends") if name.startswith("xbench.")}
    assert used and used <= {*xbench.__all__, "formats"}


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        ("xbench, xbench.trial.host, xbench_caffe2", HEAVY | DASK | {"tensorflow", "torch"}),
        ("xbench.cli.main", {"pandas", "scipy", "matplotlib", "numpy"}),
        ("xbench.api, xbench.cli.watching", DASK | FRAMEWORKS),
    ],
)
def test_an_import_loads_nothing_that_it_should_not(modules, barred):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & barred
