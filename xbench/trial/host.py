"""A host imports one source, runs none of its ops, and forks a trial whenever the runner asks.

It is also what cleans up. However the runner ends, its socket closes, and the host kills every trial, frozen or not.
"""

import gc
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import NoReturn

import psutil

from xbench.core import linux, procfs
from xbench.core.version import VERSION
from xbench.results.model import BackendInfo
from xbench.trial import accelerators, fresh
from xbench.trial.counters import SharedCounters
from xbench.trial.failures import Failure
from xbench.trial.server import Spec, serve
from xbench.trial.source import Source

# These parts of a command mark the processes that delete a trial's shared memory once it has gone, and then exit.
_CLEANERS = ("torch_shm_manager\0", "from multiprocessing.resource_tracker import")
# torch's takes two seconds.
_LONGEST_CLEANING_S = 5


@dataclass(frozen=True)
class Begin:
    """The runner's first message. The answer is the source's `BackendInfo`, and the host's scratch folder."""

    source: Source
    has_step: bool


@dataclass(frozen=True)
class End:
    """Asks a host to kill a trial and all that it started. The answer is the trial's wait status."""

    pid: int


def _load(begin: Begin) -> tuple[object, BackendInfo]:
    """Import the source, and measure what that costs."""
    source = begin.source
    is_built_in = source.is_built_in()
    if is_built_in:
        # Python 3.14 would have each worker import its framework anew, and the first batch wait for that.
        multiprocessing.set_start_method("fork")
    began = time.monotonic()
    bytes_before = psutil.Process().memory_info().rss
    with accelerators.guarded(trials_may_use_them=begin.has_step or not is_built_in):
        try:
            loaded, info = source.load()
        except Failure as failure:
            return None, replace(source.unloaded(failure), is_built_in=is_built_in)
    import_s = info.import_s or time.monotonic() - began
    import_bytes = psutil.Process().memory_info().rss - bytes_before
    return loaded, replace(info, import_s=import_s, import_memory_mb=import_bytes / 2**20, is_built_in=is_built_in)


def _fork(source: Source, loaded: object, spec: Spec, runner: Connection) -> int:
    with socket.fromfd(runner.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as line:
        _, (channel, page), _, _ = socket.recv_fds(line, 1, 2)
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            # A worker that becomes a daemon stays in the trial's process tree, and so is measured.
            linux.adopt_orphans()
            runner.close()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            if spec.mount:
                spec.mount.enter(spec.scratch)
            if spec.job.needs_fresh_import or spec.imports_anew:
                fresh.replace_process(source, spec, channel, page)
            os.set_inheritable(channel, False)
            serve(loaded, spec, Connection(channel), SharedCounters(page))
        finally:
            os._exit(1)
    os.close(channel)
    os.close(page)
    return pid


def kill_session(leader: int) -> None:
    """Kill a session that is not this host's, without waiting for it."""
    for pid in _without_cleaners(linux.session(leader)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def is_cleaner(pid: int) -> bool:
    command = procfs.read(f"/proc/{pid}/cmdline")
    return any(part in command for part in _CLEANERS)


def _without_cleaners(pids: Iterable[int]) -> list[int]:
    """Leave out the cleaners, and wake them in case they were frozen."""
    others = []
    for pid in pids:
        if is_cleaner(pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        else:
            others.append(pid)
    return others


def _end(leader: int) -> int:
    """Kill a trial's session, and return the trial's wait status."""
    status = 0
    # Its orphans come to this process, so all can be waited for, and none is still dying during the next timing.
    while members := _without_cleaners(_members(leader)):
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
    """Kill every child outside these sessions. A worker that left its trial's session ends up here, as an orphan."""
    while children := _without_cleaners(_children_outside(sparing)):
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
    cleaners = [psutil.Process(pid) for pid in _children_outside({os.getpid()})]
    _, stuck = psutil.wait_procs(cleaners, _LONGEST_CLEANING_S)
    for cleaner in stuck:
        cleaner.kill()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main(descriptor: str) -> None:
    runner = Connection(int(descriptor))
    os.set_inheritable(runner.fileno(), False)
    # An import can't watch the socket.
    linux.die_with_parent()
    linux.adopt_orphans()
    linux.allow_most_open_files()
    runner.send_bytes(VERSION.encode())
    begin: Begin = runner.recv()
    loaded, info = _load(begin)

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
        while info.status == "ok":
            request: Spec | End = runner.recv()
            if isinstance(request, End):
                answer = _end(request.pid)
                sessions.discard(request.pid)
                _kill_children(sparing=sessions)
            else:
                answer = _fork(begin.source, loaded, request, runner)
                sessions.add(answer)
            runner.send(answer)
    finally:
        _clean_up(scratch)
