"""Finds the entry of a run that a user means, and refuses one that can't be exported."""

from xbench.core.errors import XbenchError
from xbench.results.model import FAULTS, Case, Entry, Manifest, Trial


def choose(manifest: Manifest, entry_name: str, case_name: str | None) -> tuple[Case, Entry]:
    cases = manifest.plan
    if case_name is not None:
        cases = _cases_named(cases, case_name)
    found = _entries_named(cases, entry_name)
    if not found:
        names = []
        for case in cases:
            names += [entry.name for entry in case.entries]
        where = "This run has" if case_name is None else f"The cases that match '{case_name}' have"
        raise XbenchError(f"{where} no entry '{entry_name}'. Choose from: {_quoted(names)}.")
    case_names = list(dict.fromkeys(case.name for case, _ in found))
    if len(case_names) > 1:
        raise XbenchError(f"{entry_name} is in {len(case_names)} cases. Give --case one of: {_quoted(case_names)}.")
    if len(found) > 1:
        names = [entry.name for _, entry in found]
        raise XbenchError(f"{entry_name} has several entries. Choose from: {_quoted(names)}.")
    case, entry = found[0]
    _require_exportable(case, entry)
    return case, entry


def faults(entry: Entry, trials: list[Trial]) -> list[str]:
    """Return a warning if the entry went wrong in the run. Refuse one that declined its work."""
    for trial in trials:
        reason = trial.reason.rstrip(".")
        if trial.status in FAULTS:
            return [f"In the run, its status was '{trial.status}': {reason}."]
        if trial.status != "ok":
            raise XbenchError(f"{entry.name} did not run ({trial.status}: {reason}), so it can't be exported.")
    return []


def _cases_named(cases: list[Case], name: str) -> list[Case]:
    """Match the whole name, or else some of its words, as a report shortens it, or else any part of it."""
    exact = [case for case in cases if case.name == name]
    by_words = [case for case in cases if set(name.lower().split()) <= _words(case)]
    # A report gives short names to its leading cases alone.
    leading = [case for case in by_words if case.question is None]
    # The title of a case on slow storage names its latency.
    usual = [case for case in leading if not case.is_slow]
    by_part = [case for case in cases if name in case.name]
    found = exact or usual or leading or by_words or by_part
    if not found:
        names = [case.name for case in cases]
        raise XbenchError(f"This run has no case '{name}'. Choose from: {_quoted(names)}.")
    return found


def _words(case: Case) -> set[str]:
    """Return the words of a case's name, with each setting both with and without its key."""
    words = set(case.name.lower().split())
    return words | {word.split("=", 1)[-1] for word in words}


def _entries_named(cases: list[Case], name: str) -> list[tuple[Case, Entry]]:
    """Match an entry's name, or else its name without the number of workers."""
    exact = []
    of_pipeline = []
    for case in cases:
        for entry in case.entries:
            if entry.name == name:
                exact.append((case, entry))
            elif f"{entry.backend}/{entry.pipeline}" == name and not entry.control_of:
                of_pipeline.append((case, entry))
            elif not entry.pipeline and name.startswith(f"{entry.backend}/"):
                # A backend that did not load has one entry, with no pipeline.
                of_pipeline.append((case, entry))
    return exact or of_pipeline


def _require_exportable(case: Case, entry: Entry) -> None:
    if entry.has_servers:
        problem = "starts servers, which one file can't do"
    elif entry.status != "ok":
        problem = f"did not run ({entry.status}: {entry.reason.rstrip('.')})"
    else:
        return
    message = f"{entry.name} {problem}, so it can't be exported."
    others = [other.name for other in case.entries if other.status == "ok" and not other.has_servers]
    if others:
        message += f" Choose from: {_quoted(others)}."
    raise XbenchError(message)


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in dict.fromkeys(names))
