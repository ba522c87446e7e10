import ast
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from support import ROOT

import xbench
from xbench import scenarios

FRAMEWORKS = {"tensorflow", "torch", "grain", "datasets", "webdataset"}
FRAMEWORKS |= {f"xbench_{name}" for name in (*FRAMEWORKS, "caffe2")}
HEAVY = {"pandas", "typer", "scipy", "matplotlib", "pydantic", "pyarrow"}
DASK = {"dask", "distributed"}
LIGHT = [f"xbench.scenarios.{name}.{part}" for name in scenarios.NAMES for part in ("settings", "batches")]
TRIAL = [f"xbench.trial.{path.stem}" for path in (ROOT / "xbench/trial").glob("[!_]*.py")]


# A part of xbench may import only from the rows below its own.
LAYERS = [
    ["__main__"],
    ["cli"],
    ["calibration"],
    ["__init__"],
    ["api"],
    ["launch"],
    ["reporting"],
    ["matrix", "versus", "audit"],
    ["report", "export"],
    ["cluster"],
    ["runner"],
    ["study"],
    ["plugins"],
    ["scenarios"],
    ["proofs"],
    ["datasets"],
    ["loaders"],
    ["site"],
    ["trial"],
    ["formats", "results"],
    ["core"],
]
DEPTH = {part: depth for depth, row in enumerate(LAYERS) for part in row}


@cache
def tree_of(path):
    return ast.parse(path.read_text())


def imports_of(path):
    """Yield every dotted name that a file imports, also inside a function or for its types alone."""
    for node in ast.walk(tree_of(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(path.parent.relative_to(ROOT).parts)
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        yield from imports_of(path)


def file_of(name):
    """Find the file that defines a dotted name."""
    path = ROOT.joinpath(*name.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.exists():
            return file
    return file_of(name.rpartition(".")[0])


def part_of(path):
    return path.relative_to(ROOT / "xbench").parts[0].removesuffix(".py")


@cache
def import_graph():
    graph = {}
    for path in (ROOT / "xbench").rglob("*.py"):
        own = [name for name in imports_of(path) if name.partition(".")[0] == "xbench"]
        graph[path] = set(map(file_of, own))
    return graph


def test_imports_go_only_downwards():
    assert set(map(part_of, import_graph())) == set(DEPTH)
    upward = []
    for path, imported in import_graph().items():
        for other in imported:
            if part_of(other) != part_of(path) and DEPTH[part_of(other)] <= DEPTH[part_of(path)]:
                upward.append(f"{path} imports {other}")
    assert not upward


def test_no_files_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(import_graph()).static_order())) == len(import_graph())


def test_nothing_below_matrix_and_versus_asks_which_is_running():
    found = []
    for path in import_graph():
        if DEPTH[part_of(path)] <= DEPTH["matrix"]:
            continue
        for node in ast.walk(tree_of(path)):
            looks_up_loaders = isinstance(node, ast.Call) and ast.unparse(node).endswith("study.get('loaders')")
            if looks_up_loaders or set(compared_texts(node)) & {"own", "matrix", "versus"}:
                found.append(f"{path}:{node.lineno}: {ast.unparse(node)}")
    assert not found


def test_versus_names_the_function_even_once_its_package_is_imported():
    code = "import xbench.versus.experiment, xbench; assert callable(xbench.versus) and callable(xbench.versus)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_xbench_imports_no_backend():
    assert not {name.partition(".")[0] for name in imports("xbench")} & FRAMEWORKS


def test_backends_use_only_public_names_and_formats():
    used = {name.split(".")[1] for name in imports("backends") if name.startswith("xbench.")}
    assert used and used <= {*xbench.__all__, "formats"}


@pytest.mark.parametrize(
    ("modules", "barred"),
    [
        pytest.param(", ".join(TRIAL + LIGHT), HEAVY | DASK | FRAMEWORKS, id="a trial"),
        ("xbench, xbench.trial.host, xbench_caffe2", HEAVY - {"pyarrow"} | DASK | {"tensorflow", "torch"}),
        ("xbench.cli.main", {"pandas", "scipy", "matplotlib", "numpy"}),
        ("xbench.api, xbench.cli.watching", DASK | FRAMEWORKS | {"scipy.stats"}),
    ],
)
def test_an_import_loads_nothing_that_it_should_not(modules, barred):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not set(loaded.split()) & barred


def compared_texts(node):
    """Those that a comparison or a `case` spells out."""
    operands = []
    if isinstance(node, ast.Compare):
        operands = [node.left, *node.comparators]
    if isinstance(node, ast.MatchValue):
        operands = [node.value]
    for operand in operands:
        for item in getattr(operand, "elts", [operand]):
            if isinstance(item, ast.Constant):
                yield item.value


def test_nothing_outside_scenarios_compares_with_a_scenarios_name():
    found = []
    for path in (ROOT / "xbench").rglob("*.py"):
        if path.is_relative_to(ROOT / "xbench/scenarios"):
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            # A format of images is called parquet too.
            if set(compared_texts(node)) & set(scenarios.NAMES) and "work.format" not in ast.unparse(node):
                found.append(f"{path}:{node.lineno}: {ast.unparse(node)}")
    assert not found
