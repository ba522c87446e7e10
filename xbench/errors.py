"""Errors that are the user's to fix."""

import difflib
from collections.abc import Iterable


class XbenchError(Exception):
    """Bad usage or input. The message names the place, the cause and the way out."""


def unknown(kind: str, name: str, known: Iterable[str]) -> XbenchError:
    """The error for a mistyped name, which offers the nearest right one."""
    choices = sorted(set(known))
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f" Choose from: {', '.join(choices)}." if choices and (len(choices) <= 12 or not nearest) else ""
    return XbenchError(f"Unknown {kind} '{name}'.{hint}{listing}")
