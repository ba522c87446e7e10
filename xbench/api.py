"""`xbench.run`, `xbench.versus` and `xbench.load`."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from xbench import launch
from xbench.audit.outcome import Audit
from xbench.audit.request import request_of
from xbench.core.errors import XbenchError
from xbench.matrix.study import MatrixStudy
from xbench.plugins.backend import Backend
from xbench.reporting import Run, write_reports
from xbench.results import folder
from xbench.results import run as stored
from xbench.runner.journal import writing_to
from xbench.runner.observer import Observer
from xbench.trial import shipping
from xbench.versus.findings import gate
from xbench.versus.study import VersusStudy

Place = str | os.PathLike[str]
Names = str | Sequence[str]
# Values are "KEY=V1,V2", a list of such texts, or a mapping.
Values = Names | Mapping[str, Any]
# A function is given as itself, or by where to find it, as in "train.py:make_loader".
Function = str | Callable[..., Any]
_LITERALS = (str, int, float, list, tuple, dict, type(None))


def run(
    *,
    scenarios: Names | None = None,
    backends: Place | Backend | Sequence[Place | Backend] | None = None,
    pipelines: Names | None = None,
    data: Place | Mapping[str, Any] | Sequence[Place | Mapping[str, Any]] | None = None,
    preset: Names | None = None,
    set: Values | None = None,
    step: Function | None = None,
    study: Place | None = None,
    baseline: str | None = None,
    rounds: int | None = None,
    seconds: float | None = None,
    best_seconds: float | None = None,
    pass_seconds: float | None = None,
    budget: str | float | None = None,
    method: str | None = None,
    cpus: int | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    python: Values | None = None,
    tpu: str | None = None,
    allow_open_ports: bool | None = None,
    scheduler: str | None = None,
    title: str | None = None,
    show_source: bool | None = None,
    out: Place | None = None,
    resume: bool | None = None,
    **intake: Any,
) -> Run:
    """Do what `xbench matrix` does, quietly. Each flag is a keyword, those for reading your data too:

        xbench.run(scenarios=["csv", "db"], set={"batch_size": [64, 256]}, rounds=10, out="reports/mine")

    Raises XbenchError for bad usage or input. An entry's own trouble is in `.summary`.
    """
    choices = dict(locals())
    return _measure(choices.pop("intake") | choices)


def versus(
    loaders: Function | Sequence[Function] | Mapping[str, Function] | None = None,
    *,
    arg: Values | None = None,
    data: Place | Sequence[Place] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    ignore: str | Sequence[str] | None = None,
    map: str | Sequence[str] | Mapping[str, str] | None = None,
    allow_different: bool | None = None,
    profile: bool | None = None,
    fail_if_slower: float | None = None,
    preset: str | None = None,
    set: Values | None = None,
    step: Function | None = None,
    study: Place | None = None,
    baseline: str | None = None,
    rounds: int | None = None,
    seconds: float | None = None,
    pass_seconds: float | None = None,
    budget: str | float | None = None,
    method: str | None = None,
    cpus: int | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    python: Values | None = None,
    scheduler: str | None = None,
    title: str | None = None,
    show_source: bool | None = None,
    out: Place | None = None,
    resume: bool | None = None,
) -> Run:
    """Do what `xbench versus` does, quietly. The first loader is the reference:

        xbench.versus({"old": make_old, "new": make_new}, arg={"num_workers": [0, 2]})

    Raises XbenchError for bad usage, and after writing the report, if `fail_if_slower` is given and not met.
    """
    choices = dict(locals())
    if not loaders and not study and not resume:
        raise XbenchError("Give at least one loader.")
    finished = _measure(choices)
    failures = [ruling.sentence for ruling in gate.rulings(finished, fail_if_slower) if not ruling.passes]
    if failures:
        raise XbenchError(f"{' '.join(failures)} The report is in {finished.path}.")
    return finished


def audit(
    loader: Function,
    *,
    arg: Mapping[str, Any] | None = None,
    ranks: int | None = None,
    expect: str | None = None,
    apart_from: Function | None = None,
    checks: str | Sequence[str] | None = None,
    budget: str | float | None = None,
) -> Audit:
    """Do what `xbench audit` does, quietly. The result has `checks` and `passed`, and is true if it passed:

        assert xbench.audit(make_loader, ranks=4)

    Raises XbenchError for bad usage, or a loader that gives no batch.
    """
    flags = dict(locals())
    # The checks need scipy.stats, whose import no other call should wait for.
    from xbench.audit import run as auditing
    from xbench.audit.checks import CHECKS

    if isinstance(arg, Mapping):
        # A list is one value here, since an audit sweeps nothing.
        flags["arg"] = {key: repr(value if isinstance(value, _LITERALS) else str(value)) for key, value in arg.items()}
    with tempfile.TemporaryDirectory(prefix="xbench-") as parcels:
        for key in "loader", "apart_from":
            if flags[key] is not None:
                flags[key] = _function(flags[key], Path(parcels, key))
        return auditing.audit(request_of(flags, CHECKS))


def load(path: Place) -> Run:
    """Read a run folder, of this release or any earlier one."""
    return Run.of(folder.load(path))


def study_of(choices: Mapping[str, Any]) -> MatrixStudy | VersusStudy:
    """Make the study of these choices. To resume with no other choice is to go on with the run's own study."""
    given = {key for key, value in choices.items() if value is not None}
    says_nothing_new = given <= {"resume", "out", "timeout", "scheduler"}
    if choices.get("resume") and choices.get("out") and says_nothing_new:
        path = Path(choices["out"]).expanduser()
        if not (path / folder.MANIFEST).exists():
            raise XbenchError(f"There is no run to resume in {path}. Check --out, or repeat the whole command.")
        choices = folder.load(path).manifest.study | {key: choices[key] for key in given}
    return launch.assemble(choices)


def report(finished: stored.Run) -> Path:
    with writing_to(finished.path):
        return write_reports(finished)


def _measure(choices: dict[str, Any]) -> Run:
    # A cluster's machines share the working folder with this one, as a loader needs them to.
    parent = None
    if choices["scheduler"] and (choices["step"] or choices.get("loaders")):
        parent = os.getcwd()
    with tempfile.TemporaryDirectory(prefix=".xbench-", dir=parent) as parcels:
        study = study_of(choices | _shipped(choices, Path(parcels)))
        if study.dry_run:
            raise XbenchError("A dry run has no results. Use 'xbench matrix --dry-run'.")
        command = f"xbench {study.command} --study {folder.STUDY}"
        finished = launch.measure(study, command, Observer())
    report(finished)
    return finished


def _shipped(choices: dict[str, Any], parcels: Path) -> dict[str, Any]:
    """Return the choices that hold functions or backends, with a file in place of each."""
    shipped: dict[str, Any] = {}
    if choices["step"]:
        shipped["step"] = _function(choices["step"], parcels / "step")
    if choices.get("loaders"):
        shipped["loaders"] = []
        for number, (name, loader) in enumerate(_named(choices["loaders"])):
            target = _function(loader, parcels / f"loader-{number}")
            if name:
                target = f"{name}={target}"
            shipped["loaders"].append(target)
    backends = choices.get("backends")
    if isinstance(backends, Backend):
        backends = [backends]
    if isinstance(backends, list | tuple):
        shipped["backends"] = list(backends)
        for number, backend in enumerate(backends):
            if isinstance(backend, Backend):
                shipped["backends"][number] = shipping.pack(backend, backend.name, parcels / f"backend-{number}")
    return shipped


def _named(loaders: Function | Sequence[Function] | Mapping[str, Function]) -> list[tuple[str, Function]]:
    """Pair each loader with its name. One that is given as a text gets none here, since its text names it."""
    if isinstance(loaders, Mapping):
        return [(re.sub(r"[^\w.+-]+", "_", name), loader) for name, loader in loaders.items()]
    if isinstance(loaders, str) or not isinstance(loaders, Sequence):
        loaders = [loaders]
    named: list[tuple[str, Function]] = []
    for number, loader in enumerate(loaders, 1):
        name = "" if isinstance(loader, str) else _name_of(loader)
        if name and name in dict(named):
            name += f"-{number}"
        named.append((name, loader))
    return named


def _function(given: Function, parcel: Path) -> str:
    if isinstance(given, str):
        return given
    if not callable(given):
        raise XbenchError(
            f"Give a function that returns the {type(given).__qualname__}, since each trial makes its own."
        )
    name = _name_of(given)
    return f"{shipping.pack(given, name, parcel)}:{name}"


def _name_of(function: object) -> str:
    # A partial keeps its function in `func`.
    function = getattr(function, "func", function)
    name: str = getattr(function, "__name__", "function")
    return name.strip("<>")
