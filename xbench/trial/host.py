"""A host: imports one backend, runs none of its ops, and forks a trial whenever the runner asks.

It is also what cleans up. However the runner ends, its socket closes, and the host kills every trial, frozen or not.
"""

import gc
import importlib.util
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import psutil

from xbench.plugin import Backend
from xbench.results.model import BackendInfo
from xbench.site import linux
from xbench.trial import subject
from xbench.trial.board import Board
from xbench.trial.describe import describe
from xbench.trial.messages import End, Spec
from xbench.version import VERSION

GROUP = "xbench.backends"


def load(name: str) -> Backend:
    """From a file's absolute path, or an entry point's name."""
    if os.path.isabs(name):
        found = _import_file(Path(name))
    else:
        points = metadata.entry_points(group=GROUP, name=name)
        if not points:
            raise LookupError(f"that environment has no backend named '{name}'")
        found = points[name].load()
    backend = found if isinstance(found, Backend) else getattr(found, "backend", None)
    if not isinstance(backend, Backend):
        raise LookupError('it holds no Backend named `backend`; add: backend = xbench.Backend("NAME")')
    return backend


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    if not name.isidentifier() or importlib.util.find_spec(name):
        name = "xbench_plugin"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ValueError(f"{path.name} is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module


def _load_and_describe(name: str) -> tuple[Backend | None, BackendInfo]:
    began = time.monotonic()
    bytes_before = psutil.Process().memory_info().rss
    try:
        backend = load(name)
        import_s = time.monotonic() - began
        import_bytes = psutil.Process().memory_info().rss - bytes_before
        return backend, replace(describe(backend), import_s=import_s, import_memory_mb=import_bytes / 2**20)
    except ModuleNotFoundError as error:
        return None, BackendInfo(Path(name).stem, status="unavailable", problem=subject.missing_module(error))
    except BaseException as error:
        traceback.print_exception(error)
        problem = f"import failed: {subject.summary_of(error)}"
        return None, BackendInfo(Path(name).stem, status="failed", problem=problem)


def _fork(backend: Backend, spec: Spec, runner: Connection) -> int:
    with socket.fromfd(runner.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as line:
        _, (channel, page), _, _ = socket.recv_fds(line, 1, 2)
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            runner.close()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.set_inheritable(channel, False)
            subject.serve(backend, spec, Connection(channel), Board(page))
        finally:
            os._exit(1)
    os.close(channel)
    os.close(page)
    return pid


def _end(leader: int) -> int:
    """Kill a trial's session, and give the trial's wait status."""
    status = 0
    # Its orphans come to this process, so all can be waited for, and none is still dying during the next timing.
    while members := _members(leader):
        for pid in members:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in members:
            with suppress(ChildProcessError):
                _, wait_status = os.waitpid(pid, 0)
                if pid == leader:
                    status = wait_status
    return status


def _members(leader: int) -> set[int]:
    members = set(linux.session(leader))
    # A trial that was only just forked has no session of its own yet.
    if psutil.pid_exists(leader):
        members.add(leader)
    return members


def _kill_children(sparing: set[int]) -> None:
    """But for those of these sessions. A worker that left its trial's session ends up here, as an orphan."""
    while children := _children_outside(sparing):
        for child in children:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children_outside(sessions: set[int]) -> list[int]:
    children = [child.pid for child in psutil.Process().children()]
    return [pid for pid in children if pid not in sessions and os.getsid(pid) not in sessions]


def _clean_up(scratch: str) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _kill_children(sparing=set())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main(descriptor: str, name: str, cpus: str) -> None:
    runner = Connection(int(descriptor))
    os.set_inheritable(runner.fileno(), False)
    # An import can't watch the socket.
    linux.die_with_parent()
    linux.adopt_orphans()
    linux.pin(list(map(int, cpus.split(","))))
    runner.send_bytes(VERSION.encode())
    backend, info = _load_and_describe(name)
    scratch = tempfile.mkdtemp(prefix="xbench-")
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        linux.die_with_parent(False)
        # Otherwise a trial's first full collection would walk, and so copy, all that the import made.
        gc.collect()
        gc.freeze()
        sys.stdout.flush()
        runner.send((info, scratch))
        sessions = {os.getpid()}
        while backend:
            request: Spec | End = runner.recv()
            if isinstance(request, End):
                answer = _end(request.pid)
                sessions.discard(request.pid)
                _kill_children(sparing=sessions)
            else:
                answer = _fork(backend, request, runner)
                sessions.add(answer)
            runner.send(answer)
    finally:
        _clean_up(scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
