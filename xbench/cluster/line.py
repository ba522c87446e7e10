"""What runs inside a Dask worker: the line to an agent."""

import os
import pickle
import socket
import subprocess
import sys
import weakref
from multiprocessing.connection import Connection

import dask.config

# Each task is short, so that Dask can drop the line soon after its client has gone.
_WAIT_S = 2


class Line:
    """Dask keeps it for as long as the client wants it. Once it is dropped, or the worker dies, the agent exits."""

    def __init__(self) -> None:
        nanny = dask.config.get("distributed.nanny")
        imposed = {*nanny["environ"], *nanny["pre-spawn-environ"]}
        ours, theirs = socket.socketpair()
        with theirs:
            agent = subprocess.Popen(
                [sys.executable, "-P", "-m", "xbench.cluster.agent", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={key: value for key, value in os.environ.items() if key not in imposed},
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self.close = weakref.finalize(self, _hang_up, self.connection, agent)


def _hang_up(connection: Connection, agent: "subprocess.Popen[bytes]") -> None:
    connection.close()
    agent.wait()


def exchange(line: Line, call: bytes | None) -> bytes | None:
    """Send a pickled call, if any, and wait a while for the pickled answer."""
    try:
        if call:
            line.connection.send_bytes(call)
        if not line.connection.poll(_WAIT_S):
            return None
        return line.connection.recv_bytes()
    except (EOFError, OSError):
        return pickle.dumps(ConnectionResetError())
