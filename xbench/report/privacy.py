"""Takes user names, host names, addresses and home paths out of the texts that a run gathered.

Shapes do most of the work, since a report may be written again by another user on another machine.
"""

import builtins
import contextlib
import getpass
import keyword
import re
import socket
from dataclasses import replace
from pathlib import Path

from xbench.results.model import BackendInfo, Case, Manifest, Trial
from xbench.results.run import Run

_PART = r"""[^\s/'"`:,;()<>\[\]{}=]+"""
_HOME = re.compile(
    rf"(?:(?<!\w)(?:/{_PART})+?)?/(?:home\d*|Users)/({_PART})|(?<![\w}}*.~])/root(?![\w.-])|(?<![^\s=])~\w+(?=/)"
)
_PATH = re.compile(rf"(?<![\w}})\]*.~/<>…])/(?!(?:proc|sys|dev|usr|etc)/)(?:{_PART}/)+(?={_PART})")
_PUBLIC = r"(?:[\w-]+\.)*(?:tensorflow\.org|pytorch\.org|python\.org|pypi\.org|apache\.org|github\.com)(?![\w.@:-])"
_URL = re.compile(rf"(?<=\w://)(?!{_PUBLIC}|HOST\b)(?:[^\s/@'\"]+@)?(\[[\w:.%]+\]|[\w.-]+)")
_ADDRESS = re.compile(
    r"(?<![\w.])(?!127\.|0\.0\.0\.0)\d{1,3}(?:\.\d{1,3}){3}(?!\w|\.\d)"
    r"|(?<![\w:])[2f][0-9a-f]{3}(?::[0-9a-f]{0,4}){2,7}(?![\w:])"
    # A name and a port, but neither a file and its line, nor a slice.
    r"|(?<![\w./\[{-])(?!localhost)[a-z][a-z0-9.-]*(?<!\.py)(?<!\.cc)(?<!\.h)(?<!\.csv)(?=:\d{4,5}\b)",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"(?<![\w./+-])[\w.+-]+@[A-Za-z][\w-]+(?:\.[\w-]+)*")
# Parsers quote the value at which they stopped.
_QUOTED = re.compile(r"""(?<!\w)b?(['"])(?:\\.|(?!\1)[^\\\n])*\1?|(?<=valid float: ).+|(?<=, got \d: ).+""")
# Accounts and hosts whose names identify nobody, and are also words of ordinary messages and code.
_ORDINARY = {
    *("root", "user", "admin", "ubuntu", "debian", "runner", "test", "dev", "app", "data", "work", "worker", "host"),
    *("localhost", "server", "node", "main", "build", "python", "linux", "docker", "gpu", "cpu", "tpu", "local"),
    *("xbench", "mark", "will", "batch", "train", "cluster", "scheduler", "home"),
    *keyword.kwlist,
    *dir(builtins),
}


class Scrubber:
    def __init__(self, manifest: Manifest) -> None:
        known = f"{manifest.command} {' '.join(map(repr, manifest.study.values()))}"
        users, hosts = set(_HOME.findall(known)), {socket.gethostname(), *_URL.findall(known)}
        hosts |= {str(manifest.study.get(key) or "").split("//")[-1].split(":")[0] for key in ("scheduler", "tpu")}
        hosts |= {host.split(".")[0] for host in hosts if not host[:1].isdigit()}
        self._home = ""
        # A container's user may have neither a name nor a home.
        with contextlib.suppress(KeyError, OSError, RuntimeError):
            self._home = str(Path.home()).rstrip("/")
            users.add(getpass.getuser())
        ordinary = _ORDINARY | {backend.name for backend in manifest.backends}
        self._names: list[tuple[str, str]] = []
        for kind, found in (("host", hosts), ("user", users)):
            for name in sorted(filter(None, found), key=len, reverse=True):
                # An ordinary word is taken for a name only where the text calls it one.
                called = rf"(\b{kind}(?:name)?[ =:]+['\"]?)" if name in ordinary or len(name) < 3 else "()"
                self._names.append((rf"{called}(?<![^\W_]){re.escape(name)}(?![^\W_])", rf"\1<{kind}>"))

    def __call__(self, text: str) -> str:
        if self._home:
            text = re.sub(rf"(?<![\w}}*.~]){re.escape(self._home)}(?![\w.-])", "~", text)
        text = _PATH.sub("…/", _HOME.sub("~", _URL.sub("<host>", text).replace("file:///", "/")))
        text = _ADDRESS.sub("<host>", _LOGIN.sub("<user>@<host>", text))
        for pattern, mask in self._names:
            text = re.sub(pattern, mask, text)
        return text


def publishable(run: Run) -> Run:
    """The same run, with every text that came from the user's machine scrubbed."""
    old, scrub = run.manifest, Scrubber(run.manifest)
    names: dict[str, str] = {}
    for number, case in enumerate(old.plan, 1):
        name = scrub(case.name)
        names[case.name] = f"{name} ({number})" if name in names.values() else name
    own_data = {case.name for case in old.plan if case.data is not None}

    def clean_trial(trial: Trial) -> Trial:
        may_quote_records = trial.case in own_data and trial.status in ("wrong", "failed")
        reason = _QUOTED.sub("'…'", trial.reason) if may_quote_records else trial.reason
        return replace(
            trial,
            case=names.get(trial.case, trial.case),
            reason=reason and scrub(reason),
            method_reason=trial.method_reason and scrub(trial.method_reason),
        )

    manifest = replace(
        old,
        command=scrub(old.command),
        plan=[_case(case, names[case.name], scrub) for case in old.plan],
        backends=[_backend(backend, scrub) for backend in old.backends],
        machines=[replace(each, variables={k: scrub(v) for k, v in each.variables.items()}) for each in old.machines],
        datasets={
            names.get(case, case): replace(dataset, name=scrub(dataset.name), notes=list(map(scrub, dataset.notes)))
            for case, dataset in old.datasets.items()
        },
    )
    return Run(run.path, manifest, list(map(clean_trial, run.lines)))


def _case(case: Case, name: str, scrub: Scrubber) -> Case:
    entries = [replace(entry, reason=entry.reason and scrub(entry.reason)) for entry in case.entries]
    return replace(case, name=name, entries=entries, notes=list(map(scrub, case.notes)))


def _backend(backend: BackendInfo, scrub: Scrubber) -> BackendInfo:
    return replace(
        backend,
        problem=scrub(backend.problem),
        caveat=scrub(backend.caveat),
        pipelines=[replace(each, doc=scrub(each.doc), source=scrub(each.source)) for each in backend.pipelines],
        helpers={name: scrub(source) for name, source in backend.helpers.items()},
    )
