"""Every call that is particular to Linux."""

import ctypes
import fcntl
import mmap
import os
import resource
import signal
import socket
import struct
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_GONE = (FileNotFoundError, ProcessLookupError, PermissionError)

_libc = ctypes.CDLL(None, use_errno=True)


def is_linux() -> bool:
    return sys.platform == "linux"


def die_with_parent(enabled: bool = True) -> None:
    """Have the kernel kill this process, even if frozen, when the thread that started it ends."""
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL if enabled else 0, 0, 0, 0)


def adopt_orphans() -> None:
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def volunteer_for_oom_killer() -> None:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def pin(cpus: Collection[int]) -> None:
    """Hold this process, and all that it starts, to these CPUs."""
    for thread in os.listdir("/proc/self/task"):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cpus)


@contextmanager
def crowding_out(pid: int) -> Iterator[None]:
    """Run this thread on the CPU where a stopped process last ran. If it is woken meanwhile, it goes to an idle one."""
    allowed = os.sched_getaffinity(0)
    with suppress(OSError):
        os.sched_setaffinity(0, {int(_stat_fields(pid)[36])})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _stat_fields(pid: int) -> list[bytes]:
    """Those after the command's name, which may itself hold spaces and brackets."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def cpu_model() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return ""


def shared_page() -> int:
    """A descriptor of one page that other processes can map."""
    descriptor = os.memfd_create("xbench")
    os.ftruncate(descriptor, mmap.PAGESIZE)
    return descriptor


def enter_private_network() -> None:
    """Move to a network namespace that has loopback alone. Call it before any thread starts. Raises OSError."""
    if _libc.unshare(_CLONE_NEWNET):
        user, group = os.getuid(), os.getgid()
        if _libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


@contextmanager
def lock(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock a file or folder until the process ends or leaves the block. Without `wait`, raises BlockingIOError."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if not wait:
        mode |= fcntl.LOCK_NB
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def session(leader: int) -> list[int]:
    """The processes of a session: a trial, and all that it has started."""
    members = []
    for name in os.listdir("/proc"):
        try:
            if name.isdigit() and os.getsid(int(name)) == leader:
                members.append(int(name))
        except OSError:
            continue
    return members


def session_cpu_seconds() -> float:
    """CPU time of this session leader and its descendants. RUSAGE_CHILDREN alone would omit the living."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() + ended.ru_utime + ended.ru_stime
    for pid in _descendants():
        with suppress(OSError):
            seconds += time.clock_gettime(~pid << 3 | 2)  # The kernel's id for that process's CPU clock.
    return seconds


def session_page_faults() -> int:
    """Likewise, the page faults that needed no read from a device."""
    faults = sum(resource.getrusage(who).ru_minflt for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    for pid in _descendants():
        with suppress(*_GONE):
            faults += int(_stat_fields(pid)[7])
    return faults


def _descendants() -> set[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    return set(session(os.getpid())) - {os.getpid()}


@dataclass(frozen=True)
class Memory:
    """Bytes, with each shared page divided among its users, so that sums over processes are right."""

    held: int = 0
    mapped: int = 0


def memory(pids: Collection[int]) -> Memory:
    held = mapped = 0
    for pid in pids:
        with suppress(*_GONE):
            fields = _fields(f"/proc/{pid}/smaps_rollup")
            held += fields.get("Pss_Anon", 0) + fields.get("Pss_Shmem", 0)
            mapped += fields.get("Pss_File", 0)
    return Memory(held * 1024, mapped * 1024)


def container_memory_left() -> float:
    """What a cgroup's limit still allows, which the machine's own figures don't show."""
    try:
        return int(Path("/sys/fs/cgroup/memory.max").read_text()) - _fields("/sys/fs/cgroup/memory.stat")["anon"]
    except (OSError, ValueError):
        return float("inf")


def bytes_read(pid: int) -> int:
    """Bytes that a process has had from read calls. gRPC's socket calls are not among them."""
    return _fields(f"/proc/{pid}/io")["rchar"]


def bytes_from_device() -> int:
    """Bytes that this thread has caused to be fetched from storage."""
    return _fields("/proc/thread-self/io")["read_bytes"]


def _fields(path: str) -> dict[str, int]:
    fields = {}
    for line in Path(path).read_text().splitlines():
        name, value, *_ = line.split()
        if value.isdigit():
            fields[name.rstrip(":")] = int(value)
    return fields


def mappings(files: Collection[str]) -> list[range]:
    """The addresses at which this process has mapped any of these files, which must be real paths."""
    found = []
    for line in Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines():
        span, _, _, _, _, *path = line.split(maxsplit=5)
        if path and path[0] in files:
            start, end = span.split("-")
            found.append(range(int(start, 16), int(end, 16)))
    return found


def release_mapped_pages(files: Collection[str]) -> None:
    """The kernel won't evict a page that is mapped in. The mappings stay valid, and fault the pages back."""
    for span in mappings(files):
        _libc.madvise(ctypes.c_void_p(span.start), ctypes.c_size_t(len(span)), mmap.MADV_DONTNEED)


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
