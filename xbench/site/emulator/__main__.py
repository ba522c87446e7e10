"""Mounts the mirror in a mount namespace of its own, and serves it until the runner's socket closes.

The runner's first message is the latency, the bandwidth and the data's places, and the answer is the mount point. Each
later message names a method. If the mirror can't be mounted, the process exits, and its last line says what to allow.
"""

import os
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from xbench.core import linux
from xbench.core.errors import not_installed
from xbench.site.emulator.link import Link

_IN_DOCKER = "A container needs --device /dev/fuse --cap-add SYS_ADMIN --security-opt apparmor=unconfined."
_ON_UBUNTU = "On Ubuntu 24.04 and later, set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0."


def main(runner: Connection) -> None:
    # mfusepy would look for libfuse 2 first, and start a compiler to do so.
    os.environ.setdefault("FUSE_LIBRARY_NAME", "fuse3")
    try:
        from xbench.site.emulator.mirror import Mirror
    except ImportError:
        sys.exit(f"{not_installed('mfusepy')}, which is xbench's extra 'storage'.")
    except OSError:
        sys.exit("libfuse 3 is not installed. On Debian or Ubuntu: apt install fuse3")
    try:
        os.close(os.open("/dev/fuse", os.O_RDWR))
    except OSError as error:
        sys.exit(f"/dev/fuse can't be opened ({error.strerror}). Allow this user to read and write it. {_IN_DOCKER}")
    try:
        linux.enter_private_mounts()
    except OSError as error:
        sys.exit(f"no mount namespace can be made ({error.strerror}). Allow user namespaces. {_ON_UBUNTU} {_IN_DOCKER}")

    # This process holds a descriptor for each file that any worker has open.
    linux.allow_most_open_files()
    latency_s, bandwidth, places = runner.recv()
    link = Link(latency_s, bandwidth)
    mount_point = os.path.realpath(tempfile.mkdtemp(prefix="xbench-storage-"))

    def answer_calls() -> None:
        methods = {"take_traffic": link.take_traffic, "lift": link.lift, "open_paths": mirror.open_paths}
        with suppress(EOFError, OSError):
            runner.send(mount_point)
            while True:
                runner.send(methods[runner.recv()]())
        with suppress(OSError):
            linux.unmount(mount_point)
            os.rmdir(mount_point)
        os._exit(0)

    answering = threading.Thread(target=answer_calls, daemon=True)
    mirror = Mirror(link, mount_point, places, on_mounted=answering.start)
    try:
        mirror.serve()
    except RuntimeError:
        os.rmdir(mount_point)
        sys.exit(f"FUSE can't be mounted. Allow mounts in user namespaces. {_ON_UBUNTU} {_IN_DOCKER}")
    # Unmounting ends `serve`, and the other thread has yet to remove the mount point.
    answering.join()


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
