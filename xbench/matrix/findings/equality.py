"""Where a case's entries can't do equal work, so that a ratio between them must say so."""

from collections import defaultdict
from collections.abc import Iterable

from xbench.core.batches import UNLIKE_CONTAINERS
from xbench.core.words import listed
from xbench.results.result import Result, best_of_each_backend
from xbench.results.standings import Standings

# These built-in backends have no reader of their own for these formats. No proof can see that.
THROUGH_PYTHON = {"tensorflow": ("lmdb", "leveldb", "minidb", "tar", "parquet", "array_record")}


def caveat(standings: Standings) -> str | None:
    """Say how the work of the backends' best entries differs, if it does."""
    best = standings.best_of_each_backend().values()
    differences = _differences(standings, best)
    if not differences:
        return None
    return f"The work is not equal: {'; '.join(differences)}."


def is_unequal(standings: Standings, results: Iterable[Result]) -> bool:
    """Tell whether the work differs among each backend's best of these results."""
    return bool(_differences(standings, best_of_each_backend(results, standings.metric).values()))


def aside(standings: Standings, one: Result, other: Result) -> str:
    """Return the words that follow the ratio of one entry to another, which are none if their work is equal."""
    differences = _through_python(standings, [one, other])
    if _form(one) != _form(other):
        differences.insert(0, f"{_form(one)} against {_form(other)}")
    if not differences:
        return ""
    return f" (unequal work: {'; '.join(differences)})"


def reads_through_python(standings: Standings, backend: str) -> bool:
    return standings.dataset is not None and standings.dataset.format in THROUGH_PYTHON.get(backend, ())


def _differences(standings: Standings, results: Iterable[Result]) -> list[str]:
    results = list(results)
    return [*_unlike_forms(results), *_through_python(standings, results)]


def _unlike_forms(results: Iterable[Result]) -> list[str]:
    by_form: dict[str, list[str]] = defaultdict(list)
    for result in results:
        by_form[_form(result)].append(result.entry.host)
    if len(by_form) < 2:
        return []
    places = [f"{form} with {listed(backends)}" for form, backends in by_form.items()]
    return [f"the same data ends as {', but as '.join(places)}"]


def _through_python(standings: Standings, results: list[Result]) -> list[str]:
    backends = dict.fromkeys(result.entry.backend for result in results)
    if len(backends) < 2:
        return []
    detoured = [backend for backend in backends if reads_through_python(standings, backend)]
    return [f"{backend} reads this format through Python" for backend in detoured]


def _form(result: Result) -> str:
    """Name what the proof saw in an entry's batches, apart from tensors of numbers, which are alike in any library."""
    seen = (result.proof.containers or "").split(", ")
    return listed(kind for kind in UNLIKE_CONTAINERS if kind in seen) or "tensors"
