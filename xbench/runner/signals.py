"""Signals to xbench itself."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

Result = TypeVar("Result")

_continued = 0


def _count(number: int, frame: FrameType | None) -> None:
    global _continued
    _continued += 1


@contextmanager
def watching() -> Iterator[None]:
    """Notice suspensions. Python lets only the main thread do so."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGCONT, _count)
    try:
        yield
    finally:
        signal.signal(signal.SIGCONT, before or signal.SIG_DFL)


def undisturbed(measure: Callable[[], Result]) -> Result:
    """Measure again whenever xbench was suspended meanwhile (Ctrl-Z), since turns and common starts then slip."""
    while True:
        before = _continued
        result = measure()
        if _continued == before:
            return result
