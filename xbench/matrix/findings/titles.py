"""Titles for a run's cases, in words that a reader knows."""

from collections.abc import Sequence

from xbench import scenarios
from xbench.core.settings import spell
from xbench.results.model import Case, Manifest


def case_title(manifest: Manifest, case: Case) -> str:
    """Name a case's data, and the settings that tell it from like cases, as in "float CSV (columns=4)"."""
    subject = _subject(manifest, case)
    same_question = [other for other in manifest.plan if other.question == case.question]
    alike = [other for other in same_question if _subject(manifest, other) == subject]
    varying = _varying_settings(alike)
    if not _tells_apart(varying, alike):
        return case.name

    title = subject
    settings = [f"{name}={spell(value)}" for name, value in case.settings.items() if name in varying]
    if settings:
        title += f" ({', '.join(settings)})"
    if case.question is not None:
        title = f"Q{case.question} {title}"
    return title


def differing_settings(one: Case, other: Case) -> set[str]:
    """Name the settings in which two cases differ, or that only one of them has."""
    differing = one.settings.items() ^ other.settings.items()
    return set(dict(differing))


def _subject(manifest: Manifest, case: Case) -> str:
    """Name a case's data, and its latency, without which its figures would mislead."""
    name = _data_name(manifest, case)
    return f"{name} at {case.latency_ms:g} ms latency" if case.latency_ms else name


def _data_name(manifest: Manifest, case: Case) -> str:
    if case.data is None:
        return scenarios.get(case.scenario).plain_name(case.settings) or case.scenario
    dataset = manifest.datasets.get(case.name)
    return dataset.name if dataset else case.name


def _varying_settings(cases: Sequence[Case]) -> set[str]:
    varying = set()
    for case in cases:
        varying |= differing_settings(cases[0], case)
    # A preset fits the records to each shape, so they are named only where nothing else tells the cases apart.
    if _tells_apart(varying - {"records"}, cases):
        varying.discard("records")
    return varying


def _tells_apart(settings: set[str], cases: Sequence[Case]) -> bool:
    combinations = set()
    for case in cases:
        combinations.add(tuple(case.settings.get(name) for name in settings))
    return len(combinations) == len(cases)
