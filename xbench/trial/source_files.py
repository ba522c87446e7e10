"""Digests of source files, by which a run names its users' code and tells when it was edited."""

import ast
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from xxhash import xxh3_64

from xbench.trial import shipping
from xbench.trial.tracebacks import is_users_file


def source_digest(packages: Iterable[str]) -> str:
    """Digest these loaded packages or modules, and the modules beside them that they import."""
    contents = []
    for package in packages:
        file = getattr(sys.modules.get(package), "__file__", None)
        if file:
            contents += [path.read_bytes() for path in _files_of(Path(file))]
    # Names are left out, since a cluster's machines each keep a plugin in another folder.
    return xxh3_64(b"\0".join(sorted(contents))).hexdigest()


def file_digest(file: str | Path) -> str:
    return xxh3_64(Path(file).read_bytes()).hexdigest()


def text_digest(texts: Iterable[str]) -> str:
    return xxh3_64("\0".join(texts).encode(errors="replace")).hexdigest()


def read_unloaded(place: str) -> tuple[str, str]:
    """Return the text of a user's file or module, and a digest that also covers the modules beside it that it imports.

    None of the user's code is run. Both are empty for a module that can't be found without running any.
    """
    if place.endswith(shipping.SUFFIX):
        text = shipping.source_of(place)
        return text, text_digest([text])
    file = file_at(place)
    if file is None:
        return "", ""
    texts = [path.read_text(errors="replace") for path in {*_files_of(file), *imported_files(file)}]
    return file.read_text(errors="replace"), text_digest(sorted(texts))


def file_at(place: str, directory: str = ".") -> Path | None:
    """Find the file that a path or a module's name stands for, from a working folder, without importing anything."""
    if place.endswith(".py"):
        return Path(place).absolute()
    if place.endswith(shipping.SUFFIX):
        return None
    for folder in (directory, *sys.path):
        module = Path(folder, *place.split(".")).absolute()
        for file in (module.with_suffix(".py"), module / "__init__.py"):
            if file.is_file():
                return file
    return None


def modules_beside(file: Path) -> list[Path]:
    """List the file, and the single files beside it that it imports, at once or later."""
    return [path for path in _files_of(file) if path.parent == file.parent]


def imported_files(file: Path) -> list[Path]:
    """List the file, and the user's modules that it imports, at once or later, from the folders that trials search."""
    root = file.parent
    while (root / "__init__.py").exists():
        root = root.parent
    folders = [root, file.parent, Path.cwd()]
    files = [file]
    # The list grows as it is walked.
    for path in files:
        for level, name in _imported_by(path):
            if level:
                found = _files_along(name, path.parents[level - 1 : level])
            elif name.partition(".")[0] in sys.stdlib_module_names:
                continue
            else:
                found = _files_along(name, folders)
            files += [each for each in found if each not in files and is_users_file(str(each))]
    return files


def _files_along(name: str, folders: Iterable[Path]) -> list[Path]:
    """List the files that importing a dotted name runs, from the first folder that has any."""
    for folder in folders:
        candidates = []
        for part in name.split("."):
            candidates += [folder / f"{part}.py", folder / part / "__init__.py"]
            folder = folder / part
        found = [file for file in candidates if file.is_file()]
        if found:
            return found
    return []


def _files_of(file: Path) -> list[Path]:
    if file.name == "__init__.py":
        files = list(file.parent.rglob("*.py"))
        folder = file.parent.parent
    else:
        files = [file]
        folder = file.parent
    # What lies beside an installed backend is other libraries, whose versions are recorded.
    if folder.name in ("site-packages", "dist-packages"):
        return files
    # The list grows as it is walked.
    for path in files:
        for level, name in _imported_by(path):
            if not level:
                files += [found for found in _module_files(folder, name.partition(".")[0]) if found not in files]
    return files


def _imported_by(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each import's number of leading dots and its name. The source is read, since some have not run yet."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield 0, alias.name
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield node.level, f"{node.module or ''}.{alias.name}".lstrip(".")


def _module_files(folder: Path, name: str) -> list[Path]:
    module = folder / f"{name}.py"
    if module.is_file():
        return [module]
    return list((folder / name).rglob("*.py"))
