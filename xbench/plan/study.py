"""A study: every choice that makes a run, from flags, `xbench.run` or a TOML file."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError, unknown
from xbench.plan.presets import PRESETS
from xbench.results.model import Value
from xbench.scenarios import NAMES as SCENARIOS

_INTAKE = [field.name for field in fields(DataSpec) if field.name not in ("path", "scenario")]
_LISTS = ("scenarios", "backends", "pipelines", "preset")
# These say what to do with a study, and are no part of the one that a run saves.
_ACTIONS = {"out", "resume", "dry_run"}

Choices = dict[str, Any]


class Study(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scenarios: list[str] = []
    backends: list[str] = []
    pipelines: list[str] = []
    preset: list[str] = ["standard"]
    # Values by "KEY" or "SCENARIO.KEY".
    set: dict[str, list[Value]] = {}
    data: list[DataSpec] = []
    baseline: str | None = None
    rounds: Annotated[int, Field(ge=1, le=100_000)]
    seconds: Annotated[float, Field(ge=0, le=86_400)]
    method: Literal["auto", "solo"] = "auto"
    cpus: Annotated[int, Field(ge=1)] | None = None
    timeout: Annotated[float, Field(gt=0)] = 120
    seed: Annotated[int, Field(ge=0, lt=2**62)] = 0
    # Interpreters by backend.
    python: dict[str, list[str]] = {}
    tpu: str | None = None
    allow_open_ports: bool = False
    scheduler: str | None = None
    out: str | None = None
    resume: bool = False
    dry_run: bool = False

    def saved(self) -> Choices:
        """What a run keeps, to be repeated from."""
        choices = self.model_dump(exclude=_ACTIONS, exclude_none=True)
        choices["data"] = [
            {key: value for key, value in asdict(spec).items() if value is not None} for spec in self.data
        ]
        choices["preset"] = ",".join(self.preset)
        return {key: value for key, value in choices.items() if value not in ([], {})}

    def toml(self) -> str:
        return "# Repeat this run with: xbench matrix --study study.toml\n" + tomli_w.dumps(self.saved())


def is_file(backend: str) -> bool:
    """Whether a backend is named by a path, and not by an entry point."""
    return backend.endswith(".py") or os.sep in backend


def assemble(given: Mapping[str, Any]) -> Study:
    """The study that these choices make. They override those in the file that `study` names."""
    flags = {key: value for key, value in given.items() if value is not None}
    filed = _read(Path(flags.pop("study")).expanduser()) if "study" in flags else {}
    flags = _normalise(flags, Path.cwd())
    overridden = flags.get("set", {})
    kept = {key: values for key, values in filed.get("set", {}).items() if key.rpartition(".")[2] not in overridden}
    for option in set(flags) & set(_INTAKE):
        filed["data"] = [spec | {option: flags[option]} for spec in filed.get("data", [])]
    return _validate(filed | flags | {"set": kept | overridden})


def _read(path: Path) -> Choices:
    try:
        return _normalise(tomllib.loads(path.read_text("utf-8-sig")), path.absolute().parent)
    except OSError as error:
        raise XbenchError(f"Can't read the study {path}: {error.strerror}.") from None
    except ValueError as error:
        raise XbenchError(f"{path} is not valid TOML: {error}.") from None
    except XbenchError as error:
        raise XbenchError(f"{path}: {error}") from None


def _normalise(given: Choices, base: Path) -> Choices:
    """One form for each choice, with paths made absolute."""

    def absolute(path: object) -> str:
        # Not resolved: a virtual environment's python is a link.
        return os.path.abspath(base / os.path.expanduser(str(path)))

    choices = _spelled(given, [*Study.model_fields, *_INTAKE])
    for key in set(_LISTS) & set(choices):
        choices[key] = list(dict.fromkeys(map(str, _split(key, choices[key]))))
    if "backends" in choices:
        choices["backends"] = [absolute(name) if is_file(name) else name for name in choices["backends"]]
    if "set" in choices:
        pairs, choices["set"] = _pairs("set", "KEY=V1,V2", choices["set"]), {}
        for key, values in pairs:
            choices["set"].setdefault(key, []).extend(_split(key, values))
    if "python" in choices:
        pairs, choices["python"] = _pairs("python", "BACKEND=PATH", choices["python"]), {}
        for backend, paths in pairs:
            found = [absolute(path) if os.sep in str(path) else str(path) for path in _listed(paths)]
            choices["python"].setdefault(backend, []).extend(found)
    if "data" in choices:
        tables = [each if isinstance(each, Mapping) else {"path": each} for each in _listed(choices["data"])]
        specs = [_spelled(table, [field.name for field in fields(DataSpec)]) for table in tables]
        if not all(spec.get("path") for spec in specs):
            raise XbenchError("Each dataset needs a path.")
        choices["data"] = [spec | {"path": absolute(spec["path"])} for spec in specs]
    if "out" in choices:
        choices["out"] = absolute(choices["out"])
    return choices


def _spelled(table: Mapping[str, Any], known: list[str]) -> Choices:
    choices = {key.replace("-", "_"): value for key, value in table.items()}
    for key in choices:
        if key not in known:
            raise unknown("key", key, known)
    if "na" in choices:
        choices["na"] = list(map(str, _listed(choices["na"])))
    return choices


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _split(key: str, value: Any) -> list[Any]:
    pieces = (each.split(",") if isinstance(each, str) else [each] for each in _listed(value))
    values = [piece.strip() if isinstance(piece, str) else piece for each in pieces for piece in each]
    if not (values := [each for each in values if each != ""]):
        raise XbenchError(f"'{key}' needs at least one value.")
    return values


def _pairs(flag: str, shape: str, given: Any) -> list[tuple[str, Any]]:
    if isinstance(given, Mapping):
        # TOML reads `csv.columns = 4` as a table.
        nested = (
            [(f"{key}.{inner}", each) for inner, each in value.items()]
            if isinstance(value, Mapping)
            else [(key, value)]
            for key, value in given.items()
        )
        return [pair for pairs in nested for pair in pairs]
    pairs = [str(each).partition("=") for each in _listed(given)]
    for key, _, value in pairs:
        if not key or not value:
            raise XbenchError(f"--{flag} takes {shape}, not '{key}'.")
    return [(key.strip(), value) for key, _, value in pairs]


def _validate(choices: Choices) -> Study:
    intake = {option: choices.pop(option) for option in _INTAKE if option in choices}
    if intake and not choices.get("data"):
        option = next(iter(intake))
        hint = f" For generated data, use --set {option}=..." if option in ("format", "record_bytes") else ""
        raise XbenchError(f"--{option.replace('_', '-')} describes your own data, so it needs --data.{hint}")
    choices["data"] = [intake | spec for spec in choices.get("data", [])]
    presets = choices.get("preset", ["standard"])
    scenarios = [*choices.get("scenarios", []), *(spec["scenario"] for spec in choices["data"] if "scenario" in spec)]
    for kind, names, known in (
        ("preset", presets, PRESETS),
        ("scenario", scenarios, SCENARIOS),
        ("method", [choices.get("method", "auto")], ("auto", "solo")),
    ):
        for name in map(str, names):
            if name not in known:
                raise unknown(kind, name, known)
    defaults = {key: max(getattr(PRESETS[name], key) for name in presets) for key in ("rounds", "seconds")}
    if presets == ["quick"] and "rounds" not in choices:
        # With too few rounds for a verdict, the probe for turns would be time wasted.
        defaults["method"] = "solo"
    try:
        study = Study.model_validate(defaults | choices)
    except ValidationError as error:
        first = error.errors()[0]
        name = next(str(part) for part in reversed(first["loc"][:3]) if isinstance(part, str))
        raise XbenchError(f"Bad value for {name}, {first['input']!r}: {first['msg'].lower()}.") from None
    # TensorFlow would look a bare name up in the cloud's metadata server.
    if study.tpu is not None and not re.fullmatch(r"local|grpc://[\w.:\[\]-]+:\d+", study.tpu):
        raise XbenchError(f"--tpu takes grpc://HOST:PORT or local, not '{study.tpu}'.")
    return study
