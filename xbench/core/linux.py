"""The calls that are particular to Linux.

Reports are written on other systems too, which import this module. So whatever only Linux has is loaded in the function
that uses it.
"""

import ctypes
import errno
import math
import mmap
import os
import signal
import socket
import stat
import struct
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from xbench.core import procfs

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_CLONE_NEWNS = 0x20000
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_MS_BIND = 0x1000
_MS_REC = 0x4000
_MS_SLAVE = 0x80000
_MNT_DETACH = 2
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_MFD_CLOEXEC = 1
_CLOCK_REALTIME_COARSE = 5


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _libc_error() -> OSError:
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _check(status: int) -> None:
    if status:
        raise _libc_error()


def is_linux() -> bool:
    return sys.platform == "linux"


def die_with_parent(enabled: bool = True) -> None:
    """Have the kernel kill this process, even if frozen, when the thread that started it ends."""
    _libc().prctl(_PR_SET_PDEATHSIG, signal.SIGKILL if enabled else 0, 0, 0, 0)


def adopt_orphans() -> None:
    _libc().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def volunteer_for_oom_killer() -> None:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


@contextmanager
def pinned(cpus: Collection[int]) -> Iterator[None]:
    """Hold this thread to these CPUs. A process that it starts meanwhile keeps them, from before its first import."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def crowding_out(pid: int) -> Iterator[None]:
    """Run this thread on the CPU where a stopped process last ran. If it is woken meanwhile, it goes to an idle one.

    The kernel looks for that one among those that share the last-level cache, so the process keeps its socket too.
    """
    with ExitStack() as crowding:
        with suppress(OSError):
            crowding.enter_context(pinned({int(_stat_fields(pid)[36])}))
        yield


def has_yet_to_stop(pid: int, group: int) -> bool:
    """Tell whether a process belongs to the group, and its main thread still has a CPU or waits for one."""
    try:
        state, _, own_group = _stat_fields(pid)[:3]
    except OSError:
        return False
    return int(own_group) == group and state == b"R"


def _stat_fields(pid: int) -> list[bytes]:
    """Read the fields after the command's name, which may itself hold spaces and brackets."""
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        return file.read().rpartition(b")")[2].split()


def allow_most_open_files() -> None:
    """Raise the limit on open files as far as it goes. A DataLoader with 64 workers can pass the usual 1,024."""
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def cpu_model() -> str:
    for line in procfs.read("/proc/cpuinfo").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return ""


def shared_page() -> int:
    """Return a descriptor of one page that other processes can map."""
    # conda-forge's Python is built without os.memfd_create.
    descriptor: int = _libc().memfd_create(b"xbench", _MFD_CLOEXEC)
    if descriptor < 0:
        raise _libc_error()
    os.ftruncate(descriptor, mmap.PAGESIZE)
    return descriptor


def enter_private_network() -> None:
    """Move to a network namespace that has loopback alone. Call it before any thread starts. Raises OSError."""
    # AppArmor may allow the move but not the set-up, and there is no way back. So a child tries it first.
    child = os.fork()
    if child == 0:
        status = errno.EPERM
        try:
            _unshare_network()
            status = 0
        except OSError as error:
            status = error.errno or errno.EPERM
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        raise OSError(errno.EPERM, f"the attempt was killed by signal {-status}")
    if status:
        raise OSError(status, os.strerror(status))
    _unshare_network()


def _unshare_network() -> None:
    import fcntl

    _unshare(_CLONE_NEWNET)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _unshare(kind: int) -> None:
    """Move to a new namespace of this kind. Without root that takes a user namespace, in which the user is the same."""
    if _libc().unshare(kind):
        user, group = os.getuid(), os.getgid()
        _check(_libc().unshare(_CLONE_NEWUSER | kind))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def enter_private_mounts() -> None:
    """Move to a mount namespace from which no mount spreads. Call it before any thread starts. Raises OSError."""
    _unshare(_CLONE_NEWNS)
    _check(_libc().mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None))


def join_mounts(pid: int) -> None:
    """Move to a process's mount namespace, and to its root folder. Call it before any thread starts."""
    for kind in ("user", "mnt"):
        theirs = f"/proc/{pid}/ns/{kind}"
        if not os.path.samefile(theirs, f"/proc/self/ns/{kind}"):
            with open(theirs, "rb") as namespace:
                _check(_libc().setns(namespace.fileno(), 0))


def bind(source: str, target: str) -> None:
    """Show a file or folder in the place of another."""
    _check(_libc().mount(os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(_MS_BIND | _MS_REC), None))


def unmount(path: str) -> None:
    _check(_libc().umount2(os.fsencode(path), _MNT_DETACH))


@contextmanager
def lock(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock a file or folder until the process ends or leaves the block. Without `wait`, raises BlockingIOError."""
    import fcntl

    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if not wait:
        mode |= fcntl.LOCK_NB
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def _sessions() -> dict[int, list[int]]:
    """List the machine's processes by their session."""
    sessions: dict[int, list[int]] = defaultdict(list)
    for name in os.listdir("/proc"):
        try:
            if name.isdigit():
                sessions[os.getsid(int(name))].append(int(name))
        except OSError:
            continue
    return sessions


def session(leader: int) -> list[int]:
    """List the processes of a session: a trial, and all that it has started but for any that left."""
    return _sessions().get(leader, [])


def _parent(pid: int) -> int | None:
    try:
        return int(_stat_fields(pid)[1])
    except (OSError, IndexError):
        return None


# A trial asks while its clock runs, and ends too soon for a process id to be used again.
_remembered_parent = cache(_parent)


def process_tree(leader: int, parent_of: Callable[[int], int | None] = _parent) -> list[int]:
    """List the processes of a session, and of every session that they have started in turn."""
    sessions = _sessions()
    started_by: dict[int | None, list[int]] = defaultdict(list)
    for number, members in sessions.items():
        # A daemon's session has lost its leader.
        eldest = number if number in members else members[0]
        started_by[parent_of(eldest)].append(number)

    found = sessions.pop(leader, [])
    # The list grows as it is walked.
    for pid in found:
        for number in started_by[pid]:
            found += sessions.pop(number, [])
    return found


def has_left_group(pid: int, group: int) -> bool:
    """Tell whether a process is in another group, and has not ended."""
    try:
        state, _, own_group = _stat_fields(pid)[:3]
    except (OSError, ValueError):
        return False
    return int(own_group) != group and state != b"Z"


def session_cpu_seconds() -> float:
    """Sum the CPU time of this session leader and its descendants. RUSAGE_CHILDREN alone would omit the living."""
    import resource

    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() + ended.ru_utime + ended.ru_stime
    for pid in _descendants():
        with suppress(OSError):
            seconds += time.clock_gettime(~pid << 3 | 2)  # The kernel's id for that process's CPU clock.
            # Add the children that it has waited for, as a fork server does for workers.
            seconds += sum(map(int, _stat_fields(pid)[13:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


def session_page_faults() -> float:
    """Sum this session's page faults that needed no read from a device. Return NaN where they aren't counted."""
    import resource

    faults = sum(resource.getrusage(who).ru_minflt for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    for pid in _descendants():
        with suppress(OSError):
            faults += sum(map(int, _stat_fields(pid)[7:9]))
    return faults or math.nan


def _descendants() -> set[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    return set(process_tree(os.getpid(), _remembered_parent)) - {os.getpid()}


def bytes_read(pid: int) -> int | None:
    """Count the bytes that a process has had from read calls. gRPC's socket calls are not among them."""
    return procfs.numbers(f"/proc/{pid}/io").get("rchar")


def bytes_from_device() -> int | None:
    """Count the bytes that this thread has caused to be fetched from storage."""
    return procfs.numbers("/proc/thread-self/io").get("read_bytes")


def file_clock() -> float:
    """Read the clock by which files are dated. It lags a little behind `time.time`."""
    return time.clock_gettime(_CLOCK_REALTIME_COARSE)


def open_for_writing(pid: int) -> list[str]:
    """List the real paths that a process has open for writing, those of devices included."""
    paths = []
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as links:
        for link in links:
            with suppress(OSError):
                # A link's permissions show the mode in which its file was opened.
                if link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                    paths.append(os.readlink(link.path))
    return [path for path in paths if path.startswith("/")]


def mappings(files: Collection[str]) -> list[range]:
    """List the addresses at which this process has mapped any of these files, which must be real paths."""
    found = []
    for line in Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines():
        span, _, _, _, _, *path = line.split(maxsplit=5)
        if path and path[0] in files:
            start, end = span.split("-")
            found.append(range(int(start, 16), int(end, 16)))
    return found


def release_mapped_pages(files: Collection[str]) -> None:
    """Unmap the files' pages, which the kernel won't evict otherwise. The mappings stay valid, and fault them back."""
    for span in mappings(files):
        _libc().madvise(ctypes.c_void_p(span.start), ctypes.c_size_t(len(span)), mmap.MADV_DONTNEED)


def evict(path: str) -> None:
    """Ask the kernel to drop a file from the page cache. This needs no root, and may do nothing."""
    with open(path, "rb", buffering=0) as file:
        with suppress(OSError):
            os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_page(path: str, offset: int) -> None:
    """Read one page, without read-ahead."""
    with open(path, "rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        os.pread(file.fileno(), 1, offset)
