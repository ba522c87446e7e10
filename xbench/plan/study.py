"""A study: every choice that makes a run, from flags, `xbench.run` or a TOML file."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from xbench.datasets.model import DataSpec, refuse_url
from xbench.errors import XbenchError, unknown
from xbench.plan.presets import PRESETS
from xbench.results.model import Value
from xbench.scenarios import NAMES as SCENARIOS
from xbench.trial.user_code import is_path

_DATA_KEYS = [field.name for field in fields(DataSpec)]
_INTAKE_OPTIONS = [key for key in _DATA_KEYS if key not in ("path", "scenario")]
_LISTS = ("scenarios", "backends", "pipelines", "preset")
# These say what to do with a study, and are no part of the one that a run saves.
_ACTIONS = {"out", "resume", "dry_run"}
_TPU_ADDRESS = re.compile(r"local|grpc://[\w.:\[\]-]+:\d+")

_FUNCTION = re.compile(r"(?:(?P<name>[\w.+-]+)=)?(?P<place>.+):(?P<function>[\w.]+)")
# These mean something only for users' loaders, and those only for scenarios.
_FOR_LOADERS = ("arg", "rtol", "atol", "allow_different", "profile", "fail_if_slower", "directory")
_FOR_SCENARIOS = ("scenarios", "backends", "pipelines", "data", "tpu")

_UNDECODED = re.compile("[\udc80-\udcff]")
_SPELT_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(s|m|min|h|)")
_UNIT_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
# With a budget, the preset's seconds shrink to this share, and then stretch as far as time allows.
_LEAST_SHARE = 1 / 4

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
    # A training step, as FILE.py:FUNCTION.
    step: str | None = None
    rounds: Annotated[int, Field(ge=1, le=100_000)]
    seconds: Annotated[float, Field(ge=0, le=86_400)]
    best_seconds: Annotated[float, Field(ge=0, le=86_400)] = 0
    # In seconds.
    budget: Annotated[float, Field(gt=0)] | None = None
    method: Literal["auto", "solo"] = "auto"
    cpus: Annotated[int, Field(ge=1)] | None = None
    timeout: Annotated[float, Field(gt=0)] = 120
    seed: Annotated[int, Field(ge=0, lt=2**62)] = 0
    # Interpreters by backend.
    python: dict[str, list[str]] = {}
    tpu: str | None = None
    allow_open_ports: bool = False
    scheduler: str | None = None
    title: str | None = None

    # Each as NAME=PLACE:FUNCTION, where the name may be empty.
    loaders: list[str] = []
    # The working folder of the loaders and the step.
    directory: str | None = None
    # Values by "KEY" or "NAME.KEY", as they were spelt.
    arg: dict[str, list[str]] = {}
    rtol: Annotated[float, Field(ge=0, lt=1)] = 1e-4
    atol: Annotated[float, Field(ge=0)] = 1e-5
    allow_different: bool = False
    profile: bool = False
    # In percent.
    fail_if_slower: Annotated[float, Field(ge=0, lt=100)] | None = None

    out: str | None = None
    resume: bool = False
    dry_run: bool = False

    def saved(self) -> Choices:
        """What a run keeps, to be repeated from."""
        left_out = _ACTIONS if self.loaders else {*_ACTIONS, *_FOR_LOADERS}
        choices = self.model_dump(exclude=left_out, exclude_none=True)
        choices["loaders"] = [loader.removeprefix("=") for loader in self.loaders]
        choices["data"] = [_without_none(asdict(spec)) for spec in self.data]
        choices["preset"] = ",".join(self.preset)
        return {key: value for key, value in choices.items() if value not in ([], {})}

    def toml(self) -> str:
        saved = self.saved()
        text = f"# Repeat this run with: xbench {command_for(saved)} --study study.toml\n{tomli_w.dumps(saved)}"
        # TOML can't hold a byte of a file's name that is not UTF-8, so it is spelt as \xNN.
        return _UNDECODED.sub(lambda byte: rf"\\x{ord(byte[0]) - 0xDC00:02x}", text)


def command_for(saved: Mapping[str, Any]) -> str:
    return "versus" if saved.get("loaders") else "matrix"


def is_file(backend: str) -> bool:
    """Whether a backend is named by a path, and not by an entry point."""
    return backend.endswith(".py") or os.sep in backend


def assemble(given: Mapping[str, Any]) -> Study:
    """The study that these choices make. They override those in the file that `study` names."""
    flags = _without_none(given)
    from_file: Choices = {}
    if "study" in flags:
        from_file = _read(Path(flags.pop("study")).expanduser())
    return _validate(_override(from_file, _normalise(flags, Path.cwd())))


def _without_none(choices: Mapping[str, Any]) -> Choices:
    return {key: value for key, value in choices.items() if value is not None}


def _read(path: Path) -> Choices:
    try:
        choices = tomllib.loads(path.read_text("utf-8-sig"))
        return _normalise(choices, path.absolute().parent)
    except OSError as error:
        raise XbenchError(f"Can't read the study {path}: {error.strerror}.") from None
    except ValueError as error:
        raise XbenchError(f"{path} is not valid TOML: {error}.") from None
    except XbenchError as error:
        raise XbenchError(f"{path}: {error}") from None


def _override(from_file: Choices, flags: Choices) -> Choices:
    choices = from_file | flags
    if "seconds" in flags and "best_seconds" not in flags:
        choices.pop("best_seconds", None)

    # A bare KEY among the flags overrides the file's SCENARIO.KEY too.
    flag_settings = flags.get("set", {})
    file_settings = {}
    for key, values in from_file.get("set", {}).items():
        bare_key = key.rpartition(".")[2]
        if bare_key not in flag_settings:
            file_settings[key] = values
    choices["set"] = file_settings | flag_settings

    if "data" not in flags:
        intake_flags = _intake_options(flags)
        choices["data"] = [spec | intake_flags for spec in from_file.get("data", [])]
    return choices


def _intake_options(choices: Choices) -> Choices:
    return {option: choices[option] for option in _INTAKE_OPTIONS if option in choices}


def _normalise(given: Choices, base: Path) -> Choices:
    """One form for each choice. Relative paths start from `base`."""
    choices = _check_keys(given, [*Study.model_fields, *_INTAKE_OPTIONS])
    for key in _LISTS:
        if key in choices:
            names = map(str, _split_at_commas(key, choices[key]))
            choices[key] = list(dict.fromkeys(names))
    if "backends" in choices:
        choices["backends"] = [_backend(name, base) for name in choices["backends"]]
    if "set" in choices:
        choices["set"] = _settings(choices["set"])
    if "python" in choices:
        choices["python"] = _interpreters(choices["python"], base)
    if "data" in choices:
        choices["data"] = [_data_spec(each, base) for each in _as_list(choices["data"])]
    if "out" in choices:
        choices["out"] = _absolute(choices["out"], base)
    if "budget" in choices:
        choices["budget"] = _seconds(choices["budget"])
    return choices | _users_code(choices, base)


def _users_code(choices: Choices, base: Path) -> Choices:
    found: Choices = {}
    if "loaders" in choices:
        found["loaders"] = [_function("A loader", text, base) for text in _as_list(choices["loaders"])]
        found["directory"] = _absolute(choices.get("directory", "."), base)
    if "step" in choices:
        found["step"] = _function("--step", choices["step"], base).partition("=")[2]
    if "arg" in choices:
        found["arg"] = {}
        for key, values in _pairs("arg", "[NAME.]KEY=V1,V2", choices["arg"]):
            spelt = found["arg"].get(key, []) + [str(value) for value in _split_at_commas(key, values)]
            found["arg"][key] = list(dict.fromkeys(spelt))
    return found


def _function(what: str, given: object, base: Path) -> str:
    """As NAME=PLACE:FUNCTION, with a file's path made absolute."""
    parts = _FUNCTION.fullmatch(str(given))
    if not parts:
        raise XbenchError(f"{what} is FILE.py:FUNCTION or package.module:FUNCTION, not '{given}'.")
    place = parts["place"]
    if is_path(place) or os.sep in place:
        place = _absolute(place, base)
        if not is_path(place) or not os.path.isfile(place):
            raise XbenchError(f"There is no Python file {place}.")
    return f"{parts['name'] or ''}={place}:{parts['function']}"


def _seconds(duration: object) -> float:
    parsed = _DURATION.fullmatch(str(duration).strip().lower())
    if not parsed:
        raise XbenchError(f"--budget takes a duration such as 90s, 10m or 1h, not '{duration}'.")
    return float(parsed[1]) * _UNIT_S[parsed[2]]


def _check_keys(table: Mapping[str, Any], known: list[str]) -> Choices:
    """With underscores for the dashes in its keys, and a list for each intake option that takes several values."""
    choices = {key.replace("-", "_"): value for key, value in table.items()}
    for key in choices:
        if key not in known:
            raise unknown("key", key, known)
    for key in ("na", "text", "select"):
        if key in choices:
            choices[key] = [str(value) for value in _as_list(choices[key])]
    return choices


def _backend(name: str, base: Path) -> str:
    if is_file(name):
        return _absolute(name, base)
    return name


def _settings(given: Any) -> dict[str, list[Any]]:
    settings: dict[str, list[Any]] = {}
    for key, values in _pairs("set", "KEY=V1,V2", given):
        settings.setdefault(key, []).extend(_split_at_commas(key, values))
    return settings


def _interpreters(given: Any, base: Path) -> dict[str, list[str]]:
    interpreters: dict[str, list[str]] = {}
    for backend, commands in _pairs("python", "BACKEND=PATH", given):
        found = interpreters.setdefault(backend, [])
        for command in map(str, _as_list(commands)):
            # A bare name is looked up in PATH.
            if os.sep in command:
                command = _absolute(command, base)
            found.append(command)
    return interpreters


def _data_spec(given: Any, base: Path) -> Choices:
    """From a path, or from a table that holds one."""
    if not isinstance(given, Mapping):
        given = {"path": given}
    spec = _check_keys(given, _DATA_KEYS)
    if not spec.get("path"):
        raise XbenchError("Each dataset needs a path.")
    refuse_url(str(spec["path"]))
    spec["path"] = _absolute(spec["path"], base)
    return spec


def _absolute(path: object, base: Path) -> str:
    # Not resolved: a virtual environment's python is a link.
    absolute = os.path.abspath(base / os.path.expanduser(str(path)))
    if os.path.lexists(absolute):
        return absolute
    return _SPELT_BYTE.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), absolute)


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | range):
        return list(value)
    return [value]


def _split_at_commas(key: str, given: Any) -> list[Any]:
    values = []
    for item in _as_list(given):
        if not isinstance(item, str):
            values.append(item)
            continue
        for piece in item.split(","):
            if piece.strip():
                values.append(piece.strip())
    if not values:
        raise XbenchError(f"'{key}' needs at least one value.")
    return values


def _pairs(flag: str, shape: str, given: Any) -> list[tuple[str, Any]]:
    """Keys and values, from a table or from KEY=VALUE texts."""
    if isinstance(given, Mapping):
        return _flatten(given)
    pairs = []
    for text in _as_list(given):
        key, _, value = str(text).partition("=")
        if not key or not value:
            raise XbenchError(f"--{flag} takes {shape}, not '{key}'.")
        pairs.append((key.strip(), value))
    return pairs


def _flatten(table: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """TOML reads `csv.columns = 4` as a table within the table."""
    pairs = []
    for key, value in table.items():
        if not isinstance(value, Mapping):
            pairs.append((key, value))
            continue
        for inner_key, inner_value in value.items():
            pairs.append((f"{key}.{inner_key}", inner_value))
    return pairs


def _validate(choices: Choices) -> Study:
    choices = _with_options_in_data(choices)
    _check_names(choices)
    _check_kind(choices)
    try:
        study = Study.model_validate(_preset_defaults(choices) | choices)
    except ValidationError as error:
        raise _bad_value(error) from None
    # TensorFlow would look a bare name up in the cloud's metadata server.
    if study.tpu is not None and not _TPU_ADDRESS.fullmatch(study.tpu):
        raise XbenchError(f"--tpu takes grpc://HOST:PORT or local, not '{study.tpu}'.")
    if study.step and any(key.endswith("step_ms") for key in study.set):
        raise XbenchError("--step runs in place of the sleep of step_ms. Give one of the two.")
    if study.fail_if_slower is not None and study.rounds < 5:
        raise XbenchError("--fail-if-slower needs 5 rounds or more, since fewer give no verdict. Raise --rounds.")
    return study


def _check_kind(choices: Choices) -> None:
    """A study is of users' loaders or of scenarios."""
    if not choices.get("loaders"):
        for key in _FOR_LOADERS:
            if key in choices:
                raise XbenchError(f"'{key}' is for xbench versus, and needs a loader.")
        return
    for key in _FOR_SCENARIOS:
        if choices.get(key):
            raise XbenchError(f"'{key}' is for xbench matrix. A loader finds its own data; --arg can tell it where.")
    if "classic" in choices.get("preset", []):
        raise XbenchError("The classic preset has nothing to ask of a loader. Choose quick, standard or publish.")


def _with_options_in_data(choices: Choices) -> Choices:
    """An intake option at the top level is the default for every dataset."""
    options = _intake_options(choices)
    if options and not choices["data"]:
        option = next(iter(options))
        message = f"--{option.replace('_', '-')} describes your own data, so it needs --data."
        if option in ("format", "record_bytes"):
            message += f" For generated data, use --set {option}=..."
        raise XbenchError(message)
    others = {key: value for key, value in choices.items() if key not in options}
    others["data"] = [options | spec for spec in choices["data"]]
    return others


def _check_names(choices: Choices) -> None:
    for preset in choices.get("preset", []):
        _check_name("preset", preset, PRESETS)
    for scenario in choices.get("scenarios", []):
        _check_name("scenario", scenario, SCENARIOS)
    for spec in choices["data"]:
        if "scenario" in spec:
            _check_name("scenario", spec["scenario"], SCENARIOS)
    if "method" in choices:
        _check_name("method", choices["method"], ("auto", "solo"))


def _check_name(kind: str, name: object, known: Collection[str]) -> None:
    if str(name) not in known:
        raise unknown(kind, str(name), known)


def _preset_defaults(choices: Choices) -> Choices:
    names = choices.get("preset", ["standard"])
    share = _LEAST_SHARE if "budget" in choices else 1
    defaults: Choices = {"rounds": max(PRESETS[name].rounds for name in names)}
    # Whoever gives --seconds means it for every entry.
    if "seconds" not in choices and choices.get("loaders"):
        defaults["seconds"] = share * max(PRESETS[name].loader_seconds for name in names)
    elif "seconds" not in choices:
        defaults["seconds"] = share * max(PRESETS[name].seconds for name in names)
        defaults["best_seconds"] = share * max(PRESETS[name].best_seconds for name in names)
    if names == ["quick"] and "rounds" not in choices:
        # With too few rounds for a verdict, the probe for turns would be time wasted.
        defaults["method"] = "solo"
    return defaults


def _bad_value(error: ValidationError) -> XbenchError:
    first = error.errors()[0]
    # The location is like ("data", 0, "skip_rows"). What comes after three parts names a type, not a key.
    keys = [part for part in first["loc"][:3] if isinstance(part, str)]
    return XbenchError(f"Bad value for {keys[-1]}, {first['input']!r}: {first['msg'].lower()}.")
