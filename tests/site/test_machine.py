"""Made-up machines: containers, sandboxes, and CPUs with several threads."""

import math
import os
import resource
import socket
from types import SimpleNamespace

import pytest
from support import TINY_DB, measure, rows

from xbench.core import linux, procfs
from xbench.core.errors import XbenchError
from xbench.reporting import write_reports
from xbench.site import cgroups, cold, load, machine, memory

GIB = 2**30
V1 = (
    "37 36 0:33 {top} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "38 36 0:34 {top} /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
    "40 36 0:36 {top} /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n"
)
V2 = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
DOCKER = {
    "proc/self/cgroup": "0::/\n",
    "proc/self/mountinfo": V2,
    "sys/fs/cgroup/cpu.max": "150000 100000\n",
    "sys/fs/cgroup/memory.max": f"{GIB}\n",
    "sys/fs/cgroup/memory.stat": f"anon {GIB // 8}\nfile {GIB // 2}\nshmem {GIB // 8}\n",
}
SYSTEMD = {
    "proc/self/cgroup": "0::/jobs.slice/mine.scope\n",
    "proc/self/mountinfo": V2,
    "sys/fs/cgroup/jobs.slice/cpu.max": "150000 100000\n",
    "sys/fs/cgroup/jobs.slice/memory.max": "max\n",
    "sys/fs/cgroup/jobs.slice/memory.high": f"{GIB}\n",
    "sys/fs/cgroup/jobs.slice/memory.stat": f"anon {GIB // 4}\n",
    "sys/fs/cgroup/jobs.slice/mine.scope/cpu.max": "max 100000\n",
    "sys/fs/cgroup/jobs.slice/mine.scope/memory.max": f"{2 * GIB}\n",
    "sys/fs/cgroup/others.slice/cpu.max": "10000 100000\n",
}
SLURM_V1 = {
    "proc/self/cgroup": "5:cpuset:/other\n4:memory:/job/step\n2:cpu,cpuacct:/job/step\n0::/\n",
    "proc/self/mountinfo": V1.format(top="/"),
    "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us": "75000\n",
    "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us": "50000\n",
    "sys/fs/cgroup/cpu,cpuacct/job/step/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/cpu,cpuacct/job/step/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/memory/job/memory.limit_in_bytes": f"{GIB}\n",
    "sys/fs/cgroup/memory/job/memory.stat": f"rss 0\ntotal_rss {GIB // 4}\n",
    "sys/fs/cgroup/memory/job/step/memory.limit_in_bytes": "9223372036854771712\n",
}
# Its own group is mounted as the top, and the limit on memory is a hidden ancestor's.
DOCKER_V1 = {
    "proc/self/cgroup": "4:memory:/a\\x2db/c\n2:cpu,cpuacct:/a\\x2db/c\n",
    "proc/self/mountinfo": V1.format(top="/a\\134x2db/c"),
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "150000\n",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/memory/memory.stat": f"hierarchical_memory_limit {GIB}\ntotal_rss {GIB // 4}\n",
}


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes the files of /proc and /sys, of which there are then no others."""
    monkeypatch.setattr(procfs, "ROOT", tmp_path / "root")

    def write(files):
        for name, text in files.items():
            path = procfs.ROOT / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    return write


@pytest.fixture
def eight_cpus(monkeypatch):
    monkeypatch.setattr(linux, "usable_cpus", lambda: list(range(8)))
    monkeypatch.setattr(load, "_SHORTEST_SPAN_S", 0)


@pytest.mark.parametrize("files", [DOCKER, SYSTEMD, SLURM_V1, DOCKER_V1])
def test_limits_are_found_at_any_level(system, files):
    system(files)
    assert (cgroups.cpu_quota(), memory.limit_bytes(), memory.available_mb()) == (1.5, GIB, 768)


def test_no_limit_is_none(system):
    system({name: text for name, text in SLURM_V1.items() if "/job/step/" in name or name.startswith("proc")})
    described = machine.describe([0])
    assert (described.cpu_quota, described.memory_limit_gb) == (None, None)


@pytest.mark.parametrize(("quota", "asked", "count"), [("max", None, 8), (390, None, 3), (50, None, 1), (200, 4, 4)])
def test_a_quota_sets_the_default_cpus(system, eight_cpus, quota, asked, count):
    system(DOCKER | {"sys/fs/cgroup/cpu.max": f"{quota} 100"})
    assert len(machine.choose_cpus(asked)) == count


def test_cpus_are_on_separate_cores_while_there_are_any(system, eight_cpus):
    for cpu in range(8):
        first = cpu // 2 * 2
        system({f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": f"{first}-{first + 1}\n"})
    assert machine.choose_cpus(3) == [0, 2, 4]
    assert machine.choose_cpus(5) == [0, 1, 2, 4, 6]


def two_sockets(system, monkeypatch, cpus, busy=()):
    """Each cache has four cores, and a core's second thread is in the upper half of the numbers."""
    cores = cpus // 2
    monkeypatch.setattr(linux, "usable_cpus", lambda: list(range(cpus)))
    monkeypatch.setattr(load, "busy_shares", lambda usable: {cpu: float(cpu in busy) for cpu in usable})
    for cpu in range(cpus):
        core = cpu % cores
        files = {
            "topology/thread_siblings_list": f"{core},{core + cores}",
            "topology/physical_package_id": str(core // (cores // 2)),
            "cache/index3/shared_cpu_list": f"those from {core // 4 * 4}",
        }
        system({f"sys/devices/system/cpu/cpu{cpu}/{name}": text for name, text in files.items()})


@pytest.mark.parametrize("cpus", [16, 64, 128])
def test_a_few_cpus_share_a_cache_and_a_socket_which_is_the_gpus(system, monkeypatch, cpus):
    two_sockets(system, monkeypatch, cpus)
    socket_cores = cpus // 4
    second_socket = list(range(socket_cores, 2 * socket_cores))
    system({"sys/bus/pci/drivers/nvidia/0000:81:00.0/local_cpulist": f"{second_socket[0]}-{second_socket[-1]}\n"})
    assert len({cpu // 4 for cpu in machine.choose_cpus(4)}) == 1
    assert machine.choose_cpus(socket_cores) == second_socket
    assert machine.choose_cpus(None) == list(range(cpus))


def test_containers_on_one_host_avoid_each_other(system, monkeypatch):
    two_sockets(system, monkeypatch, 64, busy=[*range(16), *range(48, 60)])
    assert machine.choose_cpus(4) == [28, 29, 30, 31]
    monkeypatch.setattr(load, "busy_shares", lambda usable: dict.fromkeys(usable, 0))
    chosen = set()
    for pod in range(8):
        monkeypatch.setenv("XBENCH_MACHINE", f"pod-{pod}")
        chosen.add(tuple(machine.choose_cpus(4)))
    assert len(chosen) > 2


def test_a_cpus_busy_share_is_that_of_its_ticks(system, monkeypatch):
    system({"proc/stat": "cpu0 5 0 0 5 0 0 0 0\n"})
    monkeypatch.setattr(load.time, "sleep", lambda _: system({"proc/stat": "cpu0 20 0 0 9 1 0 0 0\n"}))
    assert load.busy_shares([0, 1]) == {0: 0.75, 1: 0}


def test_stolen_time_is_other_load(system, monkeypatch):
    other_load = load.OtherLoad()
    counters = []
    # CPU 1 is offline. In a second, CPU 2 is idle for 0.6 s and stolen for 0.4 s.
    for now, counts in ((0, "9 0 0 0 0 0 0 0"), (1, "9 0 0 50 10 0 0 40")):
        system({"proc/stat": f"cpu  1 1 1 1 1 1 1 1\ncpu0 5 0 0 5 0 0 0 0\ncpu2 {counts}\nintr 0\n"})
        monkeypatch.setattr(load, "time", SimpleNamespace(monotonic=lambda now=now: now, process_time=lambda: 0))
        counters.append(load.read_counters([2]))
    other_load.add(*counters, trials_cpu_s=0)
    assert other_load.cores == pytest.approx(0.4)


def test_a_sandbox_in_a_container_reports_its_limits_and_no_made_up_figures(system, tmp_path, monkeypatch):
    system(DOCKER | {"proc/stat": "".join(f"cpu{cpu} 0 0 0 0 0 0 0 0\n" for cpu in linux.usable_cpus())})
    stand_in = tmp_path / "nvidia-smi"
    stand_in.write_text("#!/bin/sh\necho 'Example GPU, 100 MiB'\necho 'Example GPU, 100 MiB'\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    settings = {key: value for key, value in TINY_DB.items() if key != "workers"}
    choices = {"pipelines": "cursor_per_thread", "set": settings, "seconds": 0.25}

    run = measure(tmp_path / "run", "caffe2", **choices)
    row = rows(run)["cursor_per_thread"]
    assert (row.status, row.workers) == ("ok", 1)
    assert all(map(math.isnan, (row.peak_memory_mb, row.mapped_memory_mb, row.other_load)))
    report = write_reports(run).read_text()
    for fact in ("with a quota of 1.5", "limited to 1 GiB", "2 × Example GPU, 100 MiB"):
        assert fact in report
    assert "peak MiB" not in (run.path / "report.html").read_text()

    system({"sys/fs/cgroup/cpu.max": "100000 100000"})
    with pytest.raises(XbenchError, match="CPU quota changed"):
        measure(tmp_path / "run", "caffe2", resume=True, **choices)


def test_counts_that_a_system_lacks_are_absent(system, monkeypatch):
    system({f"proc/{os.getpid()}/io": "char: 5\nwchar: 7\n"})
    monkeypatch.setattr(resource, "getrusage", lambda who: SimpleNamespace(ru_minflt=0))
    monkeypatch.setattr(linux, "_descendants", set)
    assert linux.bytes_read(os.getpid()) is None
    assert math.isnan(linux.session_page_faults())
    assert "doesn't count reads" in cold.obstacle([__file__])


def test_a_shared_page_needs_no_memfd_create_in_python(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with open(linux.shared_page(), "rb") as page:
        assert page.read() == bytes(resource.getpagesize())
        assert not os.get_inheritable(page.fileno())


def test_a_namespace_that_cannot_be_set_up_is_never_entered(monkeypatch):
    entered = []

    def denied():
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(linux, "_libc", lambda: SimpleNamespace(unshare=entered.append))
    monkeypatch.setattr(socket, "socket", denied)
    with pytest.raises(PermissionError):
        linux.enter_private_network()
    assert not entered
